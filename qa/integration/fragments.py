"""Cuts IP packets into fragments, and gives them options and extension headers."""

import struct
from itertools import count

from tunnels import with_checksum

_identifiers = count(1)


def _before_transport(frame, kind, header):
    """For IPv6. `header` lacks its first byte."""
    length = (len(frame) - 54 + 1 + len(header)).to_bytes(2)
    return frame[:18] + length + bytes([kind]) + frame[21:54] + frame[20:21] + header + frame[54:]


def extended(frame):
    if frame[14] >> 4 == 6:
        padding = bytes.fromhex("00 0104 00000000")
        return _before_transport(_before_transport(frame, 60, padding), 0, padding)
    header = b"\x46\0" + (len(frame) - 10).to_bytes(2) + frame[18:34] + b"\1\1\1\0"
    return frame[:14] + with_checksum(header) + frame[34:]


def split(frame, size=160):
    """The fragments of an untagged frame, or the frame if it is small enough."""
    v6 = frame[14] >> 4 == 6
    start, identifier = 54 if v6 else 34, next(_identifiers) & 0xFFFF
    if len(frame) - start <= size:
        return [frame]
    pieces = []
    for offset in range(0, len(frame) - start, size):
        data = frame[start + offset : start + offset + size]
        more = start + offset + size < len(frame)
        if v6:
            header = struct.pack("!xHI", offset | more, identifier)
            pieces.append(_before_transport(frame[:54] + data, 44, header))
        else:
            fields = struct.pack("!HHH", 20 + len(data), identifier, more << 13 | offset // 8)
            pieces.append(frame[:14] + with_checksum(frame[14:16] + fields + frame[22:34]) + data)
    return pieces


def fragmented(frames, size=160):
    return [piece for frame in frames for piece in split(frame, size)]
