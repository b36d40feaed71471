"""Draws the packets that were not inspected over time, by reason."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from spillway import times
from spillway.errors import SpillwayError
from spillway.gaps.reading import Gap

_BINS = 200
_SUFFIXES = ".svg", ".png", ".pdf"


def write(path: Path, gaps: Sequence[Gap]) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise SpillwayError(f"a plot's name must end in one of {', '.join(_SUFFIXES)}")
    figure = Figure(figsize=(10, 4), layout="constrained")
    axes = figure.subplots()
    axes.set_title(f"{sum(gap.packets for gap in gaps):,} packets were not inspected", loc="left")
    axes.set(xlabel="Time of capture (UTC)", ylabel="Packets a second")
    axes.spines[["top", "right"]].set_visible(False)
    if gaps:
        start = min(gap.start for gap in gaps) // times.SECOND
        seconds = max(gap.end for gap in gaps) // times.SECOND + 1 - start
        width = max(-(-seconds // _BINS), 1)
        edges = start + width * np.arange(-(-seconds // width) + 1)
        rates = _rates(gaps, start, width, len(edges))
        moments = [datetime.fromtimestamp(int(edge), UTC) for edge in edges]
        # A dollar sign would start a formula.
        labels = [reason.replace("$", r"\$") for reason in rates]
        axes.stackplot(np.array(moments), *rates.values(), labels=labels, step="post")
        axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
        figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path)


def _rates(gaps: Sequence[Gap], start: int, width: int, bins: int) -> dict[str, list[float]]:
    """A gap's packets are spread evenly over its time."""
    rates: dict[str, list[float]] = {}
    for gap in gaps:
        first, last = sorted(
            min(max((time // times.SECOND - start) // width, 0), bins - 1) for time in gap[:2]
        )
        of_reason = rates.setdefault(gap.reason, [0.0] * bins)
        for place in range(first, last + 1):
            of_reason[place] += gap.packets / (last + 1 - first) / width
    return rates
