"""`spillway demo`: the same overload, with and without the plugin."""

import argparse
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from spillway import paths, rules, text
from spillway.cleanup import work_folder
from spillway.errors import SpillwayError
from spillway.lab import Phase
from spillway.measure import Tally, Testbed, Trial
from spillway.measure.fleet import Fleet
from spillway.sensor import Setup
from spillway.table import format_table
from spillway.traffic import Workload

_QUOTA = 0.25
# Writing to a folder in memory would take much of that share.
_DISK = Path("/var/tmp")
# For both sensors, to outlast the quota's pauses. It would hide the capacity from a short probe.
_RING = 10_000
_HEADER = (
    *("", "Alerts in the first 2 kB", "All alerts", "Invented", "Kernel drops", "Shed"),
    *("Backlog at the end", "Longest delay", "By helpers"),
)


def run(options: argparse.Namespace) -> None:
    mode, load = options.mode, options.load
    seconds = options.seconds or (20 if options.helpers else 10)
    if options.helpers and mode not in (None, "auto"):
        raise SpillwayError("--helpers works only with the mode auto")
    paths.from_environment("SPILLWAY_PLUGIN")  # fail before the wait
    rows = []
    with ExitStack() as stack:
        spool = stack.enter_context(work_folder(_DISK))
        # With the markers alone, inspecting a packet would cost little more than storing it.
        decoys = rules.write_decoys(spool / "decoys.rules")
        plain = Setup(rules=[rules.MARKERS, decoys])
        testbed = stack.enter_context(Testbed(plain, Workload(seed=options.seed), _QUOTA))
        stock = replace(plain, ring_size=_RING)
        title = f"With Spillway ({mode})" if mode else "With Spillway"
        contenders = {
            "Suricata": stock,
            title: stock.with_plugin(mode, **{"spool.directory": spool}),
        }
        fleets = {}
        if options.helpers:
            helped = f"With Spillway and {options.helpers} helper{'s' * (options.helpers > 1)}"
            (outbox := spool / "outbox").mkdir()
            contenders[helped] = contenders[title].with_plugin(None, **{"outbox.directory": outbox})
            fleets[helped] = Fleet(options.helpers)
        _say(f"Measuring what Suricata can inspect with {_QUOTA:.0%} of a core")
        capacity = testbed.capacity(seconds=2, samples=2)
        phase = Phase(load * capacity, seconds)
        _say(f"{capacity:,.0f} packets a second. Finding the alerts in {phase.packets:,} packets")
        testbed.truth(phase.packets)
        for name, setup in contenders.items():
            _say(f"{name}: {load:g} times that rate for {seconds:g} s")
            trial = testbed.trial(setup, [phase], fleet=fleets.get(name))
            if trial.pace < 0.95:
                _say(f"The sender reached only {trial.pace:.0%} of the rate")
            rows.append(_row(name, trial))
    shown = len(_HEADER) if options.helpers else _HEADER.index("Backlog at the end")
    print(f"\n{format_table(_HEADER[:shown], [row[:shown] for row in rows])}")


def _row(name: str, trial: Trial) -> list[str]:
    def kept(tally: Tally) -> str:
        return f"{tally.share():.1%} of {tally.expected:,}" if tally.expected else "none to find"

    return [
        name,
        kept(trial.score.head),
        kept(trial.score.all),
        str(len(trial.score.invented)),
        f"{trial.kernel_drops:.1%}",
        f"{trial.discarded:.1%}",
        text.size(trial.backlog_at(trial.sent[-1].end)),
        text.span(max(trial.score.all.delays, default=None)),
        f"{trial.share_of_packets('spillway.packets.inspected_elsewhere'):.1%}",
    ]


def _say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr)
