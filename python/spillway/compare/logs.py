"""`spillway compare --eve`: two real sensors on one mirror port."""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from spillway import __version__
from spillway.compare import page, terminal
from spillway.inputs import eve
from spillway.measure.matching import matcher
from spillway.text import span

_SLACK = 0.05  # of the time that the logs cover together


class _Log:
    """Keeps what the report says of a log, while its alerts stream by."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.alerts = self.late = 0
        self.longest_delay = 0.0
        self.times: tuple[float, float] | None = None

    def __iter__(self) -> Iterator[eve.LoggedAlert]:
        for alert in eve.alerts(self.path):
            self.alerts += 1
            self.late += alert.delay > 1
            self.longest_delay = max(self.longest_delay, alert.delay)
            with suppress(ValueError):
                at = datetime.fromisoformat(alert.timestamp).timestamp()
                first, last = self.times or (at, at)
                self.times = min(first, at), max(last, at)
            yield alert

    def summary(self) -> dict[str, Any]:
        times = [
            datetime.fromtimestamp(at, UTC).isoformat(" ", "seconds") for at in self.times or ()
        ]
        return {
            "path": str(self.path),
            "alerts": self.alerts,
            "first": times[0] if times else None,
            "last": times[1] if times else None,
            "late": self.late,
            "longest_delay": self.longest_delay,
        }


def run(options: argparse.Namespace) -> None:
    a, b = map(_Log, options.eve)
    with matcher() as logs:
        overlaps = logs.match(logs.add(a), logs.add(b))
    overlaps.sort(key=lambda row: -row.only_a - row.only_b)
    both = sum(row.both for row in overlaps)
    report = {
        "version": __version__,
        "date": datetime.now(UTC).isoformat(" ", "seconds"),
        "verdict": _verdict(a, b, both),
        "warnings": list(_warnings(a, b, both)),
        "a": a.summary(),
        "b": b.summary(),
        "both": both,
        "only_a": a.alerts - both,
        "only_b": b.alerts - both,
        "signatures": [row._asdict() for row in overlaps],
    }
    terminal.print_logs(report)
    if options.out:
        page.write(options.out, "logs", report)


def _verdict(a: _Log, b: _Log, both: int) -> str:
    if a.alerts == b.alerts == both:
        verdict = f"The two sensors raised the same {both:,} alerts."
    else:
        verdict = (
            f"Both sensors raised {both:,} alerts. Only A raised {a.alerts - both:,}, and only B "
            f"raised {b.alerts - both:,}."
        )
    return verdict + "".join(
        f" In {name}, {log.late:,} waited over a second, the longest {span(log.longest_delay)}."
        for name, log in (("A", a), ("B", b))
        if log.late
    )


def _warnings(a: _Log, b: _Log, both: int) -> Iterator[str]:
    if not (a.times and b.times):
        return
    whole = max(a.times[1], b.times[1]) - min(a.times[0], b.times[0])
    apart = abs(a.times[0] - b.times[0]) + abs(a.times[1] - b.times[1])
    if apart > max(_SLACK * whole, 10):
        yield (
            f"The logs' first and last alerts are {span(apart)} apart in all. If the sensors ran "
            "at different times, some of the difference is due to that."
        )
    if not both:
        yield "The logs share no alert. Did the sensors see the same traffic?"
