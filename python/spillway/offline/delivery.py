"""Adds events to logs and removes the packets behind them, exactly once, wherever it is stopped.

The events are first written to a file of their own. A receipt beside the packets then names that
file and where each log ended, so a second try can see which of the events a log already has.
"""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from spillway.errors import SpillwayError
from spillway.spool.lock import open_folder

Receipt = Mapping[str, Any]
Removal = Callable[[Path, Receipt], None]  # which may be called more than once

_LINES_A_WRITE = 64
_LONGEST_WRITE = 1  # seconds


def deliver(
    path: Path,
    staged: Path,
    lines: Iterable[bytes],
    logs: list[Path],
    details: Receipt,
    remove: Removal,
) -> None:
    """`path` is the receipt's. The `details` go into it once the lines have been read."""
    _write(staged, lines)
    receipt = {"events": str(staged), "logs": [_end_of(log) for log in logs], "appended": False}
    _write_receipt(path, {**details, **receipt})
    _finish(path, {**details, **receipt}, remove)


def finish_earlier(path: Path, remove: Removal) -> bool:
    """Returns whether there was a delivery to finish."""
    if path.is_symlink() or not path.exists():
        return False
    # It names files to write to, and the sensor's user can write to this folder.
    if path.stat().st_uid != os.geteuid():
        raise SpillwayError(f"{path} is another user's; finish that work as that user")
    try:
        receipt = json.loads(path.read_bytes())
        if due := bool(receipt["appended"] or Path(receipt["events"]).exists()):
            _finish(path, receipt, remove)
    except (ValueError, LookupError, TypeError) as error:
        raise SpillwayError(f"{path} is damaged; remove it to inspect its packets anew") from error
    path.unlink(missing_ok=True)
    return due


def _finish(path: Path, receipt: Receipt, remove: Removal) -> None:
    staged = Path(receipt["events"])
    if not receipt["appended"]:
        for log in receipt["logs"]:
            _append(staged, Path(log["path"]), log["inode"], log["size"])
        _write_receipt(path, {**receipt, "appended": True})
    remove(path, receipt)
    staged.unlink(missing_ok=True)
    _sync_folder(path.parent)
    path.unlink()


def _end_of(log: Path) -> dict[str, Any]:
    status = log.stat()
    return {"path": str(log), "inode": status.st_ino, "size": status.st_size}


def _lines_since(log: Path, inode: int, size: int) -> Iterator[bytes]:
    """The log may have been renamed, or copied and emptied, by a rotation."""
    rotated = [Path(entry) for entry in os.scandir(log.parent) if entry.inode() == inode]
    for path in dict.fromkeys([*rotated, log]):
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            file.seek(size if status.st_ino == inode and status.st_size >= size else 0)
            yield from file


def _is_torn(log: Path) -> bool:
    """A line that the sensor is writing lacks its end too, but not for long."""
    with log.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        if os.pread(file.fileno(), 1, max(size - 1, 0)) in (b"", b"\n"):
            return False
        deadline = time.monotonic() + _LONGEST_WRITE
        while (unchanged := file.seek(0, os.SEEK_END) == size) and time.monotonic() < deadline:
            time.sleep(0.001)
        return unchanged


def _append(staged: Path, log: Path, inode: int, size: int) -> None:
    with log.open("ab", buffering=0) as out, staged.open("rb") as events:
        due = events.readline()
        for line in _lines_since(log, inode, size):
            due = events.readline() if line == due else due
        # Whole lines, since the sensor appends too. A crash may have left half of one.
        chunk = b"\n" + due if _is_torn(log) else due
        while chunk:
            chunk = chunk[out.write(chunk) :] or b"".join(islice(events, _LINES_A_WRITE))
        os.fsync(out.fileno())


def _write_receipt(path: Path, receipt: Receipt) -> None:
    _write(path, [json.dumps(receipt).encode()])


def _write(path: Path, lines: Iterable[bytes]) -> None:
    unfinished = path.with_name(f"{path.name}.unfinished")
    unfinished.unlink(missing_ok=True)
    try:
        with os.fdopen(
            os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb"
        ) as file:
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    with open_folder(folder) as descriptor:
        os.fsync(descriptor)
