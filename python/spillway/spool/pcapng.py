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
_PACKET_HEAD = struct.Struct("<7I")
_PACKET_FRAMING = _PACKET_HEAD.size + 4
_PACKET_TAILS = [struct.Struct(f"<{-size % 4}xI") for size in range(4)]  # by the frame's size


def write(file: BinaryIO, links: Iterable[tuple[str, int]], packets: Iterable[Packet]) -> int:
    """`links` are the interfaces and link types known beforehand. Returns the number of packets."""
    file.write(_block(_SECTION, struct.pack("<IHHq", _BYTE_ORDER, 1, 0, -1)))
    links = sorted(links)
    # libpcap takes a second raw IP interface for one of another type, so those are joined.
    raw = "+".join(interface for interface, link_type in links if link_type == _RAW_IP)
    numbers: dict[tuple[str, int], int] = {}
    described: dict[object, int] = {}

    def describe(interface: str, link_type: int) -> int:
        identity = link_type if link_type == _RAW_IP else (interface, link_type)
        if identity not in described:
            described[identity] = len(described)
            file.write(_interface(raw if raw and link_type == _RAW_IP else interface, link_type))
        return numbers.setdefault((interface, link_type), described[identity])

    for link in links:
        describe(*link)
    count = 0
    for packet in packets:
        timestamp, _, interface, link_type, data = packet[:5]
        if (number := numbers.get((interface, link_type))) is None:
            number = describe(interface, link_type)
        high, low = timestamp >> 32 & _WORD, timestamp & _WORD  # microseconds are the default
        # Without `_block`, since this runs for every packet that a helper inspects.
        size = len(data)
        length = _PACKET_FRAMING + (size + 3 & ~3)
        head = _PACKET_HEAD.pack(_PACKET, length, number, high, low, size, size)
        file.write(head + data + _PACKET_TAILS[size & 3].pack(length))
        count += 1
    if not described:  # libpcap refuses a file that has no interface, even an empty one
        describe("", _ETHERNET)
    return count


def _interface(interface: str, link_type: int) -> bytes:
    name = interface.encode()
    options = struct.pack("<HH", _IF_NAME, len(name)) + _padded(name) + bytes(4)
    fields = struct.pack("<HHI", link_type, 0, _SNAP_LENGTH)
    return _block(_INTERFACE, fields + options if name else fields)


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def _block(kind: int, body: bytes) -> bytes:
    length = (len(body) + 12).to_bytes(4, "little")
    return b"".join((kind.to_bytes(4, "little"), length, body, length))
