"""Finds the IP headers in a frame, through the tunnels and ICMP errors that nest them."""

from typing import NamedTuple

from spillway.traffic.frames import TCP, UDP, Endpoint

ICMP, IPIP, IPV6, ROUTING, FRAGMENT, GRE, AH, ICMPV6, SCTP = 1, 4, 41, 43, 44, 47, 51, 58, 132

_IPV6_OPTIONS = (0, 60)
_IP_TYPES = (0x0800, 0x86DD)
_VLAN_TYPES = (0x8100, 0x88A8, 0x9100)
_MPLS, _PPPOE, _PPP, _BRIDGED, _ERSPAN = 0x8847, 0x8864, 0x880B, 0x6558, 0x88BE
_VXLAN, _GENEVE, _TEREDO, _GTP = 4789, 6081, 3544, 2152
_MAX_NESTING = 8


class Layer(NamedTuple):
    """An IP packet, as offsets into its frame."""

    version: int
    start: int
    addresses: slice  # source, then destination
    protocol: int
    transport: int | None  # None in a fragment other than the first
    end: int
    whole: bool  # neither a fragment nor cut short

    def address_pair(self, frame: bytes) -> tuple[bytes, bytes]:
        both = frame[self.addresses]
        return both[: len(both) // 2], both[len(both) // 2 :]

    def endpoints(self, frame: bytes) -> tuple[Endpoint, Endpoint]:
        source, destination = self.address_pair(frame)
        if self.transport is None or self.protocol not in (TCP, UDP, SCTP):
            return (source, 0), (destination, 0)
        return (source, _u16(frame, self.transport)), (destination, _u16(frame, self.transport + 2))

    def payload_size(self, frame: bytes) -> int:
        at = self.start if self.transport is None else self.transport
        if self.transport is not None and self.protocol in (TCP, UDP):
            at += 8 if self.protocol == UDP else (_u8(frame, at + 12) >> 4) * 4
        return max(0, self.end - at)


# Both read zeros past the end, so a short frame needs no check at every step.
def _u8(frame: bytes, at: int) -> int:
    return frame[at] if at < len(frame) else 0


def _u16(frame: bytes, at: int) -> int:
    return int.from_bytes(frame[at : at + 2])


def find_ip(frame: bytes, ethertype: int, at: int) -> int | None:
    """Where IP starts, given a link layer's type field and the offset of what it carries."""
    while ethertype in _VLAN_TYPES:
        ethertype, at = _u16(frame, at + 2), at + 4
    if ethertype == _MPLS:
        while at < len(frame) and not _u8(frame, at + 2) & 1:
            at += 4
        return at + 4
    if ethertype == _PPPOE:
        return _after_ppp(frame, at + 6)
    if ethertype == _PPP:
        return _after_ppp(frame, at)
    return at if ethertype in _IP_TYPES else None


def after_ethernet(frame: bytes, at: int = 0) -> int | None:
    return find_ip(frame, _u16(frame, at + 12), at + 14)


def ip_layers(frame: bytes, at: int | None) -> list[Layer]:
    """The IP packet at the offset and those inside it, outermost first."""
    layers: list[Layer] = []
    end = len(frame)
    while at is not None and len(layers) < _MAX_NESTING and (layer := _parse(frame, at, end)):
        layers.append(layer)
        at, end = _inner(frame, layer), layer.end
    return layers


def _parse(frame: bytes, at: int, limit: int) -> Layer | None:
    version = _u8(frame, at) >> 4
    if version == 4:
        addresses, protocol = slice(at + 12, at + 20), _u8(frame, at + 9)
        transport, end = at + (frame[at] & 15) * 4, at + _u16(frame, at + 2)
        offset, more = _u16(frame, at + 6) & 0x1FFF, _u8(frame, at + 6) & 0x20
    elif version == 6:
        addresses, protocol = slice(at + 8, at + 40), _u8(frame, at + 6)
        transport, end = at + 40, at + 40 + _u16(frame, at + 4)
        offset = more = 0
    else:
        return None
    if not addresses.stop <= transport <= min(end, limit):
        return None
    while not offset and transport + 8 <= min(end, limit):
        if protocol == AH:
            length = (frame[transport + 1] + 2) * 4
        elif version == 6 and protocol in _IPV6_OPTIONS:
            length = (frame[transport + 1] + 1) * 8
        elif version == 6 and protocol == FRAGMENT:
            length, offset, more = 8, _u16(frame, transport + 2) >> 3, frame[transport + 3] & 1
        else:
            break
        protocol, transport = frame[transport], transport + length
    whole = end <= limit and not offset and not more
    first = None if offset else transport
    return Layer(version, at, addresses, protocol, first, min(end, limit), whole)


def _inner(frame: bytes, layer: Layer) -> int | None:
    at, protocol = layer.transport, layer.protocol
    if at is None or protocol == TCP:
        return None
    if protocol == UDP:
        return _inside_udp(frame, at)
    if protocol == GRE:
        return _inside_gre(frame, at)
    if protocol == ICMP and _u8(frame, at) in (3, 4, 5, 11, 12):
        return at + 8
    if protocol == ICMPV6 and _u8(frame, at) in (1, 2, 3, 4):
        return at + 8
    return at if protocol in (IPIP, IPV6) else None


def _inside_udp(frame: bytes, udp: int) -> int | None:
    ports, at = (_u16(frame, udp), _u16(frame, udp + 2)), udp + 8
    if _VXLAN in ports:
        return after_ethernet(frame, at + 8)
    if _GENEVE in ports:
        return _carried(frame, _u16(frame, at + 2), at + 8 + (_u8(frame, at) & 63) * 4)
    if _TEREDO in ports:
        return at + 8 if _u16(frame, at) == 0 else at  # after an origin indication
    if _GTP in ports and _u8(frame, at + 1) == 0xFF:
        flags = frame[at]
        at += 12 if flags & 7 else 8
        while flags & 4 and _u8(frame, at - 1) and _u8(frame, at):  # extension headers
            at += frame[at] * 4
        return at
    return None


def _inside_gre(frame: bytes, at: int) -> int | None:
    # Checksum, key, sequence and acknowledgement are four optional bytes each.
    length = 4 + 4 * (_u16(frame, at) & 0xB080).bit_count()
    return _carried(frame, _u16(frame, at + 2), at + length)


def _carried(frame: bytes, ethertype: int, at: int) -> int | None:
    if ethertype in (_BRIDGED, _ERSPAN):
        return after_ethernet(frame, at + 8 if ethertype == _ERSPAN else at)
    return find_ip(frame, ethertype, at)


def _after_ppp(frame: bytes, at: int) -> int | None:
    if _u16(frame, at) == 0xFF03:
        at += 2
    if _u8(frame, at) == 0:  # the protocol field is not compressed
        at += 1
    return at + 1 if _u8(frame, at) in (0x21, 0x57) else None
