"""A CPU quota, which makes a sensor slow enough for one sender to overload."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Self

from spillway.cleanup import afterwards
from spillway.errors import SpillwayError

# Short, so that a throttled sensor pauses for less time than its capture ring holds.
PERIOD_US = 20_000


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
        self._controller = root, version = find_controller()
        try:
            if version == 2:
                (root / "cgroup.subtree_control").write_text("+cpu")
            self.group = Path(tempfile.mkdtemp(prefix="spillway-", dir=root))
        except OSError as error:
            raise SpillwayError(
                f"cannot make a cgroup in {root} ({error.strerror}); "
                "a CPU quota needs root and, in a container, a writable cgroup mount"
            ) from error
        self._stack = ExitStack()
        self._stack.enter_context(afterwards("rmdir", self.group))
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
