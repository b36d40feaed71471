"""Wraps frames as carriers and remote mirrors deliver them. A tunnel is all one outer flow."""

import struct
from ipaddress import ip_address

from wire import tagged

from spillway.traffic.frames import ETHERNET, UDP, word_sum

GRE, IPIP, SIX_IN_FOUR = 47, 4, 41
_ENDS = ip_address("198.18.9.1").packed + ip_address("198.18.9.2").packed
_ENDS_V6 = ip_address("2001:2::91").packed + ip_address("2001:2::92").packed


def with_checksum(header):
    """An IPv4 header whose other fields are final."""
    blank = header[:10] + b"\0\0" + header[12:]
    return header[:10] + (-word_sum(blank) % 0xFFFF).to_bytes(2) + header[12:]


def ip(protocol, payload):
    header = struct.pack("!HHHHBBH", 0x4500, 20 + len(payload), 0, 0, 64, protocol, 0) + _ENDS
    return ETHERNET[4] + with_checksum(header) + payload


def ip6(protocol, payload):
    header = struct.pack("!IHBB", 6 << 28, len(payload), protocol, 64) + _ENDS_V6
    return ETHERNET[6] + header + payload


def _udp(port, payload):
    return ip(UDP, struct.pack("!HHHH", 50_000, port, 8 + len(payload), 0) + payload)


def _gre(fields, payload):
    return ip(GRE, bytes.fromhex(fields) + payload)


def _is_v6(frame):
    return frame[14] >> 4 == 6


def vxlan(frame, port=4789):
    return _udp(port, bytes.fromhex("08000000 00000700") + frame)


def geneve(frame, port=6081):
    return _udp(port, bytes.fromhex("02006558 00000700 01020301 00000000") + frame)


def _pppoe(frame):
    protocol = 0x57 if _is_v6(frame) else 0x21
    return (
        frame[:12] + struct.pack("!5H", 0x8864, 0x1100, 1, len(frame) - 12, protocol) + frame[14:]
    )


WRAPPERS = {
    "plain": lambda frame: frame,
    "vlan": lambda frame: tagged([frame], 5)[0],
    "qinq": lambda frame: frame[:12] + bytes.fromhex("88a80006 81000005") + frame[12:],
    "mpls": lambda frame: frame[:12] + bytes.fromhex("8847 00100040 00200140") + frame[14:],
    "pppoe": _pppoe,
    "gre": lambda frame: _gre("2000", frame[12:14] + b"\0\0\0\7" + frame[14:]),
    "gre-bridge": lambda frame: _gre("00006558", frame),
    "erspan1": lambda frame: _gre("000088be", frame),
    "erspan2": lambda frame: _gre("100088be 00000001 10000001 00000000", frame),
    "erspan2-vlan": lambda frame: _gre("100088be 00000001 10090001 00000000", frame),
    "erspan3": lambda frame: _gre("100022eb 00000001 20000001 00000000 00000000", frame),
    "vxlan": vxlan,
    "geneve": geneve,
    "ip-in-ip": lambda frame: ip(SIX_IN_FOUR if _is_v6(frame) else IPIP, frame[14:]),
    "ip-in-ipv6": lambda frame: ip6(SIX_IN_FOUR if _is_v6(frame) else IPIP, frame[14:]),
    "vxlan-in-erspan": lambda frame: _gre("000088be", vxlan(frame)),
}


def teredo(frame):
    return _udp(3544, frame[14:])


def mirrored(frames, tunnel):
    return [*map(WRAPPERS[tunnel], frames)]
