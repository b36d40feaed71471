"""Plays real captures over and over, each time between fresh lab addresses."""

from collections.abc import Iterator
from functools import cache
from ipaddress import ip_address
from itertools import cycle
from pathlib import Path
from random import Random

from spillway.addresses import CAPTURED_HOSTS, EXTERNAL, HOME
from spillway.errors import SpillwayError
from spillway.inputs.captures import SUFFIXES, packets
from spillway.traffic.frames import Frames
from spillway.traffic.links import ip_packet
from spillway.traffic.rewrite import rewrite


def ip_packets(path: Path) -> Iterator[bytes]:
    return filter(None, map(ip_packet, packets(path)))


class Captures:
    """A file, or a folder of them. Private addresses go to the home side, others outside."""

    def __init__(self, source: Path, random: Random) -> None:
        found = (path for path in source.rglob("*") if SUFFIXES.intersection(path.suffixes))
        paths = sorted(found) if source.is_dir() else [source]
        if not any(rewrite(packet, bytes) for path in paths for packet in ip_packets(path)):
            raise SpillwayError(f"{source} holds no IP packet that the lab can replay")
        random.shuffle(paths)
        self.count = len(paths)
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
