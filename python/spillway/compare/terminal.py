"""A report's short form."""

import textwrap

from spillway.compare import tables
from spillway.compare.tables import Report, Table
from spillway.table import format_table
from spillway.text import printable

_SIGNATURES = 10


def print_sweep(report: Report) -> None:
    _print(tables.alerts(report))
    _print(tables.delays(report))
    _print(tables.resources(report))
    _print(tables.signatures(report, "missed"), _SIGNATURES, "Missed at the highest load:")
    if advice := report["recommendation"]:
        print(f"\nRecommended: {advice['label']}, as it ran at {advice['load']:g}x.\n")
        print("\n".join(map(printable, advice["text"].splitlines())))
    _conclude(report)


def print_logs(report: Report) -> None:
    for name in "ab":
        log = report[name]
        print(printable(f"{name.upper()}: {log['path']}, {log['alerts']:,} alerts"))
    _print(tables.differences(report), 2 * _SIGNATURES)
    _conclude(report)


def _print(table: Table, limit: int | None = None, title: str = "") -> None:
    if table.rows:
        print(f"\n{title}\n" if title else "")
        print(format_table(table.header, table.rows[:limit]))
        if limit and len(table.rows) > limit:
            print(f"and {len(table.rows) - limit} more")


def _conclude(report: Report) -> None:
    for paragraph in *(f"Warning: {text}" for text in report["warnings"]), report["verdict"]:
        print(f"\n{textwrap.fill(printable(paragraph), 100)}")
