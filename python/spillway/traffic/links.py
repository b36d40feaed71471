"""Gets from a captured packet of any common link type to IP, or to an Ethernet frame."""

from spillway.inputs.captures import Packet
from spillway.traffic.frames import ETHERNET
from spillway.traffic.layers import find_ip

_ETHERNET = 1

# By link type: the offset of the type field, if there is one, and the length of the header.
_LINKS: dict[int, tuple[int | None, int]] = {
    0: (None, 4),  # BSD loopback
    _ETHERNET: (12, 14),
    101: (None, 0),  # raw IP
    108: (None, 4),  # OpenBSD loopback
    113: (14, 16),  # Linux cooked
    228: (None, 0),  # IPv4
    229: (None, 0),  # IPv6
    276: (0, 20),  # Linux cooked, version 2
}

SUPPORTED = "Ethernet, Linux cooked, loopback or raw IP"


def ip_packet(packet: Packet) -> bytes | None:
    """Without link headers, VLAN tags or MPLS labels."""
    if packet.link_type not in _LINKS:
        return None
    frame, (field, length) = packet.data, _LINKS[packet.link_type]
    if field is None:
        return frame[length:]
    start = find_ip(frame, int.from_bytes(frame[field : field + 2]), length)
    return frame[start:] if start else None


def ethernet_frame(packet: Packet) -> bytes | None:
    if packet.link_type == _ETHERNET:
        return packet.data
    ip = ip_packet(packet)
    return ETHERNET[ip[0] >> 4] + ip if ip and ip[0] >> 4 in ETHERNET else None
