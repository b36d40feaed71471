"""Opens a file whatever its compression, going by its content and not by its name.

xopen knows no lz4 and believes suffixes, and Debian's version decompresses no pipe.
"""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import lz4.frame
import pyzstd

from spillway.errors import SpillwayError
from spillway.text import printable

_OPENERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    b"BZh": bz2.open,
    b"\x28\xb5\x2f\xfd": pyzstd.open,
    b"\x50\x2a\x4d\x18": pyzstd.open,  # as pzstd begins it
    b"\x04\x22\x4d\x18": lz4.frame.open,
}
_DAMAGE = OSError, RuntimeError, zlib.error, lzma.LZMAError, pyzstd.ZstdError


def refuse(path: Path, cause: object) -> SpillwayError:
    return SpillwayError(printable(f"{path}: {cause}"))


@cache  # a looped capture is read many times
def note(path: Path, remark: str) -> None:
    print(printable(f"note: {path}: {remark}"), file=sys.stderr)


class _Source(io.RawIOBase):
    """Gives all that precedes a cut, and names the file in any failure."""

    def __init__(self, path: Path, source: Any, may_be_cut: bool) -> None:
        self._path, self._source, self._may_be_cut = path, source, may_be_cut

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._source.read1(len(buffer))
        except EOFError as error:
            if not self._may_be_cut:
                raise refuse(self._path, "its compression is cut short") from error
            note(self._path, "its compression is cut short; what precedes the cut is read")
            return 0
        except _DAMAGE as error:
            raise refuse(self._path, f"it is damaged ({error})") from error
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def opened(path: Path, *, may_be_cut: bool = False) -> Iterator[io.BufferedReader]:
    """`may_be_cut` is for what a sensor appends to, which is of use without its end."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(Path("/dev/stdin" if str(path) == "-" else path).open("rb"))
        except OSError as error:
            raise refuse(path, error.strerror) from error
        opener = next((_OPENERS[m] for m in _OPENERS if file.peek().startswith(m)), nullcontext)
        source = stack.enter_context(opener(file))
        yield io.BufferedReader(_Source(path, source, may_be_cut), 1 << 16)


@contextmanager
def opened_text(path: Path, errors: str, *, may_be_cut: bool = False) -> Iterator[io.TextIOWrapper]:
    """In UTF-8, or in UTF-16 as Windows writes it, with any kind of line end."""
    with opened(path, may_be_cut=may_be_cut) as file:
        if file.peek().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            yield io.TextIOWrapper(file, "utf-16", "replace")
        else:
            yield io.TextIOWrapper(file, "utf-8-sig", errors)


def files_in(folder: Path) -> list[Path]:
    """At any depth, without hidden ones."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )
