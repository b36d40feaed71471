"""`spillway gaps`."""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from ipaddress import ip_address
from typing import Any

from spillway import text, times
from spillway.arguments import span_of
from spillway.gaps import reading
from spillway.gaps.reading import Gap
from spillway.table import format_table

_PAUSE = 10 * times.SECOND  # ends a period
_WHY = {
    "cutoff": "past the fixed cutoff",
    "overload": "past the adaptive limit",
    "spool_full": "the spool was full",
    "max_delay": "they had waited for max-delay",
    "command": "`spillway drop-backlog`",
    "disk_fault": "unreadable on disk",
    "engine_fault": "the engine could not take them",
    "shutdown": "the sensor stopped, and could not save them",
    "saved": "saved at a stop; run `spillway replay` or `spillway spool export`",
    "deleted": "saved, and deleted before a replay",
    "kernel": "the capture ring overflowed; hosts and bytes are not known",
}


def run(options: argparse.Namespace) -> None:
    span = span_of(options)
    gaps = [gap for gap in reading.read(options.logs) if span.overlaps(gap.start, gap.end)]
    unnamed = sum(gap.packets for gap in gaps if not (gap.client and gap.server))
    if options.host:
        gaps = [g for g in gaps if any(h and ip_address(h) in options.host for h in g[3:5])]
    total = _sum(gaps)
    reasons = _grouped(gaps, lambda gap: gap.reason)
    hosts = _grouped(gaps, lambda gap: (gap.client, gap.server, gap.reason))
    periods = _periods(gaps)
    if options.plot:
        from spillway.gaps import plot

        plot.write(options.plot, gaps)
    if options.as_json:
        report = {
            **_as_json(total),
            "packets_without_both_hosts": unnamed,
            "reasons": [{"reason": gap.reason, **_as_json(gap)} for gap in reasons],
            "periods": [{"reason": gap.reason, **_as_json(gap)} for gap in periods],
            "hosts": [
                {"src_ip": g.client, "dest_ip": g.server, "reason": g.reason, **_as_json(g)}
                for g in hosts
            ],
        }
        print(json.dumps(report, indent=2))
        return
    if not gaps:
        print("The logs report no such packets that were not inspected")
    else:
        print(f"{total.packets:,} packets ({text.size(total.size)}) were not inspected")
        _print(
            ("Reason", "Why"), reasons, lambda g: [g.reason, _WHY.get(g.reason, "")], len(reasons)
        )
        _print(("Reason",), periods[::-1], lambda gap: [gap.reason], options.top)
        _print(("Client", "Server", "Reason"), hosts, _ends, options.top)
    if unnamed:
        print(f"\nFor {unnamed:,} packets, the logs do not name both hosts")


def _sum(gaps: Sequence[Gap]) -> Gap:
    """The first, with the times and counts of all."""
    return (gaps[0] if gaps else Gap(0, 0, ""))._replace(
        start=min((gap.start for gap in gaps), default=0),
        end=max((gap.end for gap in gaps), default=0),
        packets=sum(gap.packets for gap in gaps),
        size=sum(gap.size for gap in gaps),
        refused=sum(gap.refused for gap in gaps),
    )


def _grouped(gaps: Iterable[Gap], key: Callable[[Gap], Hashable]) -> list[Gap]:
    groups = defaultdict(list)
    for gap in gaps:
        groups[key(gap)].append(gap)
    return sorted(map(_sum, groups.values()), key=lambda gap: -gap.packets)


def _periods(gaps: Iterable[Gap]) -> list[Gap]:
    """`gaps` are in order of their start."""
    ended: list[Gap] = []
    current: dict[str, Gap] = {}
    for gap in gaps:
        before = current.get(gap.reason)
        if before and gap.start - before.end <= _PAUSE:
            current[gap.reason] = _sum([before, gap])
        else:
            ended += [before] if before else []
            current[gap.reason] = gap
    return sorted([*ended, *current.values()], key=lambda gap: gap[:3])


def _as_json(gap: Gap) -> dict[str, Any]:
    return {
        "start": times.iso(gap.start) if gap.start else None,
        "end": times.iso(gap.end) if gap.end else None,
        "packets": gap.packets,
        "bytes": gap.size,
        "flows_refused": gap.refused,
    }


def _ends(gap: Gap) -> list[str]:
    return [gap.client or "others", gap.server or "others", gap.reason]


def _print(
    titles: Sequence[str], gaps: Sequence[Gap], names: Callable[[Gap], list[str]], most: int
) -> None:
    rows = [
        [
            *names(gap),
            *(times.brief(gap.start), times.brief(gap.end)),
            *(f"{gap.packets:,}", text.size(gap.size), f"{gap.refused:,}"),
        ]
        for gap in gaps[:most]
    ]
    print(f"\n{format_table([*titles, 'From', 'To', 'Packets', 'Bytes', 'Flows refused'], rows)}")
    if rest := gaps[most:]:
        print(f"and {len(rest):,} more rows, with {_sum(rest).packets:,} packets")
