#!/usr/bin/env python3
"""Bursts and lulls by turns, to three sensors at once. Fails if anything accumulates or is lost.

Two have the stores on, one in each front end: triage, classes, an encrypted spool and an archive.
The capture module also parks workers, and has a helper. The third sensor has the defaults, under
which it stands by in the lulls.

All reload their rules and settings during every burst's drain.
"""

import argparse
import json
import secrets
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from statistics import median_low
from tempfile import TemporaryDirectory
from typing import NamedTuple

from spillway.cleanup import scratch_folder
from spillway.cli import graceful_exit
from spillway.lab import Lab, Phase
from spillway.measure.fleet import Fleet
from spillway.sensor import Sensor, Setup, monitor
from spillway.sensor.config import OVERLAY
from spillway.table import format_table
from spillway.traffic import Workload, generate

HELPED = "capture module"
SENSORS = "preprocessor", HELPED, "defaults"
CYCLE = Phase(50_000, 5), Phase(1000, 25)
HELPER_QUOTA = 0.25
TRACES = 6
ARCHIVE = 256 << 20
FATES = "inspected", "discarded", "lost", "backlog"
COUNTS = "seen", "deferred", "inspected_elsewhere", "discarded", "lost"
GROWTH = 1.05  # of resident memory, from the middle third to the last


class Reading(NamedTuple):
    resident: int
    files: int
    spooled: int
    archived: int
    balanced: bool


def size_of(folder: Path) -> int:
    total = 0
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):  # it has just been aged
            total += path.stat().st_size
    return total


def has_stores(sensor: Sensor) -> bool:
    return "spillway.spool.directory" in sensor.setup.settings


def reload(sensor: Sensor, number: int) -> None:
    overlay = sensor.folder / OVERLAY
    head, line, text = overlay.read_text().partition("---")
    classes = [{"filter": f"port {53 if number % 2 else 443}", "priority": "high"}]
    ours = {"classes": classes} if has_stores(sensor) else {}
    sections = json.loads(text) | {"spillway": ours | {"max-delay": 600 + number % 2}}
    overlay.write_text(f"{head}{line}\n{json.dumps(sections)}\n")
    sensor.command("spillway-reload")
    sensor.command("ruleset-reload-nonblocking")


def read(sensor: Sensor, folder: Path) -> Reading:
    status = sensor.status()
    waiting = status["packets.backlog"] + status["spool.memory_used"] + status["spool.disk_used"]
    return Reading(
        monitor.resident(sensor.pid),
        len([*Path(f"/proc/{sensor.pid}/fd").iterdir()]),
        waiting + len([*folder.glob("spool/*.spool")]),
        size_of(folder / "archive"),
        status["packets.seen"] == sum(status[f"packets.{fate}"] for fate in FATES),
    )


def setup(name: str, folder: Path) -> Setup:
    stock = Setup(ring_size=40_000, interface={"cluster-id": 90 + SENSORS.index(name)})
    if name == "defaults":
        return stock.with_plugin()
    settings: dict[str, object] = {"spool.memory": "64mb", "archive.max-size": ARCHIVE}
    for store in "spool", "archive", *["outbox"] * (name == HELPED):
        (folder / store).mkdir()
        settings[f"{store}.directory"] = folder / store
    (folder / "key").write_text(secrets.token_hex())
    if name == HELPED:
        stock = replace(stock, capture="spillway", workers=2)
        settings["capture.park"] = True
    return stock.with_plugin("auto", **settings, **{"spool.key-file": folder / "key"})


def summary(sensor: Sensor, readings: list[Reading]) -> tuple[list[str], bool]:
    third = len(readings) // 3
    thirds = readings[:third], readings[third : 2 * third], readings[2 * third :]
    memory = [max(reading.resident for reading in part) for part in thirds]
    # The archive ages its files at any time, so a single reading may catch some open.
    files = {median_low(reading.files for reading in part) for part in thirds}
    emptied = sum(not reading.spooled for reading in readings)
    archived = max(reading.archived for reading in readings)
    balanced = sum(reading.balanced for reading in readings)
    result = sensor.stop()
    stats = result.stats
    alarms = sum(e["spillway"]["event"] == "traffic_change" for e in result.events("spillway"))
    row = [
        sensor.folder.name,
        ", ".join(f"{size / 1e6:.0f}" for size in memory),
        ", ".join(map(str, sorted(files))),
        f"{emptied} of {len(readings)}",
        f"{balanced} of {len(readings)}",
        f"{archived / ARCHIVE:.1%}",
        f"{stats['spillway.spool.bytes_written'] / 1e9:.1f}",
        *(f"{stats[f'spillway.packets.{fate}']:,}" for fate in COUNTS),
        f"{stats['capture.kernel_drops']:,}",
        str(alarms),
    ]
    flat = memory[2] <= GROWTH * memory[1] and len(files) == 1 and archived <= ARCHIVE
    used = [stats["spillway.packets.deferred"]]
    if has_stores(sensor):
        used += [stats["spillway.spool.bytes_written"], archived > 0.9 * ARCHIVE]
    if sensor.folder.name == HELPED:
        used += [stats["spillway.packets.inspected_elsewhere"]]
    whole = not stats["spillway.packets.lost"] and emptied == balanced == len(readings)
    return row, flat and all(used) and whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--quota", type=float, default=0.15, help="each sensor's share of a core")
    parser.add_argument("--disk", type=Path, default=Path("/var/tmp"), metavar="DIR")
    options = parser.parse_args()

    with graceful_exit(), ExitStack() as stack:
        lab, scratch = stack.enter_context(Lab()), stack.enter_context(scratch_folder())
        packets = sum(phase.packets for phase in CYCLE)
        traces = [generate(scratch / f"{n}.pcap", packets, Workload(seed=n)) for n in range(TRACES)]
        spools, readings = {}, {}
        for name in SENSORS:
            spool = Path(stack.enter_context(TemporaryDirectory(dir=options.disk)))
            sensor = stack.enter_context(Sensor(setup(name, spool), lab, scratch / name))
            spools[sensor], readings[sensor] = spool, list[Reading]()
        fleet = stack.enter_context(ExitStack())
        fleet.enter_context(Fleet(1).serving([*spools][SENSORS.index(HELPED)], lab, HELPER_QUOTA))

        end = time.monotonic() + 60 * options.minutes
        for number, trace in enumerate(cycle(traces)):
            if number >= 3 and time.monotonic() > end:
                break
            for sensor in spools:
                sensor.throttle(options.quota)
            lab.send(trace.path, CYCLE[:1])
            for sensor in spools:
                reload(sensor, number)
            lab.send(trace.path, CYCLE[1:], first=CYCLE[0].packets)
            for sensor, spool in spools.items():
                sensor.throttle(None)
                sensor.catch_up()
                readings[sensor].append(read(sensor, spool))
            print(number + 1, *(each[-1] for each in readings.values()), file=sys.stderr)
        fleet.close()
        rows, verdicts = zip(*(summary(*each) for each in readings.items()), strict=True)

    titles = ["Sensor", "Peak MB, by thirds", "Open files", "Spool emptied"]
    titles += ["Counters balanced", "Archive, of its size", "Written (GB)"]
    titles += ["Seen", "Deferred", "By the helper", "Discarded", "Lost", "Kernel drops", "Alarms"]
    print(format_table(titles, rows))
    sys.exit(None if all(verdicts) else "something accumulates, was lost or was never used")


if __name__ == "__main__":
    main()
