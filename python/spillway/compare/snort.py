"""The stock contender of `spillway compare --snort`."""

import argparse
import os
import shutil
from pathlib import Path

from spillway import rules
from spillway.arguments import MODES
from spillway.compare.options import NO_TRIAGE, RELAY
from spillway.errors import SpillwayError
from spillway.inputs import rulesets
from spillway.inputs.opening import refuse
from spillway.sensor.config import Setup, Snort

_MODULE = "daq_spillway.so"


def stock(options: argparse.Namespace, folder: Path) -> Setup:
    if not os.access(options.snort, os.X_OK) or not options.snort.is_file():
        raise refuse(options.snort, "it is not a program; --snort names Snort 3 itself")
    if others := set(options.contenders) - {"stock", NO_TRIAGE, RELAY, *MODES}:
        raise SpillwayError(f"the contender {min(others)} is not for Snort")
    if options.workers > 1:
        raise SpillwayError("the lab runs Snort with one packet thread; leave out --workers")
    if theirs := [key for key, _ in options.set if not key.startswith("spillway.")]:
        raise SpillwayError(f"--set {theirs[0]}: Snort's own settings go in its --config")
    if options.pcap and not options.rules:
        raise SpillwayError("with --pcap, name Snort's rules with --rules")

    sources = [rulesets.gather(options.rules, folder / "rules")] if options.rules else []
    sources += [] if options.pcap else [rules.SNORT_MARKERS]
    # With the markers alone, inspecting a packet would cost little more than storing it.
    sources += (
        [] if options.rules else [rules.write_decoys(folder / "decoys.rules", for_snort=True)]
    )
    binary = options.snort.absolute()
    snort = Snort(
        binary,
        (options.config or rules.SNORT_CONFIG).absolute(),
        _daq_folder(options, binary, folder),
        _relay() if RELAY in options.contenders else None,
        jumbo=bool(options.pcap),
    )
    return Setup(rules=sources, settings=dict(options.set), snort=snort)


def _daq_folder(options: argparse.Namespace, binary: Path, folder: Path) -> Path:
    """Links to Spillway's module, and to the base modules unless Snort has those built in."""
    places = [Path(prefix, "lib/daq") for prefix in (binary.parents[1], "/usr/local", "/usr")]
    modules = [options.plugin] if options.plugin else [place / _MODULE for place in places]
    if not (module := next((path for path in modules if path.is_file()), None)):
        raise SpillwayError(f"there is no {options.plugin or _MODULE}; name it with --plugin")
    (own := folder / "daq").mkdir()
    (own / _MODULE).symlink_to(module.absolute())
    for place in reversed(places):
        if (base := place / "daq_afpacket.so").is_file():
            for name in base.name, "daq_pcap.so":
                (own / name).unlink(missing_ok=True)
                (own / name).symlink_to(place / name)
    return own


def _relay() -> Path:
    if not (found := os.environ.get("SPILLWAY_RELAY") or shutil.which("spillway-relay")):
        raise SpillwayError("there is no spillway-relay on PATH")
    return Path(found).absolute()
