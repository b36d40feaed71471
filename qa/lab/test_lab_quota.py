"""The CPU quota, on whichever cgroup version has this machine's cpu controller."""

import os
import subprocess
import time
from contextlib import contextmanager

import pytest

from spillway.lab.quota import CpuQuota

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="cgroups need root")


@contextmanager
def spinner():
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as process:
        try:
            yield process.pid
        finally:
            process.kill()


def test_a_quota_throttles_and_is_removed():
    deadline = time.monotonic() + 20
    with CpuQuota() as quota, spinner() as pid:
        quota.limit(pid, 0.05)
        while "nr_throttled 0\n" in (quota.group / "cpu.stat").read_text():
            assert time.monotonic() < deadline
            time.sleep(0.02)
    assert not quota.group.exists()
