#!/usr/bin/env python3
"""Bursts and lulls by turns, through both front ends at once. Fails if anything accumulates.

Each sensor has triage, classes, an encrypted spool and an archive, and reloads its rules and its
settings during every burst's drain.
"""

import argparse
import json
import secrets
import sys
from contextlib import ExitStack, suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from spillway.cleanup import scratch_folder
from spillway.cli import graceful_exit
from spillway.lab import Lab, Phase
from spillway.sensor import Sensor, Setup, monitor
from spillway.sensor.config import OVERLAY
from spillway.table import format_table
from spillway.traffic import Workload, generate

FRONT_ENDS: tuple[Literal["af-packet", "spillway"], ...] = "af-packet", "spillway"
CYCLE = Phase(50_000, 5), Phase(1000, 25)
TRACES = 6
ARCHIVE = 256 << 20
FATES = "inspected", "discarded", "lost", "backlog"
GROWTH = 1.05  # of resident memory, from the middle third to the last


class Reading(NamedTuple):
    resident: int
    files: int
    spooled: int
    archived: int
    balanced: bool


def size_of(folder: Path) -> int:
    total = 0
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # it has just been aged
            total += path.stat().st_size
    return total


def reload(sensor: Sensor, number: int) -> None:
    overlay = sensor.folder / OVERLAY
    head, line, text = overlay.read_text().partition("---")
    classes = [{"filter": f"port {53 if number % 2 else 443}", "priority": "high"}]
    sections = json.loads(text) | {"spillway": {"classes": classes, "max-delay": 600 + number % 2}}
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


def setup(capture: Literal["af-packet", "spillway"], folder: Path) -> Setup:
    interface = {"cluster-id": 90 + FRONT_ENDS.index(capture)}
    stock = Setup(capture=capture, ring_size=40_000, interface=interface, eve=[])
    settings: dict[str, object] = {"spool.memory": "64mb", "archive.max-size": ARCHIVE}
    for store in "spool", "archive":
        (folder / store).mkdir()
        settings[f"{store}.directory"] = folder / store
    (folder / "key").write_text(secrets.token_hex())
    return stock.with_plugin("auto", **settings, **{"spool.key-file": folder / "key"})


def summary(sensor: Sensor, readings: list[Reading]) -> tuple[list[str], bool]:
    third = len(readings) // 3
    thirds = readings[:third], readings[third : 2 * third], readings[2 * third :]
    memory = [max(reading.resident for reading in part) for part in thirds]
    files = {reading.files for reading in readings}
    emptied = sum(not reading.spooled for reading in readings)
    archived = max(reading.archived for reading in readings)
    balanced = sum(reading.balanced for reading in readings)
    result = sensor.stop()
    stats = result.stats
    alarms = sum(e["spillway"]["event"] == "traffic_change" for e in result.events("spillway"))
    row = [
        sensor.setup.capture,
        ", ".join(f"{size / 1e6:.0f}" for size in memory),
        ", ".join(map(str, sorted(files))),
        f"{emptied} of {len(readings)}",
        f"{balanced} of {len(readings)}",
        f"{archived / ARCHIVE:.1%}",
        f"{stats['spillway.spool.bytes_written'] / 1e9:.1f}",
        *(f"{stats[f'spillway.packets.{fate}']:,}" for fate in ("seen", "discarded", "lost")),
        f"{stats['capture.kernel_drops']:,}",
        str(alarms),
    ]
    flat = memory[2] <= GROWTH * memory[1] and len(files) == 1 and archived <= ARCHIVE
    return row, flat and emptied == balanced == len(readings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--quota", type=float, default=0.1, help="each sensor's share of a core")
    parser.add_argument("--disk", type=Path, default=Path("/var/tmp"), metavar="DIR")
    options = parser.parse_args()
    cycles = max(3, round(60 * options.minutes / sum(phase.seconds for phase in CYCLE)))

    with graceful_exit(), ExitStack() as stack:
        lab, scratch = stack.enter_context(Lab()), stack.enter_context(scratch_folder())
        packets = sum(phase.packets for phase in CYCLE)
        traces = [generate(scratch / f"{n}.pcap", packets, Workload(seed=n)) for n in range(TRACES)]
        spools, readings = {}, {}
        for capture in FRONT_ENDS:
            spool = Path(stack.enter_context(TemporaryDirectory(dir=options.disk)))
            sensor = stack.enter_context(Sensor(setup(capture, spool), lab, scratch / capture))
            spools[sensor], readings[sensor] = spool, list[Reading]()

        for number, trace in zip(range(cycles), cycle(traces)):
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
        rows, verdicts = zip(*(summary(*each) for each in readings.items()), strict=True)

    titles = ["Capture", "Peak MB, by thirds", "Open files", "Spool emptied"]
    titles += ["Counters balanced", "Archive, of its size", "Written (GB)"]
    print(format_table([*titles, "Seen", "Discarded", "Lost", "Kernel drops", "Alarms"], rows))
    sys.exit(None if all(verdicts) else "something accumulates")


if __name__ == "__main__":
    main()
