"""Wraps frames as a remote mirror delivers them: all in one outer flow."""

from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import GRE, Ether

_OUTER = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02") / IP(
    src="198.18.9.1", dst="198.18.9.2"
)
_HEADERS = {
    "vxlan": UDP(sport=50_000, dport=4789) / b"\x08\0\0\0\0\0\x07\0",
    "erspan1": GRE(proto=0x88BE),
    "erspan2": GRE(proto=0x88BE, seqnum_present=1) / b"\x10\0\0\x01\0\0\0\0",
}


def mirrored(frames, tunnel):
    outer = _OUTER / _HEADERS[tunnel]
    return [bytes(outer / frame) for frame in frames]
