"""The CPU quota in a container. It needs a host whose cpu controller is on cgroup v2."""

import subprocess
import sys
import time

import pytest

from spillway.lab.quota import CpuQuota, find_controller

# Has the cgroup $1 as its root, as a privileged container has.
CONTAINER = """
echo $$ >"$1/cgroup.procs" && shift && exec unshare --cgroup --mount sh -c '
    umount --all --types cgroup2 && mount -t cgroup2 none /sys/fs/cgroup && exec "$@"' sh "$@"
"""

# The first quota, which turns the controller on, ends before the second.
OWNER = """
import subprocess, sys
from spillway.lab.quota import CpuQuota

first = CpuQuota().__enter__()
with CpuQuota() as second, subprocess.Popen(["cat"]) as child:
    second.limit(child.pid, 0.1)
    first.__exit__()
    print(child.pid, second.group.name, flush=True)
"""


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def container():
    if find_controller().version != 2:
        pytest.skip("this machine's cpu controller is on cgroup v1")
    with CpuQuota() as outer:
        if (outer.group / "cgroup.type").read_text() != "domain\n":
            pytest.skip("this is a container already, and its groups cannot be another's root")
        yield outer.group


@pytest.mark.parametrize("killed", [False, True])
def test_in_a_container_on_v2_it_works_and_leaves_nothing(container, killed):
    def state():
        settings = [
            (container / f"cgroup.{name}").read_text() for name in ("subtree_control", "type")
        ]
        return settings, [path.name for path in container.iterdir() if path.is_dir()]

    before = state()
    command = ["sh", "-c", CONTAINER, "sh", container, sys.executable, "-c", OWNER]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as owner:
        pid, name = owner.stdout.readline().split()
        assert state() == (["cpu\n", "domain threaded\n"], [name])
        assert (container / name / "cgroup.threads").read_text().split() == [pid]
        assert (container / name / "cpu.max").read_text() == "2000 20000\n"
        if killed:
            owner.kill()
    wait_for(lambda: state() == before)
