"""Hand-built, valid conversations between lab addresses, and files that hold them."""

import struct
from collections import defaultdict
from ipaddress import ip_address
from itertools import count, zip_longest

from spillway.traffic.frames import MSS, TCP, UDP, Flow
from spillway.traffic.pcap import FILE_HEADER, RECORD_HEADER

FIN, SYN, RST, PSH, ACK = 0x01, 0x02, 0x04, 0x08, 0x10
CLIENT, SERVER = "198.18.0.10", "198.19.0.10"
IPV6 = {"client": "2001:2::10", "server": "2001:2:0:1::10"}
EPOCH = 1_700_000_000

_ports = count()


class Talk:
    """One flow. Its client port is its own, and so names it in EVE. Methods chain."""

    def __init__(
        self, service=9100, *, udp=False, client=CLIENT, server=SERVER, port=None, isn=1000, mss=MSS
    ):
        self.port = port or 20_000 + next(_ports) % 40_000
        self.mss = mss
        ends = (ip_address(client).packed, self.port), (ip_address(server).packed, service)
        self.flow = Flow(UDP if udp else TCP, *ends, isn)
        self.client, self.server = self.flow.client, self.flow.server
        self.frames = list(self.flow.open())

    def ask(self, data, **how):
        return self._send(self.client, data, **how)

    def answer(self, data, **how):
        return self._send(self.server, data, **how)

    def segment(self, sender, flags, data=b""):
        receiver = self.server if sender is self.client else self.client
        self.frames.append(sender.segment(flags, receiver.sequence, data))
        if flags & FIN:
            sender.sequence = (sender.sequence + len(data)) % 2**32
        return self

    def close(self):
        self.frames += self.flow.close()
        return self

    def take(self):
        """The frames since the last call."""
        frames, self.frames = self.frames, []
        return frames

    def _send(self, sender, data, acked=True):
        receiver = self.server if sender is self.client else self.client
        for start in range(0, len(data), self.mss):
            piece = data[start : start + self.mss]
            if self.flow.protocol == UDP:
                self.frames.append(sender.datagram(piece))
                continue
            self.segment(sender, ACK | PSH, piece)
            if acked:
                self.segment(receiver, ACK)
        return self


def filler(size, marker=b""):
    """Bytes that are no known protocol, and end in the marker."""
    return marker.rjust(size, b".")


def tagged(frames, vlan):
    return [frame[:12] + b"\x81\x00" + vlan.to_bytes(2) + frame[12:] for frame in frames]


def from_client(frames):
    """The client is the sender of the first."""
    addresses = slice(22, 38) if frames[0][14] >> 4 == 6 else slice(26, 30)
    return [frame for frame in frames if frame[addresses] == frames[0][addresses]]


def interleave(*sequences):
    return [frame for turn in zip_longest(*sequences) for frame in turn if frame]


def spread(*sequences):
    """Merges them so that each lasts from the start of the result to its end."""
    placed = [(i / len(each), frame) for each in sequences for i, frame in enumerate(each)]
    return [frame for _, frame in sorted(placed, key=lambda pair: pair[0])]


def by_flow(packets):
    """By the client's port, as bytes."""
    flows = defaultdict(list)
    for frame in packets:
        at = 54 if frame[12:14] == b"\x86\xdd" else 34
        flows[max(frame[at : at + 2], frame[at + 2 : at + 4])].append(frame)
    return flows


def write_pcap(path, frames, gap=0.0001, link_type=1):
    """`gap` is the time between two frames, or a function from a frame's index to its time."""
    with path.open("wb") as file:
        file.write(FILE_HEADER[:16] + struct.pack("<II", 1 << 18, link_type))
        for index, frame in enumerate(frames):
            seconds, micros = divmod(
                round((gap(index) if callable(gap) else index * gap) * 1e6), 1_000_000
            )
            file.write(RECORD_HEADER.pack(EPOCH + seconds, micros, len(frame), len(frame)) + frame)
    return path
