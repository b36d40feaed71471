"""The gate in front of each capture method and run mode, and on each kind of packet."""

from dataclasses import replace

import pytest
from evidence import alerts, assert_balanced, comparable, events_of, sids
from overload import live_setup, running
from probes import DATAGRAM, OTHER, PACKET, URI, download, strict_rules
from scapy.layers.inet import ICMP, IP, TCP, UDP, fragment
from scapy.layers.ipsec import ESP
from scapy.layers.l2 import ARP, GRE, Ether
from scapy.layers.sctp import SCTP, SCTPChunkData
from scapy.layers.vxlan import VXLAN
from wire import CLIENT, IPV6, SERVER, Talk, filler, interleave, tagged

from spillway.lab import Lab
from spillway.sensor import Setup

ETHERNET = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
OUTER = ETHERNET / IP(src=CLIENT, dst=SERVER)
STOCK = Setup(rules=strict_rules(), eve=["alert", "flow", "http", "files", "anomaly"])


def long_talk(**where):
    """An alert in its head, and a second one past 8 kB."""
    talk = download(Talk(80, **where), 10_000, path=b"/probe-uri")
    return download(talk, 100, b"probe-download").close()


def long_datagrams(**where):
    return Talk(udp=True, **where).ask(b"probe-datagram").answer(filler(9000, b"probe-datagram"))


def mixture():
    web = [long_talk(**where) for where in [{}, IPV6] * 8]
    datagrams = [long_datagrams(**where) for where in [{}, IPV6] * 8]
    web[0].frames = tagged(web[0].frames, 5)
    heads = {(talk.port, URI): 1 for talk in web} | {(t.port, DATAGRAM): 1 for t in datagrams}
    return interleave(*(talk.frames for talk in web + datagrams)), heads


@pytest.mark.parametrize(
    ("runmode", "workers"), [("single", 1), ("autofp", 1), ("autofp", 3)], ids=str
)
def test_a_file_in_each_run_mode(read, tmp_path, runmode, workers):
    frames, heads = mixture()
    stock = replace(STOCK, runmode=runmode, workers=workers)
    truth = read(stock, frames)
    assert len(truth.alerts) == 2 * len(heads)

    one_line = read(stock.with_plugin(), frames)
    assert "spillway: mode auto" in one_line.log
    assert comparable(one_line) == comparable(truth)
    assert one_line.stats["spillway.packets.deferred"] == 0
    assert one_line.stats["spillway.bytes.seen"] == sum(map(len, frames))

    assert alerts(read(stock.with_plugin("cutoff", cutoff="2kb"), frames)) == heads

    spool = {"spool.directory": tmp_path / "spool", "spool.reserve": "1mb"}
    spool["spool.directory"].mkdir()
    deferred = read(stock.with_plugin(**spool, **{"debug.defer": "all"}), frames)
    assert deferred.stats["spillway.packets.deferred"] == len(frames)
    assert comparable(deferred) == comparable(truth)

    tails = read(stock.with_plugin(cutoff="2kb", **spool, **{"debug.defer": "tails"}), frames)
    assert 0 < tails.stats["spillway.packets.deferred"] < len(frames)
    assert alerts(tails) == alerts(truth)


@pytest.mark.parametrize(
    ("capture", "runmode", "workers"),
    [
        ("af-packet", "single", 1),
        ("af-packet", "workers", 3),
        ("af-packet", "autofp", 3),
        ("pcap", "workers", 1),
        ("pcap", "autofp", 2),
    ],
    ids=str,
)
def test_an_interface_in_each_run_mode(tmp_path, capture, runmode, workers):
    frames, heads = mixture()
    setup = live_setup(capture=capture, runmode=runmode, workers=workers, ring_size=2000)
    # af-packet takes VLAN tags out of the frames, and the spool must keep them.
    small = {"spool.memory": "8mb", "debug.defer": "all"}
    with running(setup.with_plugin("cutoff", cutoff="2kb", **small), tmp_path) as rig:
        rig.send(frames, rate=2000)
        result = rig.stop()
    assert alerts(result) == heads
    assert {alert["in_iface"] for alert in result.alerts} == {Lab.interface}
    assert [alert["vlan"] for alert in result.alerts if "vlan" in alert] == [[5]]


@pytest.mark.parametrize(
    "carrier",
    [
        lambda data: ICMP(id=7) / data,
        lambda data: SCTP(sport=5000, dport=5001) / SCTPChunkData(data=data),
        lambda data: ESP(spi=7, data=data),
    ],
    ids=["icmp", "sctp", "esp"],
)
def test_other_protocols_have_a_head_too(read, carrier):
    frames = [bytes(OUTER / carrier(filler(1000, b"probe-other")))] * 10
    result = read(STOCK.with_plugin("cutoff", cutoff=2500), frames)
    assert [alert["alert"]["signature_id"] for alert in result.alerts] == [OTHER] * 3
    assert result.stats["spillway.packets.discarded"] == 7


