"""Moves real packets into the lab's address ranges.

Every IP header is rewritten, nested ones too. Addresses inside application data stay as they are.
"""

from collections.abc import Callable

from spillway.addresses import MTU
from spillway.traffic.frames import ETHERNET, TCP, UDP, word_sum
from spillway.traffic.layers import GRE, ICMP, ICMPV6, ROUTING, Layer, ip_layers

_CHECKSUM_OFFSET = {TCP: 16, UDP: 6, ICMP: 2, ICMPV6: 2, GRE: 4}
_SUMS_ADDRESSES = (TCP, UDP, ICMPV6)


def rewrite(packet: bytes, translate: Callable[[bytes], bytes]) -> bytes | None:
    """A lab frame for the IP packet, or None if it is malformed, too long or source-routed."""
    layers = ip_layers(packet, 0)
    if not layers or layers[0].end > MTU or any(layer.protocol == ROUTING for layer in layers):
        return None
    new = bytearray(packet[: layers[0].end])
    for layer in reversed(layers):  # outer checksums cover inner headers
        new[layer.addresses] = b"".join(map(translate, layer.address_pair(packet)))
        if layer.version == 4:
            header = slice(layer.start, layer.start + (packet[layer.start] & 15) * 4)
            _adjust(new, layer.start + 10, word_sum(new[header]))
        _fix_transport(packet, new, layer)
    return ETHERNET[layers[0].version] + new


def _fix_transport(old: bytes, new: bytearray, layer: Layer) -> None:
    start, protocol = layer.transport, layer.protocol
    if start is None or protocol not in _CHECKSUM_OFFSET:
        return
    field = start + _CHECKSUM_OFFSET[protocol]
    if field + 2 > layer.end:
        return
    if protocol == UDP and old[field : field + 2] == b"\0\0":
        return
    if protocol == GRE and not old[start] & 0x80:
        return

    def total(packet: bytes | bytearray) -> int:
        pseudo_header = word_sum(packet[layer.addresses]) + protocol + layer.end - start
        return word_sum(packet[start : layer.end]) + pseudo_header * (protocol in _SUMS_ADDRESSES)

    # Whole packets are summed afresh, which repairs captures taken with checksum offload.
    _adjust(new, field, total(new) if layer.whole else total(new) - total(old))
    if protocol == UDP and new[field : field + 2] == b"\0\0":
        new[field : field + 2] = b"\xff\xff"


def _adjust(packet: bytearray, field: int, excess: int) -> None:
    checksum = int.from_bytes(packet[field : field + 2])
    packet[field : field + 2] = ((checksum - excess) % 0xFFFF).to_bytes(2)
