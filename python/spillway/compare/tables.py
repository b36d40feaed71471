"""The reports' tables as plain cells, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from spillway.compare.figures import BANDS
from spillway.quantities import written_rate
from spillway.text import percent, size, span

Report = Mapping[str, Any]


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def labels(report: Report) -> dict[str, str]:
    return {result["contender"]: result["label"] for result in report["results"]}


def _table(report: Report, header: list[str], rows: list[list[str]]) -> Table:
    cases = [
        [f"{result['load']:g}x, {written_rate(result['bits_per_second'])}", result["label"]]
        for result in report["results"]
    ]
    return Table(["Load", "Contender", *header], [a + b for a, b in zip(cases, rows, strict=True)])


def alerts(report: Report) -> Table:
    rows = []
    for result in report["results"]:
        run, low, high = result["median"], result["lowest_share"], result["highest_share"]
        spread = f" ({percent(low)} to {percent(high)})" if percent(low) != percent(high) else ""
        rows.append(
            [
                percent(run["share"]) + spread,
                percent(run["head_share"]),
                f"{run['missed']:,}",
                f"{run['invented']:,}",
            ]
        )
    return _table(report, ["Alerts kept", "In the first 2 kB", "Missed", "Invented"], rows)


def delays(report: Report) -> Table:
    rows = [
        [
            span(percentiles[at] if percentiles else None)
            for percentiles in (run["delay_percentiles"], run["head_delay_percentiles"])
            for at in (50, 99)
        ]
        for run in (result["median"] for result in report["results"])
    ]
    header = ["Median delay", "99% within", "First 2 kB: median", "First 2 kB: 99% within"]
    return _table(report, header, rows)


def resources(report: Report) -> Table:
    rows = [
        [
            percent(run["kernel_drops"]),
            percent(run["discarded"]),
            span(run["cpu_seconds"]),
            size(run["peak_memory"]),
            size(run["peak_spool"]),
        ]
        for run in (result["median"] for result in report["results"])
    ]
    return _table(report, ["Kernel drops", "Discarded", "CPU", "Peak memory", "Peak spool"], rows)


def depths(report: Report) -> Table:
    rows = [
        [
            f"{part['kept']:,} of {part['expected']:,}"
            for part in (*run["by_depth"], run["cross_flow"])
        ]
        for run in (result["median"] for result in report["results"])
    ]
    return _table(report, [*BANDS, "Cross-flow rules"], rows)


def signatures(report: Report, fate: str) -> Table:
    """Those that some contender `missed` or `invented`."""
    names = labels(report)
    rows = [
        [str(row["sid"]), row["signature"], f"{row['expected']:,}"]
        + [f"{row[fate][name]:,}" for name in names]
        for row in report["signatures"]
        if any(row[fate].values())
    ]
    return Table(["Sid", "Signature", "To find", *names.values()], rows)


def differences(report: Report) -> Table:
    """Between two logs."""
    rows = [
        [str(row["sid"]), row["signature"], *(f"{row[k]:,}" for k in ("both", "only_a", "only_b"))]
        for row in report["signatures"]
        if row["only_a"] or row["only_b"]
    ]
    return Table(["Sid", "Signature", "In both", "Only in A", "Only in B"], rows)
