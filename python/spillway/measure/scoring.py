"""Compares a run's alerts with the ground truth, as multisets."""

import math
from collections import defaultdict, deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from spillway.measure.alerts import Alert, Key


@dataclass
class Tally:
    delays: list[float] = field(default_factory=list)  # seconds, for each alert kept
    found: list[Alert] = field(default_factory=list)
    missed: list[Alert] = field(default_factory=list)

    @property
    def kept(self) -> int:
        return len(self.delays)

    @property
    def expected(self) -> int:
        return self.kept + len(self.missed)

    def share(self, within: float = math.inf) -> float:
        """Of the expected alerts, those raised within so many seconds of their packet."""
        prompt = sum(delay <= within for delay in self.delays)
        return prompt / self.expected if self.expected else math.nan


@dataclass
class Score:
    """Rules with state across flows are counted in the last two fields and nowhere else."""

    all: Tally = field(default_factory=Tally)
    head: Tally = field(default_factory=Tally)
    invented: list[Key] = field(default_factory=list)
    cross_flow: Tally = field(default_factory=Tally)
    cross_flow_extra: list[Key] = field(default_factory=list)


def score(
    truth: Iterable[Alert],
    raised: Iterable[tuple[Key, float]],
    cross_flow_sids: Collection[int] = (),
) -> Score:
    """Scores alerts given with their delays, in the order in which they were logged.

    Where a rule fires several times in a flow, those raised are taken to be the shallowest.
    """
    unmatched: defaultdict[Key, deque[float]] = defaultdict(deque)
    for key, delay in raised:
        unmatched[key].append(delay)

    result = Score()
    for alert in sorted(truth, key=lambda alert: alert.depth):
        if alert.key.sid in cross_flow_sids:
            tallies = [result.cross_flow]
        else:
            tallies = [result.all, result.head] if alert.in_head else [result.all]
        if delays := unmatched[alert.key]:
            delay = delays.popleft()
            for tally in tallies:
                tally.delays.append(delay)
                tally.found.append(alert)
        else:
            for tally in tallies:
                tally.missed.append(alert)

    for key, delays in unmatched.items():
        extra = result.cross_flow_extra if key.sid in cross_flow_sids else result.invented
        extra.extend([key] * len(delays))
    return result
