"""Counts the instructions that the plugin adds to a calm worker, under callgrind."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from harness import Run
from speed_bench import Bench
from spillway import rules
from spillway.errors import SpillwayError
from spillway.lab import Lab, Phase
from spillway.sensor import Sensor, Setup, run_offline

PACKETS = 60_000
# As much as a sensor under callgrind inspects without falling behind.
BURST = Phase(100_000, 0.0005), Phase(0, 0.04)
LIVE_PACKETS, WARM_UP = 20_000, 5000


def _counted(setup: Setup, folder: Path) -> Setup:
    launcher = ["valgrind", "--tool=callgrind", "--instr-atstart=no", "--separate-threads=yes"]
    launcher += [f"--callgrind-out-file={folder}/counts", f"--log-file={folder}/%p.valgrind"]
    return replace(setup, launcher=launcher)


def _control(folder: Path, *words: str) -> None:
    [log] = folder.glob("*.valgrind")
    subprocess.run(["callgrind_control", *words, log.stem], check=True, capture_output=True)


def _in_worker(folder: Path, dump: str) -> int:
    """The worker has the most. The other threads' work goes mostly by the clock."""
    texts = (path.read_text() for path in folder.glob(f"{dump}-*"))
    return max(int(total) for text in texts for total in re.findall(r"(?m)^totals: (\d+)", text))


def _count(setup: Setup, pcap: Path, folder: Path) -> float:
    """The file comes through a FIFO, so that the slow counting starts once the rules are loaded."""
    os.mkfifo(fifo := folder / "packets.pcap")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_offline, _counted(setup, folder), fifo, folder)
        with fifo.open("wb") as pipe:
            _control(folder, "-i", "on")
            pipe.write(pcap.read_bytes())
        running.result()
    return _in_worker(folder, "counts") / PACKETS


def _upsets(sensor: Sensor, sent: int) -> int:
    deferred = sensor.status()["packets.deferred"] if sensor.setup.plugin else 0
    return int(deferred + sensor.kernel_drops(sent))


def _count_live(setup: Setup, pcap: Path, folder: Path) -> float:
    """The rate is low, so the plugin's work that goes by the clock counts many times over."""
    setup = _counted(replace(setup, ring_size=20_000), folder)
    with Lab() as lab, Sensor(setup, lab, folder) as sensor:
        _control(folder, "-i", "on")
        lab.send(pcap, [*BURST] * (WARM_UP // BURST[0].packets))
        sensor.catch_up()
        lab.send(pcap, [Phase(0, 3)])  # valgrind's translating was an overload
        before = _upsets(sensor, WARM_UP)
        _control(folder, "-z")
        lab.send(pcap, [*BURST] * (LIVE_PACKETS // BURST[0].packets), first=WARM_UP)
        _control(folder, "-d")
        if _upsets(sensor, WARM_UP + LIVE_PACKETS) != before:
            raise SpillwayError("the sensor fell behind, so the count is not that of a calm one")
    return _in_worker(folder, "counts.1") / LIVE_PACKETS


def instructions(bench: Bench) -> Run:
    pcap = bench.traffic(PACKETS).path
    run: Run = {}
    sets = {"a handful of rules": [rules.MARKERS]}
    if bench.options.rules:
        sets["all rules"] = list(bench.stock.rules)
    for name, files in sets.items():
        stock = replace(bench.stock, rules=files)
        run_offline(stock, pcap, bench.folder())  # fills Hyperscan's cache
        for source, count in ("file", _count), ("live", _count_live):
            setups = {"alone": stock, "added": stock.with_plugin()}
            if source == "live" and files == [rules.MARKERS]:
                setups["added with a disk"] = stock.with_plugin(
                    None, **{"spool.directory": bench.folder()}
                )
            alone, *ours = (count(each, pcap, bench.folder()) for each in setups.values())
            run[f"Instructions a packet, {source}, {name}"] = alone
            for kind, total in zip([*setups][1:], ours, strict=True):
                run[f"% {kind}, {source}, {name}"] = 100 * (total / alone - 1)
    return run
