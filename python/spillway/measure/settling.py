"""Describes how a controller's limit answers a step in load.

A limit ranges over orders of magnitude, so distances are ratios. Zero means no limit.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

BAND = 2.0  # a limit within this factor of its final value has settled


class Response(NamedTuple):
    final: float  # the median over the second half of the step; infinite for no limit
    settling: float  # seconds until the limit enters the band for good; infinite if it never does
    swing: float  # over the second half, the ratio of the 95th percentile to the 5th
    excursions: int  # times that it left the band after first reaching it


def step_response(limits: Sequence[tuple[float, float]], start: float, end: float) -> Response:
    """From (time, limit) samples, for the step that lasts from `start` to `end`."""
    series = [(at - start, limit or math.inf) for at, limit in limits if start <= at < end]
    late = sorted(limit for _, limit in series[len(series) // 2 :])
    final = median_low(late)
    inside = [final / BAND <= limit <= final * BAND for _, limit in series]

    settling = math.inf
    for (at, _), settled in zip(reversed(series), reversed(inside), strict=True):
        if not settled:
            break
        settling = at
    low, high = late[len(late) // 20], late[-1 - len(late) // 20]
    excursions = sum(before and not after for before, after in pairwise(inside))
    return Response(final, settling, 1.0 if high == low else high / low, excursions)
