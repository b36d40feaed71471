"""Finds the packet rate that just saturates the unmodified engine.

Two simpler measures mislead. A flood overstates it by a quarter or more, since random loss breaks
sessions and a broken session costs less to inspect. Full use of the quota understates it as much,
since an engine that falls behind works in longer, cheaper batches. So the search comes from
below, and counts only probes that lose some packets, but few.
"""

from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from spillway.errors import SpillwayError

_FIRST_RATE = 4000
_MAX_PROBES = 20
_MIN_BUSY = 0.95
_MIN_DROPS = 0.005  # less may be one stall of the machine
_MAX_DROPS = 0.1
_STEP = 1.1


class Probe(NamedTuple):
    offered: float  # packets a second
    dropped: float  # share of them
    busy: float  # CPU time, draining the ring included, over the quota's worth for the send

    @property
    def inspected(self) -> float:
        return self.offered * (1 - self.dropped)

    @property
    def just_saturated(self) -> bool:
        return self.busy >= _MIN_BUSY and _MIN_DROPS <= self.dropped <= _MAX_DROPS

    @property
    def next_rate(self) -> float:
        if self.dropped > _MAX_DROPS:
            return self.inspected
        if self.just_saturated:
            return self.offered
        return _STEP * self.offered / min(max(self.busy, 0.25), 1)


def find_capacity(probe: Callable[[float], Probe], samples: int = 3) -> float:
    """The median of several probes that just saturate the engine, in packets a second."""
    found: list[float] = []
    rate: float = _FIRST_RATE
    for _ in range(_MAX_PROBES):
        seen = probe(rate)
        if seen.just_saturated:
            found.append(seen.inspected)
            if len(found) == samples:
                break
        elif seen.offered < 0.9 * rate and not seen.dropped:
            raise SpillwayError(
                f"the sender's {seen.offered:.0f} packets a second do not saturate the sensor; "
                "lower its CPU quota"
            )
        rate = seen.next_rate
    if not found:
        raise SpillwayError("the sensor's capacity does not hold still; is the machine busy?")
    return median(found)
