"""Real captures, moved into the lab's address ranges."""

from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scapy.layers.inet import ICMP, IP, TCP, UDP, fragment
from scapy.layers.inet6 import ICMPv6DestUnreach, IPv6, IPv6ExtHdrHopByHop, IPv6ExtHdrRouting
from scapy.layers.l2 import ARP, GRE, CookedLinux, Dot1Q, Ether
from scapy.layers.vxlan import VXLAN
from scapy.utils import wrpcap, wrpcapng

from spillway.addresses import EXTERNAL, HOME
from spillway.errors import SpillwayError
from spillway.traffic import Workload, generate
from spillway.traffic.pcap import PcapFile
from spillway.traffic.rewrite import rewrite

BEFORE = {"src": "10.0.0.1", "dst": "192.0.2.7"}, {"src": "fd00::1", "dst": "2001:db8::7"}
AFTER = {"src": "198.18.0.1", "dst": "198.18.0.7"}, {"src": "2001:2::1", "dst": "2001:2::7"}
# Given outright, or Scapy would ask the network for them.
ETHERNET = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
DATA = TCP() / b"odd"

SHAPES = {
    "tcp": lambda v4, v6: IP(**v4) / DATA,
    "udp": lambda v4, v6: IPv6(**v6) / IPv6ExtHdrHopByHop() / UDP(sport=1, dport=2) / b"data",
    "udp without checksum": lambda v4, v6: IP(**v4) / UDP(chksum=0),
    "6in4": lambda v4, v6: IP(**v4) / IPv6(**v6) / DATA,
    "gre": lambda v4, v6: IP(**v4) / GRE(chksum_present=1, key_present=1) / IP(**v4) / DATA,
    "vxlan": lambda v4, v6: IP(**v4) / UDP() / VXLAN(flags=8) / ETHERNET / IPv6(**v6) / DATA,
    "icmp error": lambda v4, v6: IP(**v4) / ICMP(type=3) / bytes(IP(**v4) / UDP() / b"data")[:28],
    "icmpv6 error": lambda v4, v6: IPv6(**v6) / ICMPv6DestUnreach() / IPv6(**v6) / DATA,
    "first fragment": lambda v4, v6: fragment(IP(**v4) / UDP() / (b"x" * 99), 48)[0],
    "last fragment": lambda v4, v6: fragment(IP(**v4) / UDP() / (b"x" * 99), 48)[-1],
}


def translate(address):
    return HOME.address(ip_address(address).version, address[-1])


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_rewriting_equals_building_with_the_new_addresses(shape):
    assert rewrite(bytes(shape(*BEFORE)), translate)[14:] == bytes(shape(*AFTER))


def test_an_offloaded_checksum_is_repaired():
    frame = rewrite(bytes(IP(**BEFORE[0]) / TCP(chksum=1)), translate)
    assert frame[14:] == bytes(IP(**AFTER[0]) / TCP())


def test_what_cannot_be_replayed_is_left_out():
    assert rewrite(bytes(IP(**BEFORE[0]) / bytes(9000)), translate) is None
    assert rewrite(bytes(IPv6(**BEFORE[1]) / IPv6ExtHdrRouting()), translate) is None
    assert rewrite(b"\x45\x00", translate) is None


@given(st.sampled_from([bytes(shape(*BEFORE)) for shape in SHAPES.values()]), st.data())
def test_a_damaged_packet_is_rewritten_or_left_out(original, data):
    packet = bytearray(original[: data.draw(st.integers(1, len(original)))])
    packet[data.draw(st.integers(0, len(packet) - 1))] = data.draw(st.integers(0, 255))
    if frame := rewrite(bytes(packet), translate):
        assert frame[26:28] == HOME.v4[0].packed[:2] or frame[22:30] == HOME.v6[0].packed[:8]


def test_each_copy_gets_fresh_addresses_on_the_right_sides(tmp_path):
    folder = tmp_path / "captures"
    folder.mkdir()
    ip = IP(src="10.0.0.1", dst="192.88.99.1")
    arp = ARP(hwsrc=ETHERNET.src, psrc="10.0.0.1", pdst="10.0.0.2")
    wrpcap(str(folder / "vlan.pcap"), [ETHERNET / Dot1Q() / ip / TCP(dport=1), ETHERNET / arp])
    wrpcap(str(folder / "cooked.pcap"), [CookedLinux() / ip / TCP(dport=2)])
    wrpcapng(str(folder / "new.pcapng"), [ETHERNET / ip / TCP(dport=3)])

    trace = generate(tmp_path / "mixed.pcap", 30, Workload(captures=folder, captured=1))
    packets = [Ether(frame)[IP] for frame in PcapFile(trace.path)]
    assert {packet.dport for packet in packets} == {1, 2, 3}
    assert len({packet.src for packet in packets}) == 30
    assert all(ip_address(packet.src) in HOME.v4 for packet in packets)
    assert all(ip_address(packet.dst) in EXTERNAL.v4 for packet in packets)


def test_unusable_captures_are_named(tmp_path):
    with pytest.raises(SpillwayError, match="no IP packet"):
        generate(tmp_path / "out", 1, Workload(captures=tmp_path))
    (tmp_path / "notes.pcap").write_text("not a capture")
    with pytest.raises(SpillwayError, match=r"notes\.pcap"):
        generate(tmp_path / "out", 1, Workload(captures=tmp_path))
