"""Groups a folder's files by the run of Suricata that wrote them."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from spillway.errors import SpillwayError
from spillway.spool import lock, segment
from spillway.spool.segment import Block, Damage

_RUN = re.compile(r"[0-9]{10,}-[0-9a-f]{8}")
FILE_NAME = re.compile(rf"({_RUN.pattern})-[0-9]{{8,}}\.spool")


@dataclass(frozen=True)
class Run:
    name: str
    files: list[Path]
    live: bool

    def scan(self) -> tuple[list[Block], list[Damage]]:
        """Of a block that is stored twice, the copy with fewer packets left is the newer."""
        blocks: dict[bytes, Block] = {}
        damage = []
        for path in self.files:
            for found in segment.scan(path):
                if isinstance(found, Damage):
                    damage.append(found)
                elif found.packets <= blocks.get(found.identity, found).packets:
                    blocks[found.identity] = found
        return list(blocks.values()), damage


def find_runs(directory: Path, only: str | None = None) -> list[Run]:
    """Oldest first. Links and files with other names are not the spool's."""
    files = defaultdict(list)
    with os.scandir(directory) as entries:
        for entry in entries:
            if (name := FILE_NAME.fullmatch(entry.name)) and entry.is_file(follow_symlinks=False):
                files[name[1]].append(directory / entry.name)
    if only is not None and only not in files:
        raise SpillwayError(f"{directory} holds no run named {only!r}")
    # Asked second, so that a sensor which starts in between has no file in the list.
    holder = lock.holder(directory)
    nameless = holder is not None and not _RUN.fullmatch(holder)
    return [
        Run(name, sorted(paths), live=nameless or name == holder)
        for name, paths in sorted(files.items())
        if only in (None, name)
    ]