@pytest.mark.parametrize(
    "wrap",
    [
        lambda frame: OUTER / GRE(proto=0x0800) / frame[14:],
        lambda frame: OUTER / UDP(sport=5000, dport=4789) / VXLAN(flags=8, vni=1) / frame,
    ],
    ids=["gre", "vxlan"],
)
def test_each_flow_in_a_tunnel_has_its_own_head(read, wrap):
    talks = [long_talk() for _ in range(3)]
    frames = [bytes(wrap(frame)) for talk in talks for frame in talk.frames]
    result = read(STOCK.with_plugin("cutoff", cutoff="2kb"), frames)
    for talk in talks:
        assert sids(result, talk) == [URI]
        [flow] = events_of(result, "flow", talk)
        assert flow["tcp"]["state"] == "closed"
        assert flow["spillway"]["packets"] > 0


def test_frames_that_the_gate_cannot_parse_reach_the_engine(read):
    whole = bytes(OUTER / TCP())
    arp = bytes(ETHERNET / ARP(hwsrc=ETHERNET.src, psrc=CLIENT, pdst=SERVER))
    frames = [arp, whole[:10], whole[:20], whole[:14] + b"\x75" + whole[15:]] * 5
    result = read(STOCK.with_plugin("cutoff", cutoff_packets=1), frames)
    assert result.stats["spillway.packets.unparsed"] == len(frames)
    assert result.alerts
    assert comparable(result) == comparable(read(STOCK, frames))


@pytest.mark.parametrize("tracker", ["exact", "bloom"])
def test_a_flood_of_syns_hides_no_new_head(read, tracker):
    frames, talks = [], []
    for wave in range(10):
        for port in range(1, 2001):
            frames.append(Talk(port, client=f"198.18.9.{wave + 1}", port=10_000).frames[0])
        talks.append(long_talk())
        frames += talks[-1].frames
    flows = {"flows.memory": "16kb", "flows.tracker": tracker}
    result = read(STOCK.with_plugin("cutoff", cutoff="2kb", **flows), frames)
    assert all(URI in sids(result, talk) for talk in talks)
    assert tracker == "bloom" or result.stats["spillway.flows.evicted"] > 10_000


@pytest.mark.parametrize("tracker", ["exact", "bloom"])
def test_a_reused_port_pair_is_a_new_flow(read, tracker):
    talks = [long_talk(port=30_000, isn=isn) for isn in (1000, 5_000_000, 70)]
    setup = STOCK.with_plugin("cutoff", cutoff="2kb", **{"flows.tracker": tracker})
    result = read(setup, [frame for talk in talks for frame in talk.frames], gap=0.002)
    assert sids(result, talks[0]) == [URI] * 3
    assert len(result.events("flow")) == 3


def test_the_counters_balance_in_stats_log(read):
    eve = {"enabled": True, "filename": "eve.json", "types": ["stats"]}
    text = {"enabled": True, "filename": "stats.log", "null-values": True}
    setup = replace(STOCK, sections={"outputs": [{"eve-log": eve}, {"stats": text}]})
    frames, _ = mixture()
    result = read(setup.with_plugin("cutoff", cutoff="2kb"), frames)
    lines = (result.folder / "stats.log").read_text().splitlines()
    rows = [line.split("|") for line in lines if line.startswith("spillway.")]
    counters = {name.strip(): int(value) for name, _, value in rows}
    assert_balanced(counters)
    assert counters["spillway.packets.seen"] == len(frames)
    assert counters["spillway.packets.discarded"] > 0


def test_a_segment_far_ahead_does_not_use_up_the_head(read):
    talk = Talk().ask(b"hello\n")
    talk.client.sequence += 1 << 30
    talk.ask(filler(5000), acked=False)
    talk.client.sequence -= (1 << 30) + 5000
    talk.ask(b"probe-packet")
    assert PACKET in sids(read(STOCK.with_plugin("cutoff", cutoff="2kb"), talk.frames), talk)


def test_a_held_flow_still_ends_in_a_pause_before_a_fragmented_datagram(read, tmp_path):
    datagram = IP(src=CLIENT, dst=SERVER) / UDP(sport=30_000, dport=9100) / filler(2000)
    frames = [bytes(ETHERNET / piece) for piece in fragment(datagram, 1200)]
    stock = replace(STOCK, settings={"flow-timeouts.udp.new": 5})
    spool = {"spool.directory": tmp_path, "spool.reserve": "1mb", "debug.defer": "all"}
    # Another flow fills the pause.
    frames = [*frames, *Talk(udp=True).ask(filler(20_000)).frames, *frames]
    for setup in stock, stock.with_plugin(**spool):
        flows = read(setup, frames, gap=1).events("flow")
        assert [flow["src_port"] for flow in flows].count(30_000) == 2
