"""A `spillway` command that runs in one of the lab's namespaces until it is stopped."""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from spillway.cleanup import DIE_WITH_PARENT
from spillway.errors import SpillwayError
from spillway.lab.network import Namespace

_SPILLWAY = sys.executable, "-c", "from spillway.cli import main; main()"


class Daemon:
    """A context manager. `launcher` is a command that runs it."""

    def __init__(
        self, namespace: Namespace, log: Path, *arguments: object, launcher: Sequence[str] = ()
    ) -> None:
        self._log = log
        command = [*namespace.enter, *DIE_WITH_PARENT, *launcher, *_SPILLWAY, *map(str, arguments)]
        with log.open("wb") as out:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=out, stderr=subprocess.STDOUT
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def output(self) -> str:
        return self._log.read_text(errors="replace")

    def await_line(self, text: str, timeout: float = 900) -> None:
        deadline = time.monotonic() + timeout
        while True:
            ended = self.process.poll() is not None
            if text in self.output:
                return
            if ended or time.monotonic() > deadline:
                raise SpillwayError(f"{self._log.stem} did not say {text!r}:\n{self.output}")
            time.sleep(0.05)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
