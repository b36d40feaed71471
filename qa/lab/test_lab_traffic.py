"""Generated traffic, judged by Suricata and Scapy."""

import re
from collections import Counter
from ipaddress import ip_address
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scapy.layers.inet import TCP, UDP
from scapy.layers.l2 import Ether
from scapy.utils import checksum

from spillway import rules
from spillway.lab.sender import misfits
from spillway.measure import alert_key
from spillway.measure.truth import locate
from spillway.sensor import Setup, run_offline
from spillway.traffic import Workload, generate
from spillway.traffic.frames import word_sum
from spillway.traffic.pcap import PcapFile


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("traffic") / "trace.pcap"
    trace = generate(path, 40_000, Workload(largest=4_000_000, marked=0.3))
    trace.finish()
    yield trace
    path.unlink()


@pytest.fixture(scope="module")
def inspected(trace):
    setup = Setup(rules=[rules.MARKERS, *rules.event_rules()], eve=["alert", "anomaly", "flow"])
    return run_offline(setup, trace.path, trace.path.parent)


def test_each_marker_alerts_once_and_nothing_else_does(trace, inspected):
    keys = map(alert_key, inspected.alerts)
    assert Counter((key.sid, key.first, key.second) for key in keys) == Counter(list(trace.markers))
    assert inspected.events("anomaly") == []


def test_every_built_in_rule_fires(inspected):
    fired = {alert["alert"]["signature_id"] for alert in inspected.alerts}
    assert len(fired) == rules.MARKERS.read_text().count("\nalert ")


def test_flows_are_recognised_and_closed(inspected):
    flows = inspected.events("flow")
    assert {flow["app_proto"] for flow in flows} == {"http", "tls", "dns", "failed"}
    assert {ip_address(flow["src_ip"]).version for flow in flows} == {4, 6}
    assert {flow["tcp"]["state"] for flow in flows if flow["proto"] == "TCP"} == {"closed"}
    assert inspected.stats["app_layer.tx.http"] > inspected.stats["app_layer.flow.http"]


def test_most_flows_are_small_and_most_bytes_in_large_ones(inspected):
    flows = [event["flow"] for event in inspected.events("flow")]
    sizes = sorted(flow["bytes_toserver"] + flow["bytes_toclient"] for flow in flows)
    assert sizes[len(sizes) // 2] < 5000
    assert sum(sizes[-len(sizes) // 20 :]) > 0.6 * sum(sizes)


def test_markers_are_at_their_recorded_depths(trace):
    streams = {}
    for packet in map(Ether, islice(PcapFile(trace.path), 1500)):
        ip, transport = packet.payload, packet.payload.payload
        ends = (ip_address(ip.src).packed, ip.sport), (ip_address(ip.dst).packed, ip.dport)
        assert isinstance(transport, TCP | UDP)
        streams.setdefault(tuple(sorted(ends)), bytearray()).extend(bytes(transport.payload))
    leads = [
        streams[first, second][:depth]
        for (_, first, second), depth in trace.markers.items()
        if len(streams.get((first, second), b"")) >= depth
    ]
    assert len(leads) > 30
    for lead in leads:
        assert re.search(rb"spillway-marker(/first|/later|-(tcp|udp)-\d)?\Z", lead)


def test_other_alerts_get_the_depth_of_their_packet(trace, inspected):
    udp = [alert for alert in inspected.alerts if "UDP marker" in alert["alert"]["signature"]]
    pcap = PcapFile(trace.path)
    by_marker, by_packet = locate(udp, pcap, trace.markers), locate(udp, pcap, {})
    assert max(alert.depth for alert in by_packet) > 100_000
    for exact, rough in zip(by_marker, by_packet, strict=True):
        assert 0 < exact.depth - rough.depth <= 1440


def test_the_mix_is_flat_and_stays_in_the_lab(trace):
    pcap = PcapFile(trace.path, 40_000)
    means = pcap.lengths[10_000:].reshape(3, -1).mean(axis=1)
    assert means.max() < 1.1 * means.min()
    assert len(misfits(pcap)) == 0


def test_a_file_depends_only_on_its_workload(tmp_path):
    whole = generate(tmp_path / "whole", 3000)
    grown = generate(tmp_path / "grown", 700)
    grown.grow(3000)
    other = generate(tmp_path / "other", 3000, Workload(seed=2))
    assert whole.path.read_bytes() == grown.path.read_bytes() != other.path.read_bytes()


def test_costly_flows_make_the_expression_backtrack(tmp_path):
    trace = generate(tmp_path / "costly.pcap", 400, Workload(costly=1, captured=0))

    def cpu_seconds(limit):
        setup = Setup(rules=[rules.COSTLY], settings={"pcre.match-limit": limit})
        return run_offline(setup, trace.path, tmp_path).cpu[-1][1]

    assert cpu_seconds(100_000_000) > 2 * cpu_seconds(3500)


@given(st.binary(max_size=200))
def test_word_sum_agrees_with_scapy(data):
    assert (word_sum(data) + checksum(data)) % 0xFFFF == 0
