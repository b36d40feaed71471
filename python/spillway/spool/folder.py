"""Groups a folder's files by the run of Suricata that wrote them."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from spillway.errors import SpillwayError
from spillway.spool import lock

RUN = re.compile(r"[0-9]{10,}-[0-9a-f]{8}")
FILE_NAME = re.compile(rf"({RUN.pattern})-[0-9]{{8,}}\.(spool|context|damaged)")


@dataclass(frozen=True)
class Run:
    name: str
    all_files: list[Path]
    live: bool

    @property
    def files(self) -> list[Path]:
        """Those with packets that wait."""
        return [path for path in self.all_files if path.suffix == ".spool"]

    @property
    def context(self) -> list[Path]:
        return [path for path in self.all_files if path.suffix == ".context"]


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
    nameless = holder is not None and not RUN.fullmatch(holder)
    return [
        Run(name, sorted(paths), live=nameless or name == holder)
        for name, paths in sorted(files.items())
        if only in (None, name)
    ]
