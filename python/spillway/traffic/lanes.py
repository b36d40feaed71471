"""Interleaves flows so that the mix is the same all through a file.

With independent arrivals, one 40 MB flow would change the engine's load for seconds. Instead each
class of flow is a lane, with a fixed share of the packets and a fixed number of flows open.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from random import Random
from statistics import fmean

from spillway.traffic.captures import Captures
from spillway.traffic.frames import MSS, Frames
from spillway.traffic.sessions import Sessions
from spillway.traffic.workload import Workload

# Flows open at once, by greatest size. Few enough that a lane is steady within 20,000 packets.
_SIZE_CLASSES = {4e3: 96, 32e3: 48, 256e3: 16, 2e6: 6, math.inf: 4}


@dataclass
class Lane:
    share: float
    width: int
    start_flow: Callable[[], Frames]
    flows: list[Frames] = field(default_factory=list)

    def next_frame(self, draw: float) -> bytes:
        """The next frame of the flow that a draw from [0, 1) picks."""
        while len(self.flows) < self.width:
            self.flows.append(self.start_flow())
        slot = int(draw * self.width)
        while (frame := next(self.flows[slot], None)) is None:
            self.flows[slot] = self.start_flow()
        return frame


def plan_lanes(workload: Workload, sessions: Sessions, random: Random) -> list[Lane]:
    extras = [Lane(workload.costly, 4, sessions.costly)]
    if workload.captures:
        # Two at a time keeps a copy short, so that its flows do not time out in a slow replay.
        extras.append(Lane(workload.captured, 2, Captures(workload.captures, random).next_copy))

    def flow_between(low: float, high: float) -> Frames:
        return sessions.sized(workload.size_at(random.uniform(low, high)))

    lanes = [Lane(workload.dns * 2, 16, sessions.dns)]
    flows = workload.http + workload.tls + workload.bulk_tcp + workload.bulk_udp
    low = 0.0
    for size, width in _SIZE_CLASSES.items():
        high = workload.quantile_of(size)
        packets = flows * (high - low) * _mean_packets(workload, low, high)
        lanes.append(Lane(packets, width, partial(flow_between, low, high)))
        low = high

    scale = (1 - sum(lane.share for lane in extras)) / sum(lane.share for lane in lanes)
    for lane in lanes:
        lane.share *= scale
    return [lane for lane in lanes + extras if lane.share > 0]


def _mean_packets(workload: Workload, low: float, high: float) -> float:
    """Of flows between two size quantiles: ten to open, greet and close, and an ACK for two."""
    steps = 200
    sizes = (workload.size_at(low + (high - low) * (step + 0.5) / steps) for step in range(steps))
    return 10 + 1.5 * fmean(sizes) / MSS
