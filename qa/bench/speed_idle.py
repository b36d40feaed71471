"""Counts instructions under callgrind, with and without the plugin, on the same file."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from harness import Run
from speed_bench import Bench
from spillway import rules
from spillway.sensor import Setup, run_offline

PACKETS = 100_000


def _count(setup: Setup, pcap: Path, folder: Path) -> float:
    """For each packet, in the worker. The other threads' work goes by the clock, not by packets.

    The file comes through a FIFO, so that the slow counting starts only once the rules are loaded.
    """
    os.mkfifo(fifo := folder / "packets.pcap")
    launcher = ["valgrind", "--tool=callgrind", "--instr-atstart=no", "--separate-threads=yes"]
    launcher += [f"--callgrind-out-file={folder}/counts", f"--log-file={folder}/%p.valgrind"]
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_offline, replace(setup, launcher=launcher), fifo, folder)
        with fifo.open("wb") as pipe:
            [log] = folder.glob("*.valgrind")
            subprocess.run(
                ["callgrind_control", "-i", "on", log.stem], check=True, capture_output=True
            )
            pipe.write(pcap.read_bytes())
        running.result()
    totals = re.findall(r"^totals: (\d+)", (folder / "counts-02").read_text(), re.MULTILINE)
    return int(totals[0]) / PACKETS


def instructions(bench: Bench) -> Run:
    pcap = bench.traffic(PACKETS).path
    run: Run = {}
    sets = {"a handful of rules": [rules.MARKERS]}
    if bench.options.rules:
        sets["all rules"] = list(bench.stock.rules)
    for name, files in sets.items():
        stock = replace(bench.stock, rules=files)
        run_offline(stock, pcap, bench.folder())  # fills Hyperscan's cache
        alone, ours = (_count(each, pcap, bench.folder()) for each in (stock, stock.with_plugin()))
        run |= {
            f"Instructions a packet, {name}": alone,
            f"Added, {name}": ours - alone,
            f"Added in %, {name}": 100 * (ours / alone - 1),
        }
    return run
