#!/usr/bin/env python3
"""What triage gains on real captures alone, under `debug.engine-rate`.

Each capture plays once, several at a time, so triage has learnt only from those that began earlier.
Every run repeats exactly. The simulated engine takes the same time for each packet.
"""

import argparse
import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from os import cpu_count
from pathlib import Path
from random import Random

from harness import Column, Run, say
from spillway import rules
from spillway.arguments import positive
from spillway.cleanup import scratch_folder
from spillway.cli import graceful_exit
from spillway.measure import Alert, alert_key, score
from spillway.sensor import Result, Setup, run_offline
from spillway.table import format_table
from spillway.traffic.captures import Captures
from spillway.traffic.frames import Frames
from spillway.traffic.trace import GrowingFile

AT_A_TIME = 16
NO_DISK: dict[str, object] = {"spool.memory": "4mb"}  # a few seconds of the traffic
WAYS: dict[str, dict[str, object]] = {
    "No triage": {"triage.enabled": False},
    "Rules alone": {"triage.worth": "none"},
    "And worth by port": {"triage.worth": "port"},
    "And worth by sizes": {"triage.worth": "sizes"},
    "Full spool, no triage": {**NO_DISK, "triage.enabled": False},
    "Full spool, triage": NO_DISK,
}
COLUMNS = [
    Column("All alerts", "all", ".1%"),
    Column("Within 1 s", "prompt", ".1%"),
    Column("Rules and flows, within 1 s", "first", ".1%"),
    Column("Invented", "invented", ".0f"),
    Column("Flows promoted", "promoted", ".1%"),
    Column("Of those, alerted", "precision", ".1%"),
]


def interleave(folder: Path, seed: int) -> list[bytes]:
    random = Random(seed)
    captures = Captures(folder, random)
    waiting = [captures.next_copy() for _ in range(captures.count)]
    playing: list[Frames] = []
    frames = []
    while waiting or playing:
        while waiting and len(playing) < AT_A_TIME:
            playing.append(waiting.pop())
        turn = random.randrange(len(playing))
        if frame := next(playing[turn], None):
            frames.append(frame)
        else:
            del playing[turn]
    return frames


def figures(result: Result, stock: Result, cross_flow: frozenset[int]) -> Run:
    """Alerts that stock raises only as a flow times out have no delay, and are left out."""
    raised = [
        (
            alert_key(event),
            event.get("spillway", {}).get("delay_ms", 0 if "pcap_cnt" in event else math.inf) / 1e3,
        )
        for event in result.alerts
    ]
    whole = [Alert(alert_key(event), 0) for event in stock.alerts]
    truth = [alert for alert, event in zip(whole, stock.alerts, strict=True) if "pcap_cnt" in event]
    marks = score(truth, raised, cross_flow)
    late = (a for a, delay in zip(marks.all.found, marks.all.delays, strict=True) if delay > 1)
    promoted = result.stats["spillway.triage.flows_promoted"]
    return {
        "alerts": marks.all.expected,
        "all": marks.all.share(),
        "prompt": marks.all.share(within=1),
        "first": score(set(truth), raised, cross_flow).all.share(within=1),
        "invented": len(score(whole, raised, cross_flow).invented),
        "promoted": promoted / result.stats["spillway.flows.seen"],
        "precision": result.stats["spillway.triage.flows_confirmed"] / (promoted or math.nan),
        "most late": Counter(alert.key.sid for alert in late).most_common(25),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rules", type=Path, action="append", required=True, help="plain or .xz")
    add("--traces", type=Path, required=True, help="a folder of captures")
    add("--load", type=positive, default=4)
    add("--seconds", type=positive, default=60, help="over which the packets arrive")
    add("--seed", type=int, default=1)
    add("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    options = parser.parse_args()
    nets = {f"vars.address-groups.{net}": "any" for net in ("HOME_NET", "EXTERNAL_NET")}
    stock = replace(Setup(settings=nets), rules=options.rules)

    with graceful_exit(), scratch_folder() as scratch, ThreadPoolExecutor(cpu_count()) as pool:
        frames = interleave(options.traces, options.seed)
        rate = round(len(frames) / options.seconds)
        file = GrowingFile(scratch / "captures.pcap", iter(frames), rate)
        file.grow(len(frames))
        slow = stock.with_plugin(**{"debug.engine-rate": round(rate / options.load)})
        setups = {"stock": stock} | {
            way: slow.with_plugin(None, **WAYS[way]) for way in options.ways
        }
        unmodified, *results = pool.map(
            lambda name: run_offline(setups[name], file.path, scratch / name), setups
        )
        cross_flow = frozenset(rules.cross_flow_sids(stock.rules))
        runs = [figures(result, unmodified, cross_flow) for result in results]

    say("\n".join(map(str, runs)))
    print(f"{len(frames):,} packets, {runs[0]['alerts']:,} alerts, at {options.load:g}x")
    rows = [
        [way, *(column.cell([run]) for column in COLUMNS)]
        for way, run in zip(options.ways, runs, strict=True)
    ]
    print(format_table(["", *(column.title for column in COLUMNS)], rows))


if __name__ == "__main__":
    main()
