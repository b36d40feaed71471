"""Writes pcapng in the narrow form that libpcap reads: one section, one snap length."""

import struct
from collections.abc import Iterable
from typing import BinaryIO

from spillway.spool.block import Packet

_SECTION, _INTERFACE, _PACKET = 0x0A0D0D0A, 1, 6
_BYTE_ORDER = 0x1A2B3C4D
_IF_NAME = 2
_SNAP_LENGTH = 262144
_ETHERNET, _RAW_IP = 1, 101
_WORD = 0xFFFF_FFFF
_PACKET_FIELDS = struct.Struct("<5I")


def write(file: BinaryIO, links: Iterable[tuple[str, int]], packets: Iterable[Packet]) -> int:
    """`links` has each packet's interface and link type. Returns the number of packets."""
    file.write(_block(_SECTION, struct.pack("<IHHq", _BYTE_ORDER, 1, 0, -1)))
    # libpcap refuses a file that has no interface, even an empty one.
    links = sorted(links) or [("", _ETHERNET)]
    # It also takes a second raw IP interface for one of another type, so those are joined.
    raw = "+".join(interface for interface, link_type in links if link_type == _RAW_IP)
    written = {link: (raw, _RAW_IP) if link[1] == _RAW_IP else link for link in links}
    interfaces = list(dict.fromkeys(written.values()))
    numbers = {link: interfaces.index(written[link]) for link in links}
    for interface, link_type in interfaces:
        name = interface.encode()
        options = struct.pack("<HH", _IF_NAME, len(name)) + _padded(name) + bytes(4)
        fields = struct.pack("<HHI", link_type, 0, _SNAP_LENGTH)
        file.write(_block(_INTERFACE, fields + options if name else fields))
    count = 0
    for timestamp, _, interface, link_type, data in packets:
        high, low = timestamp >> 32 & _WORD, timestamp & _WORD  # microseconds are the default
        fields = _PACKET_FIELDS.pack(numbers[interface, link_type], high, low, len(data), len(data))
        file.write(_block(_PACKET, fields + _padded(data)))
        count += 1
    return count


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def _block(kind: int, body: bytes) -> bytes:
    length = (len(body) + 12).to_bytes(4, "little")
    return b"".join((kind.to_bytes(4, "little"), length, body, length))
