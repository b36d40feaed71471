"""Matches packets against a BPF expression, through libpcap."""

import ctypes
from ctypes.util import find_library
from functools import cache

from spillway.errors import SpillwayError
from spillway.spool.block import Packet
from spillway.text import printable

_LONGEST = 32768  # libpcap's time grows with the square
_ETHERNET, _RAW_IP, _RAW_IP_IN_MEMORY = 1, 101, 12
_VLAN_TYPES = b"\x81\x00", b"\x88\xa8"


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_uint), ("code", ctypes.c_void_p))


@cache
def _libpcap() -> ctypes.CDLL:
    if not (name := find_library("pcap")):
        raise SpillwayError("a filter needs libpcap, which is not installed")
    library = ctypes.CDLL(name)
    library.pcap_open_dead.restype = ctypes.c_void_p
    library.pcap_geterr.restype = ctypes.c_char_p
    library.bpf_filter.argtypes = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_uint, ctypes.c_uint
    return library


class Filter:
    """Unlike tcpdump's, it also matches behind VLAN tags."""

    def __init__(self, expression: str) -> None:
        if len(expression) > _LONGEST or "\0" in expression:
            raise SpillwayError(f"a filter is text of at most {_LONGEST:,} characters")
        self._expression = expression
        self._programs = {_ETHERNET: self._compile(_ETHERNET)}
        self._run = _libpcap().bpf_filter

    def matches(self, packet: Packet) -> bool:
        if packet.link_type not in self._programs:
            self._programs[packet.link_type] = self._compile(packet.link_type)
        code, frame = self._programs[packet.link_type].code, packet.data
        # The bare frame decides, or `not host X` would match every tagged one.
        if packet.link_type == _ETHERNET and "vlan" not in self._expression:
            while frame[12:14] in _VLAN_TYPES:
                frame = frame[:12] + frame[16:]
        return bool(self._run(code, frame, len(frame), len(frame)))

    def _compile(self, link_type: int) -> _Program:
        library, program = _libpcap(), _Program()
        kind = _RAW_IP_IN_MEMORY if link_type == _RAW_IP else link_type
        handle = ctypes.c_void_p(library.pcap_open_dead(kind, 1 << 18))
        text = self._expression.encode(errors="replace")
        failed = library.pcap_compile(handle, ctypes.byref(program), text, 1, -1)
        cause = library.pcap_geterr(handle).decode(errors="replace")
        library.pcap_close(handle)
        if failed:
            raise SpillwayError(
                printable(f"the query is no EVE line or Community ID, and as a filter: {cause}")
            )
        return program
