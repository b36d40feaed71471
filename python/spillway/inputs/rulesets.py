"""Gathers rules from files, folders and archives into one clean file."""

import codecs
import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO

from spillway.inputs.opening import files_in, opened, refuse

_LARGEST = 200 << 20
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
)
_RULE = re.compile(rb"^\s*[a-z:]+ .+\(.*\bsid\s*:", re.MULTILINE)
# Datasets, scripts and hash lists, which rules name relative to their own folder.
_COMPANION = re.compile(
    rb"\b(?:load |state |(?:lua|filemd5|filesha1|filesha256)\s*:)\s*!?([\w.-]+)\s*[,;]"
)


def gather(sources: Iterable[Path], folder: Path) -> Path:
    """Writes the rules, and the files that they name, into the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    gathered = folder / "gathered.rules"
    with gathered.open("wb") as out:
        for source in sources:
            text = b"\n".join(_clean(data) for _, data in _members(source, None))
            if not _RULE.search(text):
                raise refuse(
                    source, "it holds no active rule (of a folder or archive, *.rules are read)"
                )
            out.write(text + b"\n")
            _copy_companions(source, {name.decode() for name in _COMPANION.findall(text)}, folder)
    return gathered


def _clean(data: bytes) -> bytes:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    text = b"\n".join(data.removeprefix(codecs.BOM_UTF8).splitlines())
    text = re.sub(rb"(?m)^[ \t]*#.*$", b"", text)
    return re.sub(rb"\\[ \t]*\n", b"", text)


def _copy_companions(source: Path, names: set[str], folder: Path) -> None:
    if source.is_dir() or _is_archive(source):
        for name, data in _members(source, names) if names else ():
            (folder / name).write_bytes(data)
        return
    for name in names:
        if (beside := source.parent / name).is_file():
            shutil.copyfile(beside, folder / name)


def _is_archive(path: Path) -> bool:
    with opened(path) as file:
        start = file.read(262)
    return start.startswith(b"PK\3\4") or start[257:] == b"ustar"


def _members(source: Path, names: set[str] | None) -> Iterator[tuple[str, bytes]]:
    """The files of those names; with None, the rule files. Folders inside are flattened."""

    def wanted(path: str) -> bool:
        name = PurePosixPath(path).name
        if names is not None:
            return name in names
        return bool(re.fullmatch(r"[^.].*\.rules(\.gz|\.xz|\.bz2)?", name))

    if not source.is_dir() and _is_archive(source):
        try:
            yield from _unpack(source, wanted)
        except _DAMAGE as error:
            raise refuse(source, f"the archive cannot be read: {error}") from error
        return
    for path in filter(lambda p: wanted(p.name), files_in(source)) if source.is_dir() else [source]:
        with opened(path) as file:
            yield path.name, _bounded(path, file)


def _unpack(archive: Path, wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for name in filter(wanted, sorted(zipped.namelist())):
                yield PurePosixPath(name).name, _bounded(archive, zipped.open(name))
        return
    with tarfile.open(archive) as tarred:
        for member in tarred:
            if member.isfile() and wanted(member.name) and (file := tarred.extractfile(member)):
                yield PurePosixPath(member.name).name, _bounded(archive, file)


def _bounded(path: Path, file: IO[bytes] | BufferedIOBase) -> bytes:
    if len(data := file.read(_LARGEST + 1)) > _LARGEST:
        raise refuse(path, f"it holds over {_LARGEST >> 20} MB, too much for a rule file")
    return data
