"""Kills a process that has stopped making progress. Time that it waits for a CPU does not count."""

import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

_LOOK = 0.5  # seconds
_STARVED_TICKS = 5  # a tenth of that


class Watchdog:
    """A context manager."""

    def __init__(
        self, process: subprocess.Popen[bytes], progress: Callable[[], int], patience: float
    ) -> None:
        self.fired = False
        self._process = process
        self._progress = progress
        self._patience = patience
        self._done = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def _watch(self) -> None:
        stalled, progress, ticks = 0.0, self._progress(), 0
        while stalled < self._patience:
            if self._done.wait(_LOOK):
                return
            with suppress(OSError):  # a thread has just ended
                before, (ticks, runnable) = ticks, self._cpu()
                earlier, progress = progress, self._progress()
                starved = runnable and ticks - before < _STARVED_TICKS
                stalled = 0 if progress != earlier else stalled + (0 if starved else _LOOK)
        self.fired = True
        self._process.kill()

    def _cpu(self) -> tuple[int, bool]:
        """The ticks that it has used, and whether any thread wants more."""
        threads = Path(f"/proc/{self._process.pid}/task").glob("*/stat")
        stats = [path.read_text().rpartition(")")[2].split() for path in threads]
        return sum(int(s[11]) + int(s[12]) for s in stats), any(s[0] == "R" for s in stats)
