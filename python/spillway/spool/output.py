"""Creates a capture file for a command's `--output`."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from spillway.errors import SpillwayError
from spillway.spool.folder import FILE_NAME

_BUFFER = 1 << 20


@contextmanager
def capture_file(output: str, force: bool) -> Iterator[BinaryIO]:
    try:
        with _create(output, force) as file:
            yield file
    except OSError as error:
        raise OSError(error.errno, error.strerror, error.filename or output) from error


def _create(output: str, force: bool) -> BinaryIO:
    if output == "-":
        if sys.stdout.isatty():
            raise SpillwayError(
                "will not write a capture to a terminal; redirect it or name a file"
            )
        return open(sys.stdout.fileno(), "wb", _BUFFER, closefd=False)
    if FILE_NAME.fullmatch(Path(output).name):
        raise SpillwayError(f"{output} is the name of a spool file; choose another")
    flags = os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if force else os.O_EXCL)
    try:
        descriptor = os.open(output, flags, 0o600)
    except FileExistsError:
        raise SpillwayError(f"{output} exists; --force overwrites it") from None
    # Payloads are for their owner alone, also in a file that was there before.
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.fchmod(descriptor, 0o600)
    return os.fdopen(descriptor, "wb", _BUFFER)
