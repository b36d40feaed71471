"""The capture module's sockets, where the kernel has a say."""

import os
import re

import pytest
from evidence import sids
from overload import capturing, running
from probes import DATAGRAM
from wire import Talk, tagged

from spillway.lab import Lab
from spillway.sensor import Sensor
from spillway.traffic.pcap import PcapFile


def probe():
    return Talk(udp=True).ask(b"probe-datagram")


def test_an_interface_may_return_with_the_same_index(tmp_path):
    talk = probe()
    with running(capturing(), tmp_path) as rig:
        near = rig.lab.sensor
        near.run(f"ip link set {Lab.interface} down")
        # A veth's two ends may have one index, and it could not keep that beside its peer.
        with Lab(links=0) as elsewhere:
            far = elsewhere.sensor
            index = near.run(f"ip -oneline link show {Lab.interface}").split(":")[0]
            near.run(f"ip link set {Lab.interface} netns {far.pid}")
            rig.until(lambda _: "waiting for it" in rig.sensor.console)
            far.run(f"ip link set {Lab.interface} netns {near.pid}")
        assert near.run(f"ip -oneline link show {Lab.interface}").startswith(f"{index}:")
        near.run(f"ip link set {Lab.interface} addrgenmode none")
        near.run(f"ip link set {Lab.interface} up")
        rig.until(lambda _: "is up; capturing" in rig.sensor.console)
        rig.send(talk.frames)
        assert sids(rig.stop(), talk) == [DATAGRAM]


@pytest.mark.parametrize(
    ("without", "loads"), [("-sys_admin", True), ("-sys_admin,-perfmon", False)]
)
def test_the_kernel_filter_takes_the_capabilities_that_it_names(tmp_path, without, loads):
    setup = capturing(launcher=["setpriv", f"--bounding-set={without}"])
    with Lab() as lab, Sensor(setup, lab, tmp_path) as sensor:
        assert ("no kernel filter" not in sensor.console) == loads
        assert ("CAP_BPF and CAP_PERFMON" not in sensor.console) == loads


def test_a_filter_too_long_to_join_the_kernel_filter_applies_alone(tmp_path):
    hosts = " or ".join(f"198.18.1.{host}" for host in range(250))
    setup = capturing(
        interface={"bpf-filter": f"not (host {hosts})"},
        launcher=["sh", "-c", 'echo 20480 >/proc/sys/net/core/optmem_max && exec "$@"', "sh"],
    )
    wanted, unwanted = probe(), Talk(udp=True, client="198.18.1.200").ask(b"probe-datagram")
    with running(setup, tmp_path) as rig:
        rig.offer(unwanted.frames + wanted.frames)
        rig.frames = wanted.frames
        rig.until(lambda status: status["packets.seen"])
        result = rig.stop()
    assert sids(result, wanted) == [DATAGRAM]
    assert "exceeds net.core.optmem_max" in result.log


@pytest.mark.parametrize("kernel_filter", [True, False])
def test_a_filter_sees_the_tag_that_the_kernel_took_out(tmp_path, kernel_filter):
    plain, other, wanted = probe(), probe(), probe()
    setup = capturing(
        interface={"bpf-filter": "vlan 10 and udp"}, ours={"capture.kernel-filter": kernel_filter}
    )
    with running(setup, tmp_path) as rig:
        rig.offer(plain.frames + tagged(other.frames, 11) + tagged(wanted.frames, 10))
        rig.frames = wanted.frames
        rig.until(lambda status: status["packets.seen"])
        result = rig.stop()
    assert sids(result, wanted) == [DATAGRAM]
    assert "no kernel filter" not in result.log


def test_logged_packets_have_their_link_type_and_their_kind_of_tag(tmp_path):
    """The data is never acknowledged, so its alert comes of a packet that Suricata makes up."""
    talk = Talk().ask(b"probe-stream", acked=False)
    frames = [frame[:12] + b"\x88\xa8\x00\x07" + frame[12:] for frame in talk.frames]
    types = [{"alert": {"packet": True}}, "stats"]
    outputs = [
        {"eve-log": {"enabled": True, "filename": "eve.json", "types": types}},
        {"pcap-log": {"enabled": True, "filename": "log.pcap"}},
    ]
    with running(capturing(sections={"outputs": outputs}), tmp_path) as rig:
        rig.send(frames)
        [alert] = rig.stop().alerts
    assert alert["pkt_src"] != "wire/pcap"
    assert alert["packet_info"]["linktype"] == 1
    [log] = tmp_path.glob("log.pcap*")
    assert [*PcapFile(log)] == frames


def test_capture_threads_join_their_cluster_before_any_reads_and_keep_to_their_cores(tmp_path):
    core, calls = max(os.sched_getaffinity(0)), tmp_path / "calls"
    setup = capturing(
        ours={"capture.threads": 2},
        launcher=["strace", "-D", "-o", str(calls), "-e", "trace=setsockopt,bind"],
        sections={
            "threading": {
                "set-cpu-affinity": True,
                "cpu-affinity": {"receive-cpu-set": {"cpu": [core]}},
            }
        },
    )
    with Lab() as lab, Sensor(setup, lab, tmp_path) as sensor:
        for name in "RX#01", "RX#02":
            assert os.sched_getaffinity(sensor.thread(name)) == {core}
    steps = re.findall(r"SO_ATTACH_FILTER|AF_PACKET|PACKET_FANOUT|SO_ATTACH_BPF", calls.read_text())
    assert (
        steps[-8:] == ["SO_ATTACH_FILTER", "AF_PACKET", "PACKET_FANOUT"] * 2 + ["SO_ATTACH_BPF"] * 2
    )
