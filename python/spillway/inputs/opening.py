"""Opens a file whatever its compression, going by its content and not by its name."""

import bz2
import gzip
import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from io import BufferedIOBase
from pathlib import Path

from spillway.errors import SpillwayError
from spillway.text import printable

_UNSUPPORTED = {b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}


def refuse(path: Path, cause: object) -> SpillwayError:
    return SpillwayError(printable(f"{path}: {cause}"))


@cache  # a looped capture is read many times
def note(path: Path, remark: str) -> None:
    print(printable(f"note: {path}: {remark}"), file=sys.stderr)


@contextmanager
def opened(path: Path) -> Iterator[BufferedIOBase]:
    try:
        with ExitStack() as stack:
            raw = stack.enter_context(path.open("rb"))
            magic = raw.peek(6)[:6]
            if name := _UNSUPPORTED.get(magic[:4]):
                raise refuse(path, f"it is compressed with {name}; decompress it first")
            if magic.startswith(b"\x1f\x8b"):
                yield stack.enter_context(gzip.GzipFile(fileobj=raw))
            elif magic == b"\xfd7zXZ\0":
                yield stack.enter_context(lzma.LZMAFile(raw))
            elif magic.startswith(b"BZh"):
                yield stack.enter_context(bz2.BZ2File(raw))
            else:
                yield raw
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise refuse(path, f"its compression is damaged or cut short ({error})") from error
    except OSError as error:
        raise refuse(path, error.strerror or error) from error


def files_in(folder: Path) -> list[Path]:
    """At any depth, without hidden ones."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )
