"""Tells which run a sensor is still writing, without getting in the way of one that starts."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spillway.errors import SpillwayError

# The kernel's fixed inode number for the outermost pid namespace.
_HOST_PID_NAMESPACE = 0xEFFFFFFC


@contextmanager
def open_folder(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def alone(folder: Path, command: str) -> Iterator[None]:
    """The sensor locks a file in the folder, so the folder itself is free for a command to lock."""
    with open_folder(folder) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SpillwayError(f"another {command} is at work on {folder}") from None
        if not os.access(folder, os.W_OK):
            raise SpillwayError(f"{folder} is not writable, and {command} removes what it has read")
        yield


def holder(directory: Path) -> str | None:
    """What the lock file says, or None if no sensor holds it."""
    try:
        lock = os.open(directory / "lock", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError:
        return None
    try:
        return os.read(lock, 64).decode(errors="replace") if _is_held(lock) else None
    finally:
        os.close(lock)


def _is_held(lock: int) -> bool:
    # To test a flock is to take it for an instant, so do that only if it may well be held.
    if _is_surely_free(os.fstat(lock)):
        return False
    try:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    fcntl.flock(lock, fcntl.LOCK_UN)
    return False


def _is_surely_free(lock: os.stat_result) -> bool:
    """In a container, /proc/locks leaves out the locks of processes outside it."""
    if os.major(lock.st_dev) == 0:  # no local disk, so perhaps NFS, where other hosts hold locks
        return False
    try:
        sees_all = Path("/proc/self/ns/pid").stat().st_ino == _HOST_PID_NAMESPACE
        return sees_all and f":{lock.st_ino} " not in Path("/proc/locks").read_text()
    except OSError:
        return False
