"""`spillway spool export`."""

import os
import stat
import sys
from pathlib import Path
from typing import BinaryIO

from spillway.errors import SpillwayError
from spillway.spool import pcapng
from spillway.spool.folder import FILE_NAME, find_runs
from spillway.spool.merge import merge
from spillway.spool.segment import Block, Damage

_BUFFER = 1 << 20


def run(directory: Path, output: str, only: str | None, link_type: int | None, force: bool) -> None:
    blocks: list[Block] = []
    damage: list[Damage] = []
    for found in find_runs(directory, only):
        sound, damaged = found.scan()
        blocks += sound
        damage += damaged
        if found.live:
            _say(f"warning: run {found.name} is live; packets in its memory are not exported")

    links = {link for block in blocks for link in block.links if link_type in (None, link[1])}
    if len(types := sorted({kind for _, kind in links})) > 1:
        raise SpillwayError(
            f"{directory} holds link types {', '.join(map(str, types))}, and Suricata reads only "
            "one to a file; export each with --link-type"
        )
    packets = merge((block for block in blocks if block.links & links), damage.append)
    try:
        with _create(output, force) as file:
            count = pcapng.write(file, links, (p for p in packets if p.link_type in types))
    except OSError as error:
        raise OSError(error.errno, error.strerror, error.filename or output) from error

    _say(f"Exported {count:,} packets")
    for item in damage:
        _say(f"warning: {item}")
    if damage:
        raise SpillwayError(f"unreadable blocks skipped: {len(damage)}")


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


def _say(message: str) -> None:
    print(message, file=sys.stderr)
