#!/usr/bin/env python3
"""The archive: what a hunt finds in a small one, how fast `get` is in a large one, and its cost."""

import argparse
import json
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from abreast import Abreast, add_options
from commands import engine_options, spillway
from harness import stock_from
from spillway import rules
from spillway.arguments import size
from spillway.cli import graceful_exit
from spillway.measure import alert_key
from spillway.measure.alerts import Key
from spillway.offline.engine import read_events
from spillway.sensor import Event, Setup, run_offline
from spillway.table import format_table
from spillway.traffic import Workload, generate
from spillway.traffic.pcap import FILE_HEADER, RECORD_HEADER
from timeline import Timeline

SHARE = 0.1
QUIET = 'alert ip any any -> any any (content:"a text that is in no packet"; sid:1;)\n'


def quiet_sensor(work: Path, archive: Path, most: int) -> Setup:
    """Its rules raise nothing, so no flow is kept for having alerted."""
    (work / "quiet.rules").write_text(QUIET)
    archive.mkdir()
    settings = {"archive.directory": archive, "archive.max-size": most, "cutoff-packets": 1}
    return Setup(rules=[work / "quiet.rules"]).with_plugin("cutoff", **settings)


def size_of(folder: Path) -> int:
    total = 0
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):
            total += entry.stat().st_size
    return total


def pairs(alerts: Iterable[Event], stock: Setup) -> set[Key]:
    crossing = rules.cross_flow_sids(stock.rules)
    return {key for key in map(alert_key, alerts) if key.sid not in crossing}


def hunt(options: argparse.Namespace, work: Path) -> None:
    stock = stock_from(options, Setup())
    sources = {
        "Generated": [generate(work / "generated.pcap", 500_000, Workload(seed=options.seed)).path]
    }
    if options.traces:
        sources["Captures"] = sorted(options.traces.rglob("*.pcap*"))
    rows = []
    for name, captures in sources.items():
        source = Timeline(captures, work / name).folder
        stats = run_offline(stock, source, work / "stock")
        budget = round(SHARE * stats.stats["decoder.bytes"])
        truth = pairs(stats.alerts, stock)
        run_offline(
            quiet_sensor(work, archive := work / f"{name}-archive", budget), source, work / "run"
        )
        out = ["--out", work / "hunt", "--force"]
        spillway("hunt", "--archive", archive, *out, *engine_options(stock))
        found = pairs(read_events(work / "hunt/eve.json"), stock)
        ring = replace(stock, settings={**stock.settings, "stream.midstream": True})
        newest = pairs(run_offline(ring, last_bytes(source, budget), work / "ring").alerts, stock)
        shares = (f"{len(each & truth) / len(truth):.1%}" for each in (found, newest))
        rows.append(
            [
                name,
                f"{size_of(archive) / 1e6:.1f} of {budget / 1e6:.1f} MB",
                str(len(truth)),
                *shares,
            ]
        )
    print(
        format_table(["Traffic", "Archive", "Pairs of rule and flow", "Hunt", "Plain ring"], rows)
    )


def last_bytes(folder: Path, budget: int) -> Path:
    """Cuts the files down to their newest frames, of so many bytes in all."""
    for path in sorted(folder.iterdir(), reverse=True):
        data, at, starts = path.read_bytes(), len(FILE_HEADER), []
        while at < len(data):
            starts.append(at)
            at += RECORD_HEADER.size + RECORD_HEADER.unpack_from(data, at)[2]
        kept = [start for start in starts if len(data) - start <= budget]
        budget -= len(data)
        status = path.stat()
        path.unlink()
        if kept:
            path.write_bytes(data[: len(FILE_HEADER)] + data[kept[0] :])
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    return folder


def get(options: argparse.Namespace, work: Path) -> None:
    """One trace again and again, and a different one in the middle, which has the flows to find."""
    filling = generate(work / "filling.pcap", 400_000, Workload(seed=1)).path.read_bytes()
    wanted = generate(work / "wanted.pcap", 20_000, Workload(seed=2)).path
    log = {"enabled": True, "filename": "eve.json", "community-id": True, "types": ["alert"]}
    alerts = run_offline(
        Setup(sections={"outputs": [{"eve-log": log}]}), wanted, work / "stock"
    ).alerts
    setup = quiet_sensor(work, archive := work / "large", 2 * options.size)
    os.mkfifo(pipe := work / "pipe")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_offline, setup, pipe, work / "run")
        with pipe.open("wb") as file:
            file.write(FILE_HEADER)
            rounds = -(-options.size // len(filling))
            for number in range(rounds):
                file.write(memoryview(filling)[len(FILE_HEADER) :])
                file.write(wanted.read_bytes()[len(FILE_HEADER) :] * (number == rounds // 2))
        running.result()
    rows = []
    queries: dict[str, Callable[[Event], str]] = {
        "EVE line": json.dumps,
        "Community ID": lambda a: a["community_id"],
    }
    for name, query in queries.items():
        seconds = []
        for alert in alerts[:: len(alerts) // 9]:
            forget_cache(archive)
            start = time.monotonic()
            spillway("get", query(alert), "--archive", archive, "-o", work / "flow", "--force")
            seconds.append(time.monotonic() - start)
        rows.append([name, f"{median(seconds):.2f} s ({min(seconds):.2f}-{max(seconds):.2f})"])
    print(format_table([f"From {size_of(archive) / 1e9:.1f} GB", "Time"], rows))


def forget_cache(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def calm(options: argparse.Namespace, work: Path) -> None:
    """The archive is small, so that it ages all the time."""
    most, stock = 64 << 20, stock_from(options, Setup(ring_size=40_000))
    (work / "key").write_text(os.urandom(32).hex())
    cases: dict[str, dict[str, object]] = {
        "plugin": {},
        "spool": {"spool.directory": work / "spool"},
        "archive": {"archive.directory": work / "archive"},
        "encrypted": {"archive.directory": work / "encrypted", "spool.key-file": work / "key"},
    }
    setups = {"stock": stock}
    for name, settings in cases.items():
        (work / name).mkdir()
        setups[name] = stock.with_plugin(None, **{"archive.max-size": most, **settings})
    with Abreast(options, setups) as sensors:
        [step] = sensors.prepare([(0.5, options.seconds)])
        before = {name: sensor.cpu_seconds() for name, sensor in sensors.sensors.items()}
        largest = dict.fromkeys(setups, 0)
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(sensors.send, step)
            while not sending.done():
                largest |= {name: max(largest[name], size_of(work / name)) for name in cases}
                time.sleep(0.05)
            sending.result()
        used = {name: each.cpu_seconds() - before[name] for name, each in sensors.sensors.items()}
    rows = [
        [name, f"{used[name] / used['plugin']:.3f}", f"{largest[name] / most:.1%}"] for name in used
    ]
    print(format_table(["At 0.5x", "CPU, over the plugin's", "Largest size, over max-size"], rows))


def main() -> None:
    parts = {"hunt": hunt, "get": get, "calm": calm}
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--size", type=size, default="10gb", help="of the archive for `get`")
    options = parser.parse_args()
    with graceful_exit():
        for part in options.parts:
            with TemporaryDirectory(dir=options.disk) as work:
                parts[part](options, Path(work))


if __name__ == "__main__":
    main()
