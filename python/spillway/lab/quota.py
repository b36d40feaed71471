"""A CPU quota, which makes a sensor slow enough for one sender to overload."""

import errno
import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from spillway.cleanup import afterwards
from spillway.errors import SpillwayError

# Short, so that a throttled sensor pauses for less time than its capture ring holds.
PERIOD_US = 20_000

# Names the groups for which a lab turned on v2's cpu controller. The last to go turns it off,
# unless the kernel refuses because another program's groups have come to use it.
_BORROWER = "spillway-borrowed-"
_GIVE_BACK = f"""
rmdir "$2" || exit
for other in "$1"/{_BORROWER}*; do [ ! -d "$other" ] || exit 0; done
echo -cpu >"$1/cgroup.subtree_control" || true
"""


class Controller(NamedTuple):
    root: Path
    version: int

    def set_quota(self, group: Path, share: float | None) -> None:
        quota = None if share is None else round(share * PERIOD_US)
        if self.version == 1:
            (group / "cpu.cfs_period_us").write_text(str(PERIOD_US))
            (group / "cpu.cfs_quota_us").write_text(str(quota or -1))
        else:
            (group / "cpu.max").write_text(f"{quota or 'max'} {PERIOD_US}")

    def make_group(self, stack: ExitStack) -> Path:
        """The stack, or this process's death, undoes all that it does."""
        if self.version == 1:
            return self._make_plain_group(stack)
        enabled = self.root / "cgroup.subtree_control"
        with _locked(self.root):
            if "cpu" in enabled.read_text().split() and not any(self.root.glob(f"{_BORROWER}*")):
                group = self._make_plain_group(stack)
            else:
                group = Path(tempfile.mkdtemp(prefix=_BORROWER, dir=self.root))
                give_back = "flock", self.root, "sh", "-c", _GIVE_BACK, "sh", self.root, group
                stack.enter_context(afterwards(*give_back))
                enabled.write_text("+cpu")
        # A container's root has processes of its own, and then only threaded groups can have any.
        if (kind := group / "cgroup.type").read_text().strip() == "domain invalid":
            kind.write_text("threaded")
        return group

    def _make_plain_group(self, stack: ExitStack) -> Path:
        group = Path(tempfile.mkdtemp(prefix="spillway-", dir=self.root))
        stack.enter_context(afterwards("rmdir", group))
        return group


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def find_controller(mounts: Path = Path("/proc/mounts")) -> Controller:
    for line in mounts.read_text().splitlines():
        _, where, kind, options, *_ = line.split()
        root = Path(where)
        if kind == "cgroup" and "cpu" in options.split(","):
            return Controller(root, 1)
        if kind == "cgroup2" and "cpu" in (root / "cgroup.controllers").read_text().split():
            return Controller(root, 2)
    raise SpillwayError("the lab needs the cgroup cpu controller (v1 or v2), and none is mounted")


class CpuQuota:
    """A context manager for a cgroup of our own. Its processes must end before it does."""

    def __enter__(self) -> Self:
        self._controller = find_controller()
        with ExitStack() as stack:
            try:
                self.group = self._controller.make_group(stack)
            except OSError as error:
                need = (
                    "on v2 the processes must be either all in that group or all below it"
                    if error.errno == errno.EBUSY
                    else "a CPU quota needs root and, in a container, a writable cgroup mount"
                )
                raise SpillwayError(
                    f"cannot make a cgroup in {self._controller.root} ({error.strerror}); {need}"
                ) from error
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def limit(self, pid: int, share: float | None) -> None:
        """Holds all threads of the process to a share of one core. None lifts the limit."""
        if share is not None and share * PERIOD_US < 1000:
            raise SpillwayError(f"the kernel allows no CPU quota under {1000 / PERIOD_US:.0%}")
        try:
            self._controller.set_quota(self.group, share)
            (self.group / "cgroup.procs").write_text(str(pid))
        except OSError as error:
            raise SpillwayError(f"cannot set a CPU quota in {self.group}: {error}") from error
