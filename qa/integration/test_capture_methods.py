"""AF_XDP and DPDK stamp a packet as it leaves the ring, and af-packet can bypass in the kernel."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from evidence import assert_accounted, sids
from overload import QUOTA, ballast, behind, running
from probes import DATAGRAM
from sanitizers import PLUGIN
from wire import Talk, filler

from spillway.lab import Lab

RING = 2048  # AF_XDP has no other size
RATE = 2000  # so the ring outlasts a stall of a second
FLOWS = 10
FILTERS = Path(os.environ["SURICATA"]).parents[1] / "libexec/suricata/ebpf"


def overload(rig):
    """Returns once more than a ringful waits, which is what Suricata alone would have lost."""
    rig.sensor.throttle(QUOTA / 2)
    status = rig.send(ballast(0.9, FLOWS), RATE)
    assert status["packets.backlog"] > RING


def assert_complete(result):
    assert [alert["alert"]["signature_id"] for alert in result.alerts] == [DATAGRAM] * FLOWS


@pytest.mark.parametrize(
    ("method", "interface", "link"),
    [
        ("af-xdp", {}, "up"),
        ("af-xdp", {}, "down"),
        ("af-xdp", {"enable-busy-poll": False}, "up"),
        ("dpdk", {}, "down"),
    ],
    ids=str,
)
def test_an_overload_is_deferred_and_drains_with_no_traffic(tmp_path, method, interface, link):
    with running(behind(method, ring_size=RING, interface=interface), tmp_path) as rig:
        overload(rig)
        rig.lab.sensor.run(f"ip link set {Lab.interface} {link}")
        silent = time.time()
        rig.drain()
        assert rig.until(lambda status: status["watermark"] >= int(silent))["problems"] == []
        assert_complete(rig.stop())


def test_where_reads_cannot_be_seen_it_says_so_and_goes_by_the_waits(tmp_path):
    name = b"rte_eth_add_rx_callback\0"
    (plugin := tmp_path / "a.so").write_bytes(PLUGIN.read_bytes().replace(name, name.upper()))
    setup = behind("dpdk", ring_size=RING, sections={"plugins": [str(plugin)]})
    with running(setup, tmp_path) as rig:
        overload(rig)
        [problem] = rig.status()["problems"]
        rig.sensor.throttle(None)
        result = rig.sensor.stop()
    assert "its load is estimated" in problem
    assert result.log.count(problem) == 1
    assert_accounted(result)
    assert_complete(result)


def keeping_its_limits(folder):
    """Suricata loads no eBPF unless it can lift its limit on locked memory, and a container's root
    cannot. Since Linux 5.11 that limit does not apply to eBPF, so the call is left out.
    """
    stub = folder / "stub.so"
    code = "int setrlimit(int resource, const void *limit) { return 0; }"
    subprocess.run(["cc", "-shared", "-xc", "-o", stub, "-"], input=code, text=True, check=True)
    return ["env", f"LD_PRELOAD={stub}"]


@pytest.mark.parametrize(
    "interface",
    [
        {"ebpf-filter-file": str(FILTERS / "bypass_filter.bpf")},
        {"xdp-filter-file": str(FILTERS / "xdp_filter.bpf"), "xdp-mode": "soft"},
    ],
    ids=["ebpf", "xdp"],
)
def test_a_deferred_packet_bypasses_its_flow_in_the_kernel(tmp_path, interface):
    (rules := tmp_path / "bypass.rules").write_text(
        'alert tcp-pkt any any -> any any (content:"elephant"; bypass; sid:1;)\n'
        'alert udp any any -> any any (content:"last"; sid:2;)\n'
    )
    elephant, last = Talk(), Talk(udp=True).ask(b"last")
    setup = behind(
        "af-packet",
        rules=[rules],
        launcher=keeping_its_limits(tmp_path),
        interface={**interface, "bypass": True},
        ours={"debug.defer": "all"},
    )
    with running(setup, tmp_path) as rig:
        rig.send(head := elephant.ask(b"elephant", acked=False).take())
        rig.drain()
        rig.offer(elephant.answer(filler(100_000)).take() + last.frames)
        rig.until(lambda _: '"signature_id":2' in (tmp_path / "eve.json").read_text())
        result = rig.sensor.stop()
    assert sids(result, elephant) == [1]
    assert result.stats["spillway.packets.deferred"] == result.stats["spillway.packets.seen"]
    assert result.stats["spillway.packets.seen"] == len(head) + 1
