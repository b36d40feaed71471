"""Watches a sensor from outside, so that no measurement rests on the plugin's word."""

import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path

_INTERVAL = 0.01
_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / _TICKS_PER_SECOND


def resident(pid: int) -> int:
    """Bytes of memory that the process has of its own, so without its capture rings."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) << 10


def stolen_seconds() -> float:
    """Time in which the host ran other guests, averaged over this machine's cores."""
    ticks = int(Path("/proc/stat").read_text().split()[8])
    return ticks / _TICKS_PER_SECOND / (os.cpu_count() or 1)


def working(pid: int) -> bool:
    """Whether a capture or worker thread is running, or would be but for its quota."""
    for stat in Path(f"/proc/{pid}/task").glob("*/stat"):
        with suppress(OSError):
            if re.match(r"\d+ \((W#|RX#|snort\.).*\) [RD]", stat.read_text()):
                return True
    return False


class Monitor(threading.Thread):
    """Samples against the wall clock. The size of the log tells when each event appeared."""

    def __init__(self, pid: int, eve: Path) -> None:
        super().__init__(daemon=True)
        self.cpu: list[tuple[float, float]] = []
        self.eve_sizes: list[tuple[float, int]] = [(time.time(), 0)]
        self.peak_rss = 0
        self._pid = pid
        self._eve = eve
        self._done = threading.Event()

    def run(self) -> None:
        while not self._done.wait(_INTERVAL):
            self._sample_log()
            with suppress(OSError):  # the process has just ended
                self._sample_process()
        self._sample_log()

    def stop(self) -> None:
        self._done.set()
        self.join()

    def _sample_log(self) -> None:
        with suppress(FileNotFoundError):
            if (size := self._eve.stat().st_size) > self.eve_sizes[-1][1]:
                self.eve_sizes.append((time.time(), size))

    def _sample_process(self) -> None:
        self.cpu.append((time.time(), cpu_seconds(self._pid)))
        if peak := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{self._pid}/status").read_text()):
            self.peak_rss = int(peak[1]) * 1024


def cpu_by_thread(pid: int) -> dict[str, float]:
    """Seconds so far, by name."""
    return {
        (task / "comm").read_text().strip(): int((task / "schedstat").read_text().split()[0]) / 1e9
        for task in Path(f"/proc/{pid}/task").iterdir()
    }


def pin(pid: int, cores: set[int]) -> None:
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(task.name), cores)
