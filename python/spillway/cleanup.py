"""Clean-up that survives kill -9.

Signal handlers and `finally` need a living process, so the kernel does the work instead:
children get a parent-death signal, and helpers wait for a pipe that closes when we die.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

# A command prefix. The signal follows the starting thread, so start from one that lasts.
DIE_WITH_PARENT = ("setpriv", "--pdeathsig", "KILL")

# A dying sensor can keep a folder busy for a moment, hence the retries.
_JANITOR = 'read _; for _ in $(seq 50); do "$@" 2>/dev/null && exit; sleep 0.1; done; "$@"'


@contextmanager
def afterwards(*command: str | Path) -> Iterator[None]:
    """Runs the command when the block ends or this process dies."""
    with subprocess.Popen(
        ["sh", "-c", _JANITOR, "janitor", *command], stdin=subprocess.PIPE, start_new_session=True
    ):
        yield


@contextmanager
def work_folder(parent: Path | None) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="spillway-", dir=parent)).absolute()
    with afterwards("rm", "-rf", folder):
        yield folder


def scratch_folder() -> AbstractContextManager[Path]:
    """A temporary folder, in memory if possible so that no replay waits for a disk."""
    memory = Path("/dev/shm")
    # Containers often get a /dev/shm of 64 MB.
    roomy = memory.is_dir() and shutil.disk_usage(memory).free > 4 << 30
    return work_folder(memory if roomy else None)
