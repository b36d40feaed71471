"""Names a flow as the store does, from an EVE event."""

import struct
import zlib
from ipaddress import ip_address
from typing import Any, NamedTuple, Self

_PROTOCOLS = {"ICMP": 1, "TCP": 6, "UDP": 17, "GRE": 47, "ESP": 50, "IPV6-ICMP": 58, "SCTP": 132}
_OTHER = 255  # reserved, so the store has no flow under it
_WITH_PORTS = 6, 17, 132


class Flow(NamedTuple):
    ends: tuple[tuple[bytes, int], ...]  # address and port, the lesser first
    protocol: int

    @classmethod
    def of_event(cls, event: dict[str, Any]) -> Self:
        """Raises ValueError, LookupError or TypeError if it names none."""
        name = str(event["proto"]).upper()
        protocol = int(name) if name.isdecimal() else _PROTOCOLS.get(name, _OTHER)
        ends = [
            (
                ip_address(str(event[f"{end}_ip"])).packed,
                int(event[f"{end}_port"]) if protocol in _WITH_PORTS else 0,
            )
            for end in ("src", "dest")
        ]
        if not all(0 <= port <= 0xFFFF for _, port in ends) or not 0 <= protocol <= 0xFF:
            raise ValueError("a port or the protocol is out of range")
        return cls(tuple(sorted(ends)), protocol)

    @property
    def key(self) -> int:
        (low, first), (high, second) = self.ends
        return zlib.crc32(struct.pack("<16s16sHHI", low, high, first, second, self.protocol))

    def may_own(self, frame: bytes) -> bool:
        """Flows can share a key. This tells them apart under any link layer or tunnel."""
        return all(address in frame for address, _ in self.ends)

    def is_named_in(self, frame: bytes) -> bool:
        """Whether it has the addresses and any ports, as a tunnel's or an ICMP error's does."""
        ports = [port for _, port in self.ends]
        pairs = [struct.pack("!HH", *ports), struct.pack("!HH", *reversed(ports))]
        return self.may_own(frame) and (ports == [0, 0] or any(pair in frame for pair in pairs))
