"""Builds the frames of well-behaved TCP and UDP flows.

A packet library takes hundreds of microseconds a frame, and a benchmark needs millions of them.
Here a frame costs one struct.pack: IP headers and payload sums are cached.
"""

import struct
from collections.abc import Iterable, Iterator
from functools import lru_cache

from spillway.addresses import MAC_ADDRESSES

TCP, UDP = 6, 17
MSS = 1440
ETHERNET = {4: MAC_ADDRESSES + b"\x08\x00", 6: MAC_ADDRESSES + b"\x86\xdd"}

Frames = Iterator[bytes]
Endpoint = tuple[bytes, int]  # packed address, port

_FIN, _SYN, _PSH, _ACK = 0x01, 0x02, 0x08, 0x10
_WINDOW = 64800
_MSS_OPTION = struct.pack("!BBH", 2, 4, MSS)
_TCP_HEADER = struct.Struct("!HHIIHHHxx")
_UDP_HEADER = struct.Struct("!HHHH")


def word_sum(data: bytes | bytearray) -> int:
    """The ones' complement sum of 16-bit words, which is the number modulo 0xFFFF."""
    return (int.from_bytes(data) << 8 * (len(data) & 1)) % 0xFFFF


# Most payloads are the same few objects from a pool, and bytes remember their hash.
_payload_sum = lru_cache(maxsize=8192)(word_sum)


class Peer:
    """One end of a flow, and the frames that it sends."""

    def __init__(self, protocol: int, local: Endpoint, remote: Endpoint, sequence: int) -> None:
        self.sequence = sequence
        self._protocol = protocol
        self._addresses = local[0] + remote[0]
        self._ports = local[1], remote[1]
        self._sum = word_sum(self._addresses) + protocol + sum(self._ports)
        self._headers: dict[int, bytes] = {}

    def segment(self, flags: int, ack: int, payload: bytes = b"", options: bytes = b"") -> bytes:
        body = options + payload if options else payload
        length = 20 + len(body)
        control = (20 + len(options)) << 10 | flags
        total = self._sum + length + self.sequence + ack + control + _WINDOW + _payload_sum(body)
        tcp = _TCP_HEADER.pack(*self._ports, self.sequence, ack, control, _WINDOW, -total % 0xFFFF)
        consumed = 1 if flags & (_SYN | _FIN) else len(payload)
        self.sequence = (self.sequence + consumed) & 0xFFFFFFFF
        return (self._headers.get(length) or self._header(length)) + tcp + body

    def datagram(self, payload: bytes) -> bytes:
        length = 8 + len(payload)
        checksum = -(self._sum + 2 * length + _payload_sum(payload)) % 0xFFFF or 0xFFFF
        udp = _UDP_HEADER.pack(*self._ports, length, checksum)
        return (self._headers.get(length) or self._header(length)) + udp + payload

    def _header(self, length: int) -> bytes:
        if len(self._addresses) == 8:
            fields = struct.pack("!HHHHBB", 0x4500, 20 + length, 0, 0x4000, 64, self._protocol)
            checksum = -word_sum(fields + self._addresses) % 0xFFFF
            header = ETHERNET[4] + fields + checksum.to_bytes(2)
        else:
            header = ETHERNET[6] + struct.pack("!IHBB", 6 << 28, length, self._protocol, 64)
        self._headers[length] = header = header + self._addresses
        return header


class Flow:
    """Two peers on a lossless path. `depth` counts their payload bytes so far."""

    def __init__(self, protocol: int, client: Endpoint, server: Endpoint, sequence: int) -> None:
        self.protocol = protocol
        self.endpoints = client, server
        self.client = Peer(protocol, client, server, sequence)
        self.server = Peer(protocol, server, client, sequence ^ 0x5A5A5A5A)
        self.depth = 0

    def open(self) -> Frames:
        if self.protocol == TCP:
            yield self.client.segment(_SYN, 0, options=_MSS_OPTION)
            yield self.server.segment(_SYN | _ACK, self.client.sequence, options=_MSS_OPTION)
            yield self.client.segment(_ACK, self.server.sequence)

    def send(self, sender: Peer, payloads: Iterable[bytes]) -> Frames:
        """A packet for each payload. TCP acknowledges every second one; a reply does the rest."""
        receiver = self.server if sender is self.client else self.client
        for count, payload in enumerate(payloads):
            self.depth += len(payload)
            if self.protocol == UDP:
                yield sender.datagram(payload)
                continue
            flags = _ACK if len(payload) == MSS else _ACK | _PSH
            yield sender.segment(flags, receiver.sequence, payload)
            if count & 1:
                yield receiver.segment(_ACK, sender.sequence)

    def close(self) -> Frames:
        if self.protocol == TCP:
            yield self.client.segment(_FIN | _ACK, self.server.sequence)
            yield self.server.segment(_FIN | _ACK, self.client.sequence)
            yield self.client.segment(_ACK, self.server.sequence)
