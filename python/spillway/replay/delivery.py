"""Adds a run's events to logs and removes its files, exactly once, wherever it is interrupted.

The events are first written to a file of their own. A receipt in the spool's folder then names that
file and where each log ended, so a second try can see which of the events a log already has.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from spillway.errors import SpillwayError
from spillway.spool.folder import RUN, find_runs

_SUFFIX = ".receipt"
_LINES_A_WRITE = 64


def deliver(
    spool: Path, run: str, lines: Iterable[bytes], logs: list[Path], damaged: list[Path]
) -> None:
    """The `damaged` files are renamed, and not removed. That list may grow while lines are read."""
    staged = logs[0].with_name(f".spillway-{run}.events")
    _write(staged, lines)
    receipt = {
        "events": str(staged),
        "logs": [_end_of(log) for log in logs],
        "damaged": [path.name for path in damaged],
        "appended": False,
    }
    _write_receipt(spool / f"{run}{_SUFFIX}", receipt)
    _finish(spool / f"{run}{_SUFFIX}", receipt)


def finish_earlier(spool: Path) -> list[str]:
    """Returns the runs that an interrupted replay had left half done."""
    finished = []
    for path in sorted(spool.glob(f"*{_SUFFIX}")):
        if not RUN.fullmatch(path.stem) or path.is_symlink():
            continue
        # It names files to write to, and the sensor's user can write to this folder.
        if path.stat().st_uid != os.geteuid():
            raise SpillwayError(f"{path} is another user's; finish that replay as that user")
        try:
            receipt = json.loads(path.read_bytes())
            if receipt["appended"] or Path(receipt["events"]).exists():
                _finish(path, receipt)
                finished.append(path.stem)
            path.unlink(missing_ok=True)
        except (ValueError, LookupError, TypeError) as error:
            raise SpillwayError(f"{path} is damaged; remove it to replay that run anew") from error
    return finished


def _finish(path: Path, receipt: dict[str, Any]) -> None:
    staged = Path(receipt["events"])
    if not receipt["appended"]:
        for log in receipt["logs"]:
            _append(staged, Path(log["path"]), log["inode"], log["size"])
        _write_receipt(path, receipt | {"appended": True})
    for run in find_runs(path.parent):
        for file in [*run.files, *run.context] if run.name == path.stem else []:
            with suppress(FileNotFoundError):  # a sensor removes leftovers too
                if file.name in receipt["damaged"]:
                    file.rename(file.with_suffix(".damaged"))
                else:
                    file.unlink()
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


def _append(staged: Path, log: Path, inode: int, size: int) -> None:
    with log.open("ab", buffering=0) as out, staged.open("rb") as events:
        due, last = events.readline(), b"\n"
        for last in _lines_since(log, inode, size):
            due = events.readline() if last == due else due
        # Whole lines, since the sensor appends too. An earlier try may have left half of one.
        chunk = due if last.endswith(b"\n") else b"\n" + due
        while chunk:
            chunk = chunk[out.write(chunk) :] or b"".join(islice(events, _LINES_A_WRITE))
        os.fsync(out.fileno())


def _write_receipt(path: Path, receipt: dict[str, Any]) -> None:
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
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
