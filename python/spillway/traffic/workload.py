"""The parameters of generated traffic."""

import math
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Workload:
    """Equal workloads give equal files.

    Flow sizes are payload bytes, and follow a bounded Pareto law. By default half of the flows
    other than DNS are under 2.5 kB, and three quarters of the bytes are in flows over 256 kB.
    """

    seed: int = 1

    smallest: int = 1000
    largest: int = 40_000_000
    tail: float = 0.75  # the law's exponent: lower is heavier

    # Relative numbers of flows.
    http: float = 30
    tls: float = 28
    dns: float = 30
    bulk_tcp: float = 6
    bulk_udp: float = 6

    ipv6: float = 0.25  # share of flows
    marked: float = 0.1  # chance of a marker in a head; it doubles with each deeper band

    # Shares of all packets.
    costly: float = 0.0  # those that make rules/costly.rules backtrack
    captured: float = 0.1  # those taken from `captures`, if given
    captures: Path | None = None  # a file or a folder

    rate: int = 100_000  # packets a second by the file's timestamps; a replay sets its own

    def __post_init__(self) -> None:
        if not 0 < self.smallest <= self.largest or self.tail <= 0:
            raise ValueError("flow sizes need 0 < smallest <= largest and tail > 0")
        if min(self.costly, self.captured) < 0 or self.costly + self.captured > 1:
            raise ValueError("costly and captured are shares of one whole")

    def size_at(self, quantile: float) -> int:
        span = 1 - (self.smallest / self.largest) ** self.tail
        return round(self.smallest / math.pow(1 - quantile * span, 1 / self.tail))

    def quantile_of(self, size: float) -> float:
        if size >= self.largest:
            return 1.0
        if size <= self.smallest:
            return 0.0
        span = 1 - math.pow(self.smallest / self.largest, self.tail)
        return (1 - math.pow(self.smallest / size, self.tail)) / span
