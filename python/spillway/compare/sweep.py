"""Runs the contenders over a sweep of loads in the lab."""

import argparse
import os
import platform
import re
import subprocess
import sys
from collections import defaultdict
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

from tqdm import tqdm

from spillway import __version__, paths, rules
from spillway.cleanup import work_folder
from spillway.compare import (
    caveats,
    contenders,
    figures,
    page,
    plots,
    recommendation,
    snort,
    terminal,
    verdict,
)
from spillway.compare.figures import Run
from spillway.compare.labels import label
from spillway.compare.options import RELAY
from spillway.errors import SpillwayError
from spillway.inputs import failed_rules, installation
from spillway.inputs.capture_sets import CaptureSet
from spillway.inputs.failed_rules import FailedRule
from spillway.inputs.networks import HomeNet, lab_groups
from spillway.lab import Phase
from spillway.measure import Testbed
from spillway.measure.capacity import Probe
from spillway.sensor import Setup
from spillway.traffic import Workload
from spillway.traffic.looped import Recording

_LOADS = (0.5, 2, 4)
_QUOTA, _LEAST_QUOTA = 0.25, 0.05
_SENDER_LIMIT = 250_000  # packets a second that one core sends with some margin


def run(options: argparse.Namespace) -> None:
    out = (options.out or Path("spillway-report")).absolute()
    loads = sorted(set(options.load or _LOADS))
    out.mkdir(parents=True, exist_ok=True)
    engine = "Snort" if options.snort else "Suricata"
    with work_folder(out) as work:
        captures = CaptureSet(options.pcap, work) if options.pcap else None
        if options.snort:
            stock, groups, keywords = snort.stock(options, work), {}, ""
        elif RELAY in options.contenders:
            raise SpillwayError(f"the contender {RELAY} needs --snort")
        else:
            found = installation.adopt(options, work)
            stock, groups, keywords = _stock(options, found), found.address_groups, found.keywords
        traffic = (
            Recording(captures, HomeNet(groups).includes, options.keep_addresses)
            if captures
            else Workload(seed=options.seed)
        )
        field = contenders.Field(stock, options.memory, work, not options.no_disk, keywords)
        keep = out / "runs" if options.keep_logs else None
        with Testbed(stock, traffic, options.quota or _QUOTA, keep, scratch=work) as testbed:
            probes: list[Probe] = []
            capacity = options.capacity or _capacity(testbed, options, max(loads), probes)
            rates = {load: load * capacity for load in loads}
            runs, failed = _sweep(testbed, field, options, rates)
        results = [figures.summarise(*case, each) for case, each in runs.items()]
        signatures = figures.by_signature(results, rules.messages(stock.rules))

    bits = figures.bits_a_second(results, options.seconds)
    for result in results:
        result["label"] = label(result["contender"], engine)
        result["bits_per_second"] = bits[result["load"]]
    warnings = [
        *caveats.too_short(results, field.stock_ring, options.seconds),
        *caveats.find(results, probes, testbed.trace),
        *(captures.warnings() if captures else ()),
    ]
    if not (options.rules or options.config or options.snort):
        warnings.append(
            "Only a few built-in rules were loaded, so inspecting a packet cost little more than "
            "storing it. Give your own with --rules or --config."
        )
    if total := results[0]["median"]["rules_failed"]:
        warnings.append(f"{failed_rules.describe(total, failed)}. --keep-logs keeps the reasons.")
    method = {
        "engine": engine,
        "engine_version": _version(options.snort or paths.from_environment("SURICATA")),
        "traffic": captures.name if captures else f"generated, seed {options.seed}",
        "rules": [str(path) for path in options.rules],
        "config": options.config and str(options.config),
        "spillway_settings": {
            key.removeprefix("spillway."): value
            for key, value in options.set
            if key.startswith("spillway.")
        },
        "capacity_pps": capacity,
        "capacity_bits_per_second": bits[loads[-1]] / loads[-1],
        "quota": testbed.quota,
        "workers": options.workers,
        "buffer_bytes": options.memory,
        "disk": not options.no_disk,
        "seconds": options.seconds,
        "repeats": options.repeats,
        "machine": f"{os.cpu_count()} cores, Linux {platform.release()}",
    }
    report = {
        "version": __version__,
        "date": datetime.now(UTC).isoformat(" ", "seconds"),
        "verdict": verdict.of_sweep(results, engine),
        "warnings": warnings,
        "recommendation": recommendation.of_sweep(results, method),
        "method": method,
        "results": results,
        "signatures": signatures,
        "failed_rules": [rule._asdict() for rule in failed],
    }
    terminal.print_sweep(report)
    page.write(out, "sweep", report, **plots.draw(report))


def _version(program: Path) -> str:
    done = subprocess.run([program.absolute(), "-V"], capture_output=True, text=True)
    found = re.search(r"(?i)version ([0-9][\w.-]*)", done.stdout + done.stderr)
    return found[1] if found else "of unknown version"


def _stock(options: argparse.Namespace, found: installation.Installation) -> Setup:
    """Generated traffic raises little but the built-in rules, so those are added for it."""
    own = options.rules or options.config
    return Setup(
        rules=[found.rules, *([rules.MARKERS] if own and not options.pcap else [])],
        workers=options.workers,
        settings={**lab_groups(found.address_groups), **dict(options.set)},
    )


def _capacity(
    testbed: Testbed, options: argparse.Namespace, load: float, probes: list[Probe]
) -> float:
    """Lowers a quota that nobody chose until the sender can reach the highest load."""
    while True:
        _say(f"Measuring what the engine can inspect with {testbed.quota:.0%} of a core")
        probes.clear()
        capacity = testbed.capacity(min(options.seconds, 3), 3, probes.append)
        shortfall = capacity * load / _SENDER_LIMIT
        if options.quota or shortfall <= 1 or testbed.quota <= _LEAST_QUOTA:
            return capacity
        testbed.quota = max(round(0.8 * testbed.quota / shortfall, 2), _LEAST_QUOTA)


def _sweep(
    testbed: Testbed,
    field: contenders.Field,
    options: argparse.Namespace,
    rates: dict[float, float],
) -> tuple[dict[tuple[str, float], list[Run]], list[FailedRule]]:
    phases = {load: Phase(rate, options.seconds) for load, rate in rates.items()}
    if not (least := min(phases.values())).packets:
        raise SpillwayError(f"{least.seconds:g} s at {least.rate:g} packets a second is no packet")
    testbed.check_room(max(phases.values()).packets)
    for phase in phases.values():
        _say(f"Finding the alerts in {phase.packets:,} packets")
        testbed.truth(phase.packets)

    def effort(name: str, load: float) -> float:
        """A mode that pages goes on until it has inspected everything."""
        return 1 + (max(load, 1) if name.endswith(("auto", "page", RELAY)) else 1)

    # Repeats are outermost, so that a drift of the machine hits all contenders alike.
    plan = list(product(phases, options.contenders)) * options.repeats
    runs = defaultdict(list)
    failed: list[FailedRule] = []
    with tqdm(
        total=sum(effort(name, load) for load, name in plan),
        bar_format="{desc:24} {percentage:3.0f}%|{bar}| {remaining} left",
        smoothing=0,
        leave=False,
    ) as progress:
        for load, name in plan:
            progress.set_description_str(f"{name} at {load:g}x")
            trial = testbed.trial(
                field.setup(name),
                [phases[load]],
                patience=60 + 3 * load * options.seconds,
                sampling=contenders.sampling(name, load),
            )
            runs[name, load].append(figures.of_trial(trial))
            failed = failed or trial.result.failed_rules
            progress.update(effort(name, load))
    return runs, failed


def _say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr)
