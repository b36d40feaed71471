"""Loads that follow each other on one sensor, each with traffic and a ground truth of its own."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness import Run
from spillway import rules
from spillway.lab import Phase, Sent
from spillway.measure import Alert, alert_key, ground_truth, score
from spillway.measure.alerts import Key
from spillway.sensor import Result, Setup
from spillway.traffic import Workload, generate
from spillway.traffic.markers import DNS_QUERY

PROMPT = 1.0  # seconds
SOON = 5.0
FIRST_MARKER = DNS_QUERY.sid


@dataclass(frozen=True)
class Step:
    phase: Phase
    pcap: Path
    truth: list[Alert]


class Raised(NamedTuple):
    key: Key
    delay: float
    logged_at: float


def _make_step(stock: Setup, workload: Workload, scratch: Path, number: int, phase: Phase) -> Step:
    own = replace(workload, seed=1000 * workload.seed + number)
    trace = generate(scratch / f"{number}.pcap", phase.packets, own)
    return Step(phase, trace.path, ground_truth(stock, trace, scratch / f"truth-{number}"))


def prepare(
    stock: Setup, workload: Workload, phases: Sequence[Phase], scratch: Path, first: int = 1
) -> list[Step]:
    """Steps with different numbers, which count from `first`, have different flows."""
    with ProcessPoolExecutor() as pool:
        numbers = range(first, first + len(phases))
        return list(pool.map(partial(_make_step, stock, workload, scratch), numbers, phases))


def _alerts_by_step(result: Result, steps: list[Step], starts: list[float]) -> list[list[Raised]]:
    """An alert belongs to the latest step that had begun and should raise it, or else had begun."""
    expected = [{alert.key for alert in step.truth} for step in steps]
    raised = defaultdict(list)
    for event, delay in zip(result.alerts, result.alert_delays, strict=True):
        key, at = alert_key(event), datetime.fromisoformat(event["timestamp"]).timestamp()
        latest = sum(start <= at for start in starts[1:])
        owners = (number for number in range(latest, -1, -1) if key in expected[number])
        raised[next(owners, latest)].append(Raised(key, delay, at + delay))
    return [raised[number] for number in range(len(steps))]


def judge(
    setup: Setup, result: Result, steps: list[Step], sends: list[Sent], quota: float
) -> list[Run]:
    raised = _alerts_by_step(result, steps, [sent.start for sent in sends])
    cross_flow = rules.cross_flow_sids(setup.rules)
    runs = []
    for step, sent, each in zip(steps, sends, raised, strict=True):
        alerts = [(alert.key, alert.delay) for alert in each]
        early = [(alert.key, alert.delay) for alert in each if alert.logged_at <= sent.end + PROMPT]
        marks = score(step.truth, alerts, cross_flow)
        own = score(
            (alert for alert in step.truth if alert.key.sid < FIRST_MARKER), alerts, cross_flow
        )
        delays = sorted(marks.all.delays) or [math.nan]
        runs.append(
            {
                "all": marks.all.share(),
                "under load": score(step.truth, early, cross_flow).all.share(),
                "soon": marks.all.share(within=SOON),
                "at once": marks.all.share(within=PROMPT),
                "median delay": delays[len(delays) // 2],
                "99% delay": delays[len(delays) * 99 // 100],
                "longest delay": delays[-1],
                "expected": marks.all.expected,
                "head": marks.head.share(),
                "prompt": marks.head.share(within=PROMPT),
                "own": own.all.share(),
                "own prompt": own.head.share(within=PROMPT),
                "invented": len(marks.invented),
                "missed": len(marks.all.missed),
                "most missed": Counter(alert.key.sid for alert in marks.all.missed).most_common(2),
                "busy": result.cpu_between(sent.start, sent.end) / quota / (sent.end - sent.start),
            }
        )
    return runs
