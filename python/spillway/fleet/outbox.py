"""The outbox's folder, as `ship` sees it. A job is renamed for its outcome once that is logged."""

import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from spillway.fleet import job
from spillway.offline import delivery
from spillway.spool import lock


class Fate(StrEnum):
    """The suffixes that the plugin looks for."""

    ELSEWHERE = ".done"
    AT_HOME = ".home"
    FAILED = ".failed"


class Outbox:
    """Any thread may call these."""

    def __init__(self, folder: Path, logs: list[Path]) -> None:
        self.folder = folder.absolute()
        self._logs = logs
        self._receipt = self.folder / "ship.receipt"
        self._lock = threading.Lock()

    def jobs(self) -> list[str]:
        """The oldest first."""
        with os.scandir(self.folder) as entries:
            names = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
        stems = [name.removesuffix(".job") for name in names if name.endswith(".job")]
        return sorted(filter(job.NAME.fullmatch, stems))

    def read(self, name: str) -> bytes | None:
        """None if it has been closed."""
        with self._lock, suppress(FileNotFoundError):
            return self._path_of(name).read_bytes()
        return None

    def invite_jobs(self, wanted: bool) -> None:
        """The plugin writes jobs only while this is repeated."""
        if wanted:
            (self.folder / "ready").touch(0o600)
        else:
            (self.folder / "ready").unlink(missing_ok=True)

    def finish_earlier(self) -> None:
        with self._lock:
            delivery.finish_earlier(self._receipt, _rename)

    def close(self, names: Sequence[str], fate: Fate, lines: Iterable[bytes]) -> bool:
        """Logs the lines, unless any of the jobs has been closed already."""
        with self._lock:
            delivery.finish_earlier(self._receipt, _rename)
            if not all(self._path_of(name).exists() for name in names):
                return False
            details = {"jobs": names, "suffix": fate}
            staged = self.folder / "ship.events"
            delivery.deliver(self._receipt, staged, lines, self._logs, details, _rename)
            return True

    def _path_of(self, name: str) -> Path:
        return self.folder / f"{name}.job"


def _rename(path: Path, receipt: delivery.Receipt) -> None:
    fate, running = Fate(receipt["suffix"]), lock.holder(path.parent) is not None
    for name in filter(job.NAME.fullmatch, receipt["jobs"]):
        with suppress(FileNotFoundError):  # an earlier try got this far
            closed = path.with_name(f"{name}.job").rename(path.with_name(name + fate))
            # A sensor that is running removes it, once it has counted it.
            if fate != Fate.FAILED and not running:
                closed.unlink()
