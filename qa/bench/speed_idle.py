"""Counts the instructions that the plugin adds to a calm worker, under callgrind."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from harness import Run, say
from speed_bench import Bench
from spillway import rules
from spillway.errors import SpillwayError
from spillway.lab import Lab, Phase
from spillway.sensor import Sensor, Setup, run_offline
from spillway.traffic.pcap import PcapFile

PACKETS, WARM_UP = 50_000, 5000
# Packets in a burst. The larger is as much as a sensor under callgrind inspects before the next.
SMALL, LARGE = 2, 14
BURSTS = 250
# Under callgrind, ordinary packets would count as costly.
SLOWER = {"quarantine.low": "500ms", "quarantine.high": "1s"}


def _counted(setup: Setup, folder: Path) -> Setup:
    launcher = ["valgrind", "--tool=callgrind", "--instr-atstart=no", "--separate-threads=yes"]
    launcher += [f"--callgrind-out-file={folder}/counts", f"--log-file={folder}/%p.valgrind"]
    # Valgrind runs one thread at a time, so the others must not hold the worker up.
    launcher += ["--fair-sched=yes"]
    setup = replace(setup, launcher=launcher, settings={**setup.settings, "stats.interval": 3600})
    return setup.with_plugin(None, **SLOWER) if setup.plugin else setup


def _control(folder: Path, *words: str) -> None:
    [log] = folder.glob("*.valgrind")
    subprocess.run(["callgrind_control", *words, log.stem], check=True, capture_output=True)


def _in_worker(folder: Path, dump: int) -> int:
    texts = (path.read_text() for path in folder.glob(f"counts.{dump}-*"))
    [text] = (text for text in texts if "DecodeEthernet" in text)
    return int(text.rpartition("totals: ")[2])


def _count(setup: Setup, pcap: Path, folder: Path) -> float:
    """The file comes through a FIFO, so that neither the start nor the stop is counted."""
    os.mkfifo(fifo := folder / "packets.pcap")
    file = PcapFile(pcap)
    start = int(file.offsets[WARM_UP])
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_offline, _counted(setup, folder), fifo, folder)
        with fifo.open("wb") as pipe:
            _control(folder, "-i", "on")
            for part, then in (file.data[:start], "-z"), (file.data[start:], "-d"):
                pipe.write(part)
                pipe.flush()
                time.sleep(0.5)  # for what is in the pipe
                _control(folder, then)
            _control(folder, "-i", "off")
        running.result()
    return _in_worker(folder, 1) / (len(file) - WARM_UP)


def _count_live(setup: Setup, pcap: Path, folder: Path) -> float:
    """At so low a rate, work that goes by the clock would count many times over.

    It is the same in two stretches of equal length, so their difference is that of the packets.
    """
    setup, sent = _counted(replace(setup, ring_size=20_000), folder), 0
    with Lab() as lab, Sensor(setup, lab, folder) as sensor:

        def send(burst: int) -> None:
            nonlocal sent
            phases = [Phase(100_000, burst / 100_000), Phase(0, 0.04)] * BURSTS
            sent += sum(each.packets for each in lab.send(pcap, phases, first=sent))

        _control(folder, "-i", "on")
        send(LARGE)
        sensor.catch_up()
        lab.send(pcap, [Phase(0, 5)])  # valgrind's translating was an overload
        before = _deferred(sensor)
        _control(folder, "-z")
        for burst in SMALL, LARGE:
            send(burst)
            _control(folder, "-d")
        if late := _deferred(sensor) - before + sensor.kernel_drops(sent):
            raise SpillwayError(f"{late} packets waited or were dropped: the sensor was not calm")
    small, large = (_in_worker(folder, dump) for dump in (1, 2))
    return (large - small) / (LARGE - SMALL) / BURSTS


def _deferred(sensor: Sensor) -> int:
    return int(sensor.status()["packets.deferred"]) if sensor.setup.plugin else 0


def instructions(bench: Bench) -> Run:
    """A count does not depend on the machine's load, so the file is read beside the live run."""
    pcap = bench.traffic(PACKETS).path
    sets = {"a handful of rules": replace(bench.stock, rules=[rules.MARKERS])}
    if bench.options.rules:
        sets["all rules"] = bench.stock
    for stock in sets.values():
        run_offline(stock, pcap, bench.folder())  # fills Hyperscan's cache

    def count_from(source: str) -> Run:
        run, count = {}, _count if source == "file" else _count_live
        for name, stock in sets.items():
            alone, ours = (
                count(each, pcap, bench.folder()) for each in (stock, stock.with_plugin())
            )
            run[f"Instructions a packet, {source}, {name}"] = alone
            run[f"% added, {source}, {name}"] = 100 * (ours / alone - 1)
            say(run)
        return run

    with ThreadPoolExecutor() as pool:
        from_file, live = pool.map(count_from, ["file", "live"])
    return from_file | live
