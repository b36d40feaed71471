"""The gate and the spool by themselves, through the programs that are built from this folder."""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness import Run
from speed_bench import Bench
from spillway import paths

GATE_PACKETS = 12_000_000
DISK_BYTES = 4 << 30


def _run(program: str, *arguments: object) -> Any:
    build = paths.from_environment("SPILLWAY_RELAY").parent
    return json.loads(subprocess.check_output([build / program, *map(str, arguments)]))


def gate(_: Bench) -> Run:
    many, few = (_run("gate_rate", flows, GATE_PACKETS) for flows in (1_000_000, 10_000))
    cutting = _run("gate_rate", 1_000_000, GATE_PACKETS, "cutoff")
    return {
        "Mpps, a million flows": many["rate"] / 1e6,
        "Mpps, 10,000 flows": few["rate"] / 1e6,
        "Ratio of the two": many["rate"] / few["rate"],
        "Mpps, a million flows that are cut": cutting["rate"] / 1e6,
        "Bytes a flow": many["bytes_a_flow"],
    }


def _fio(folder: Path) -> float:
    """One thread, as the spool has, that writes and reads blocks of the same size by turns."""
    size = DISK_BYTES // 2
    common = [
        f"--directory={folder}",
        "--bs=1m",
        "--direct=1",
        "--ioengine=psync",
        f"--size={size}",
    ]
    command = ["fio", "--name=both", "--rw=readwrite", "--loops=4", "--output-format=json"]
    [job] = json.loads(subprocess.check_output([*command, *common]))["jobs"]
    return float(job["read"]["bw_bytes"] + job["write"]["bw_bytes"])


def spool(bench: Bench) -> Run:
    with TemporaryDirectory(dir=bench.options.disk) as folder:
        ours = _run("spool_rate", bench.trace.path, folder, DISK_BYTES)
    with TemporaryDirectory(dir=bench.options.disk) as folder:
        theirs = _fio(Path(folder))
    inspection_ns = 1e9 / bench.file_rate()
    return {
        "Spool, MB/s written and read": (ours["write"] + ours["read"]) / 1e6,
        "fio, MB/s written and read": theirs / 1e6,
        "Spool over fio": (ours["write"] + ours["read"]) / theirs,
        "ns of CPU to defer a packet and read it back": ours["cpu_ns"],
        "ns to inspect it": inspection_ns,
        "Deferring over inspecting": ours["cpu_ns"] / inspection_ns,
    }
