"""Unpacks tar and zip archives, within limits.

`shutil.unpack_archive` has no limits, goes by the suffix, knows neither zstd nor lz4, and before
Python 3.11.4 follows links out of its folder.
"""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from spillway.inputs.opening import opened, refuse
from spillway.text import size

MOST_MEMBERS = 10_000

_ZIP, _TAR, _TAR_AT = b"PK\3\4", b"ustar", 257
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError, ValueError),
)


def is_archive(path: Path) -> bool:
    if not path.is_file():  # a pipe would lose what is read here
        return False
    with opened(path, may_be_cut=True) as file:
        start = file.read(_TAR_AT + len(_TAR))
    return start.startswith(_ZIP) or start[_TAR_AT:] == _TAR


def unpack(archive: Path, folder: Path, most: int) -> list[Path]:
    """Writes its regular files, of at most `most` bytes in all. Hidden ones are left out."""
    written = []
    try:
        for name, member in _members(archive, most):
            parts = [
                part for part in PurePosixPath(name).parts if part.strip("/") not in ("", "..")
            ]
            if parts and not parts[-1].startswith("."):
                written.append(path := folder.joinpath(*parts))
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(member, file)
    except _DAMAGE as error:
        raise refuse(archive, f"the archive cannot be unpacked: {error}") from error
    return list(dict.fromkeys(written))


def _members(archive: Path, most: int) -> Iterator[tuple[str, IO[bytes]]]:
    """Neither library reads more of a member than its stated size, so the sizes can be believed."""

    def check(members: int, total: int) -> None:
        if members > MOST_MEMBERS:
            raise refuse(archive, f"it has over {MOST_MEMBERS:,} members, which is the limit")
        if total > most:
            raise refuse(archive, f"it unpacks to over {size(most)}, which is the limit")

    with opened(archive) as file:
        if file.peek().startswith(_ZIP):
            with zipfile.ZipFile(archive) as zipped:
                entries = sorted(zipped.infolist(), key=lambda entry: entry.filename)
                check(len(entries), sum(entry.file_size for entry in entries))
                yield from ((e.filename, zipped.open(e)) for e in entries if not e.is_dir())
            return
        with tarfile.open(fileobj=file, mode="r|") as tarred:
            total = 0
            for number, member in enumerate(tarred, 1):
                check(number, total := total + member.size)
                if member.isfile() and (content := tarred.extractfile(member)):
                    yield member.name, content
