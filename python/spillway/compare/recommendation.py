"""The configuration that a sweep speaks for. It is one that ran, and so was measured."""

import json
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from spillway.compare.contenders import is_spillway
from spillway.compare.figures import Result, at_load, best_unmodified
from spillway.compare.labels import label, mode_of
from spillway.compare.options import CAPTURE_MODES, NO_TRIAGE, RELAY
from spillway.quantities import written_size

# Of all alerts. A smaller lead is noise, and does not make up for being less simple to run.
_MARGIN = 0.01
_DEFAULT_DISK = 10  # GB
_PLAIN = re.compile(r"[\w./-]+")  # what YAML needs no quotes for
_FOLDERS = {"Suricata": "/var/lib/suricata/data/spillway", "Snort": "/var/spool/spillway"}


def winner(results: Sequence[Result]) -> tuple[str, float] | None:
    """The simplest good contender with Spillway, at the highest load at which any gains."""
    for load in sorted({result["load"] for result in results}, reverse=True):
        runs = at_load(results, load)
        margin = _MARGIN * runs["stock"]["expected"]
        to_beat = best_unmodified(runs)["kept"] + margin
        if ours := {
            n: r["kept"] for n, r in runs.items() if is_spillway(n) and r["kept"] > to_beat
        }:
            return next(name for name in ours if ours[name] >= max(ours.values()) - margin), load
    return None


def of_sweep(results: Sequence[Result], method: Mapping[str, Any]) -> dict[str, Any] | None:
    if not (found := winner(results)):
        return None
    (name, load), engine = found, method["engine"]
    settings = {"mode": mode_of(name), "spool.memory": written_size(method["buffer_bytes"])}
    if method["disk"] and mode_of(name) in ("auto", "page"):
        peak = at_load(results, load)[name]["peak_spool"]
        disk = max(math.ceil(2 * peak / 2**30), _DEFAULT_DISK)
        settings |= {"spool.directory": _FOLDERS[engine], "spool.max-size": f"{disk}gb"}
    if name == NO_TRIAGE:
        settings["triage.enabled"] = "no"
    settings = method["spillway_settings"] | settings
    if engine == "Snort" and name == "auto":
        settings["triage.rules"] = "YOUR_RULES"
    return {
        "contender": name,
        "label": label(name, engine),
        "load": load,
        "settings": settings,
        "text": _for_snort(name, settings) if engine == "Snort" else _for_suricata(name, settings),
    }


def _for_suricata(name: str, settings: Mapping[str, str]) -> str:
    lines = ["# In suricata.yaml. Also add spillway.so to its plugins: list."]
    if name in CAPTURE_MODES:
        lines.append("# Start Suricata with --capture-plugin=spillway in place of --af-packet.")
    lines.append("spillway:")
    sections: list[str] = []
    for key in sorted(settings):
        *parents, last = key.split(".")
        for depth, parent in enumerate(parents):
            if sections[: depth + 1] != parents[: depth + 1]:
                lines.append(f"{'  ' * (depth + 1)}{parent}:")
        sections = parents
        value = settings[key] if _PLAIN.fullmatch(settings[key]) else json.dumps(settings[key])
        lines.append(f"{'  ' * (len(parents) + 1)}{last}: {value}")
    return "\n".join(lines)


def _for_snort(name: str, settings: Mapping[str, str]) -> str:
    pairs = [f"{key}={value}" for key, value in settings.items()]
    if name == RELAY:
        options = [f"--set {shlex.quote(pair)}" for pair in pairs]
        reader = "| snort -c snort.lua -s 65535 --daq-batch-size 1 -r /dev/stdin"
        words = ["spillway-relay -i eth1", *options, reader]
    else:
        options = [f"--daq-var {shlex.quote(pair)}" for pair in pairs]
        words = [
            "snort -c snort.lua -i eth1 --daq-dir /usr/local/lib/daq --daq afpacket --daq spillway",
            *options,
        ]
    return " \\\n    ".join(words)
