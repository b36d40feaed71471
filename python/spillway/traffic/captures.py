"""Plays real captures over and over, each time between fresh lab addresses."""

import logging
from collections.abc import Iterator
from functools import cache
from ipaddress import ip_address
from itertools import cycle
from pathlib import Path
from random import Random

from scapy.error import Scapy_Exception
from scapy.utils import RawPcapReader

from spillway.addresses import CAPTURED_HOSTS, EXTERNAL, HOME
from spillway.errors import SpillwayError
from spillway.traffic.frames import Frames
from spillway.traffic.layers import find_ip
from spillway.traffic.rewrite import rewrite

# Its readers warn of pcapng blocks that we have no use for.
logging.getLogger("scapy.runtime").setLevel(logging.ERROR)

_SUFFIXES = {".pcap", ".pcapng", ".cap"}

# By link type: the offset of the type field, if there is one, and the length of the header.
_LINKS: dict[int, tuple[int | None, int]] = {
    0: (None, 4),  # BSD loopback
    1: (12, 14),  # Ethernet
    101: (None, 0),  # raw IP
    108: (None, 4),  # OpenBSD loopback
    113: (14, 16),  # Linux cooked
    228: (None, 0),  # IPv4
    229: (None, 0),  # IPv6
    276: (0, 20),  # Linux cooked, version 2
}


def ip_packets(path: Path) -> Iterator[bytes]:
    """The IP packets of a pcap or pcapng file, without link headers, VLAN tags or MPLS labels."""
    try:
        with RawPcapReader(str(path)) as reader:
            for frame, metadata in reader:
                # Each interface of a pcapng file has its own.
                link = getattr(metadata, "linktype", None)
                link = reader.linktype if link is None else link
                if link not in _LINKS:
                    continue
                field, length = _LINKS[link]
                if field is None:
                    yield frame[length:]
                elif start := find_ip(frame, int.from_bytes(frame[field : field + 2]), length):
                    yield frame[start:]
    except (OSError, Scapy_Exception) as error:
        raise SpillwayError(f"cannot read the capture {path}: {error}") from error


class Captures:
    """A file, or a folder of them. Private addresses go to the home side, others outside."""

    def __init__(self, source: Path, random: Random) -> None:
        found = (path for path in source.rglob("*") if _SUFFIXES.intersection(path.suffixes))
        paths = sorted(found) if source.is_dir() else [source]
        if not any(rewrite(packet, bytes) for path in paths for packet in ip_packets(path)):
            raise SpillwayError(f"{source} holds no IP packet that the lab can replay")
        random.shuffle(paths)
        self._paths = cycle(paths)
        self._hosts = {HOME: cycle(CAPTURED_HOSTS), EXTERNAL: cycle(CAPTURED_HOSTS)}

    def next_copy(self) -> Frames:
        translate = cache(self._fresh_address)
        for packet in ip_packets(next(self._paths)):
            if frame := rewrite(packet, translate):
                yield frame

    def _fresh_address(self, packed: bytes) -> bytes:
        address = ip_address(packed)
        side = HOME if address.is_private else EXTERNAL
        return side.address(address.version, next(self._hosts[side]))
