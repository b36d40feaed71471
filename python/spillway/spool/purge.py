"""`spillway spool purge`."""

import time
from contextlib import suppress
from pathlib import Path

from spillway.errors import SpillwayError
from spillway.spool.folder import find_runs


def run(directory: Path, only: str | None, older_than: float | None) -> None:
    now = time.time()
    files = freed = 0
    for found in find_runs(directory, only):
        if found.live and only:
            raise SpillwayError(f"run {found.name} is live; stop its sensor first")
        if found.live:
            print(f"Kept run {found.name}, which is live")
            continue
        for path in found.all_files:
            with suppress(FileNotFoundError):  # a sensor removes leftovers too
                status = path.lstat()
                if older_than is None or now - status.st_mtime >= older_than:
                    path.unlink()
                    files += 1
                    freed += status.st_blocks * 512
    print(f"Removed {files:,} files, {freed:,} bytes")
