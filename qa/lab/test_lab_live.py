"""The lab with real namespaces, cgroups and Suricata."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from scapy.layers.inet import IP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q, Ether
from scapy.utils import wrpcap

from spillway.errors import SpillwayError
from spillway.lab import Lab, Phase
from spillway.lab.quota import find_controller
from spillway.lab.sender import misfits
from spillway.measure import Testbed
from spillway.sensor import Sensor, Setup
from spillway.traffic import Workload, generate
from spillway.traffic.pcap import PcapFile

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="the lab needs root")

ETHERNET = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")


def links(namespace):
    listing = json.loads(namespace.run("ip -json -stats link show up"))
    return {link["ifname"]: link["stats64"] for link in listing if link}


@needs_root
def test_labs_carry_what_is_sent_and_nothing_else(tmp_path):
    trace = generate(tmp_path / "trace.pcap", 1000)
    with Lab() as lab, Lab() as other:
        sent = lab.send(trace.path, [(2000, 0.1), (0, 0.05), (20_000, 1)], first=100)
        assert [phase.packets for phase in sent] == [200, 0, 700]
        assert sent[0].end - sent[0].start >= 0.099
        [(name, wire)] = links(lab.sensor).items()
        assert name == lab.interface
        assert (wire["rx"]["packets"], wire["tx"]["packets"]) == (900, 0)
        assert wire["rx"]["bytes"] == sum(phase.bytes for phase in sent)
        assert links(other.sensor)[lab.interface]["rx"]["packets"] == 0


def test_only_frames_between_lab_addresses_fit(tmp_path):
    frames = [
        ETHERNET / IP(src="198.18.0.9", dst="198.19.255.255"),
        ETHERNET / Dot1Q() / IPv6(src="2001:2::9", dst="2001:2:0:ffff::1"),
        ETHERNET / IP(src="192.0.2.1", dst="198.18.0.9"),
        ETHERNET / Dot1Q() / IP(src="198.18.0.9", dst="192.0.2.1"),
        ETHERNET / IPv6(src="2001:2::9", dst="2001:db8::1"),
        ETHERNET / IP(src="198.18.0.9", dst="198.18.0.8") / bytes(9000),
        ETHERNET,
    ]
    wrpcap(str(tmp_path / "frames.pcap"), frames)
    assert list(misfits(PcapFile(tmp_path / "frames.pcap"))) == [2, 3, 4, 5, 6]


@needs_root
def test_a_file_with_one_misfit_is_refused_whole(tmp_path):
    frame = ETHERNET / IP(src="198.18.0.9", dst="198.19.0.9")
    wrpcap(str(tmp_path / "frames.pcap"), [frame, frame / bytes(9000)])
    with Lab() as lab:
        with pytest.raises(SpillwayError, match="packet 2 "):
            lab.send(tmp_path / "frames.pcap", [(1000, 1)])
        assert links(lab.sensor)[lab.interface]["rx"]["packets"] == 0


@needs_root
def test_a_sensor_with_room_raises_exactly_the_ground_truth():
    with Testbed(Setup(ring_size=20_000), Workload(), quota=0.5) as testbed:
        trial = testbed.trial(testbed.stock, [Phase(10_000, 0.5)])
        assert trial.result.stats["capture.kernel_packets"] == trial.packets == 5000
        assert trial.kernel_drops == 0
    assert 0 < trial.score.head.kept < trial.score.all.kept
    assert trial.score.all.missed == trial.score.invented == []
    assert all(0 <= delay < 60 for delay in trial.score.all.delays)
    assert trial.result.peak_rss > 10 << 20


@needs_root
def test_a_sensor_can_be_steered(tmp_path):
    trace = generate(tmp_path / "trace.pcap", 500)
    setup = Setup(capture="pcap", runmode="autofp", workers=3)
    with Lab() as lab, Sensor(setup, lab, tmp_path) as sensor:
        sensor.throttle(0.5)
        assert "spillway-" in Path(f"/proc/{sensor.pid}/cgroup").read_text()
        lab.send(trace.path, [(5000, 0.1)])
        assert sensor.catch_up()
        assert sensor.kernel_drops(500) == 0
        assert sensor.command("ruleset-reload-rules") == "done"
        with pytest.raises(SpillwayError, match="refused"):
            sensor.status()
        result = sensor.stop()
    assert result.stats["decoder.pkts"] == 500
    assert "RX: 1 W: 3" in result.log


@needs_root
def test_a_sensor_that_cannot_start_says_why(tmp_path):
    setup = Setup(settings={"stream.memcap": "plenty"})
    with Lab() as lab, pytest.raises(SpillwayError, match="plenty"), Sensor(setup, lab, tmp_path):
        pass


OWNER = """
import sys
from spillway.cleanup import scratch_folder
from spillway.cli import graceful_exit
from spillway.lab import CpuQuota, Lab
from spillway.sensor import Sensor, Setup

with graceful_exit(), scratch_folder() as folder, Lab() as lab, CpuQuota() as quota:
    with Sensor(Setup(), lab, folder) as sensor:
        quota.limit(sensor.pid, 0.5)
        pids = sensor.pid, lab.sender.pid, lab.sensor.pid
        print(folder, quota.group, *(f"/proc/{pid}/ns/net" for pid in pids), flush=True)
        sys.stdin.read()
"""


@needs_root
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_its_owner(how):
    with subprocess.Popen(
        [sys.executable, "-c", OWNER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as owner:
        traces = [Path(word) for word in owner.stdout.readline().split()]
        assert [path.exists() for path in traces] == [True] * 5
        owner.send_signal(how)
    deadline = time.monotonic() + 20
    while (left := [path for path in traces if path.exists()]) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert left == []


def test_cgroup_v2_is_used_only_if_it_has_the_cpu_controller(tmp_path):
    mounts = tmp_path / "mounts"
    mounts.write_text(f"cgroup /a cgroup rw,cpuset 0 0\ncgroup2 {tmp_path} cgroup2 rw 0 0\n")
    (tmp_path / "cgroup.controllers").write_text("cpuset memory\n")
    with pytest.raises(SpillwayError, match="cpu controller"):
        find_controller(mounts)

    (tmp_path / "cgroup.controllers").write_text("cpuset cpu memory\n")
    for share, written in (0.25, "5000 20000"), (None, "max 20000"):
        find_controller(mounts).set_quota(tmp_path, share)
        assert (tmp_path / "cpu.max").read_text() == written
