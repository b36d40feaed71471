"""What the sender is asked to do, and what it reports."""

import math
from typing import NamedTuple

SENSOR_INTERFACE = "spillway-rx"
# The second link is for the other half of a tap.
SENDER_INTERFACES = "spillway-tx", "spillway-tx2"
SENSOR_INTERFACES = SENSOR_INTERFACE, "spillway-rx2"


class Phase(NamedTuple):
    rate: float  # packets a second
    seconds: float

    @property
    def packets(self) -> int:
        return round(self.rate * self.seconds)

    @property
    def bounded(self) -> bool:
        return 0 <= self.rate < math.inf and 0 < self.seconds < math.inf


class Sent(NamedTuple):
    """One phase as it happened, by the wall clock."""

    start: float
    end: float
    packets: int
    bytes: int

    @property
    def rate(self) -> float:
        return self.packets / (self.end - self.start)
