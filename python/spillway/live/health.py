"""Judges a sensor by two readings of its status."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from spillway.text import span

Status = Mapping[str, Any]

_NEAR_MEMCAP = 90  # percent


class Level(IntEnum):
    """The exit statuses of a Nagios check."""

    OK = 0
    WARNING = 1
    CRITICAL = 2
    UNKNOWN = 3


@dataclass(frozen=True)
class Health:
    level: Level
    reasons: list[str]
    status: Status = field(default_factory=dict)  # empty if the plugin did not answer
    rates: Mapping[str, float] = field(default_factory=dict)  # packets a second, by fate
    seconds_to_drain: float | None = None  # None while the backlog is not shrinking


def judge(before: Status, after: Status, seconds: float, warn_delay: float) -> Health:
    def rate(group: str, name: str) -> float:
        return float(after[group][name] - before[group][name]) / seconds

    # A fixed cutoff discards by design, at any load.
    shed = sum(rate("reason", cause) for cause in ("overload", "spool_full", "max_delay"))
    shedding = shed > 0 and not after["is_dry_run"]
    oldest = after["oldest_us"] / 1e6
    # A plugin of the first release does not count these.
    at_memcaps = after.get("engine_memcap_drops", 0) > before.get("engine_memcap_drops", 0)
    near_memcap = after["engine_memory_percent"] >= _NEAR_MEMCAP
    critical = {
        "Suricata is dropping data at its flow, stream or reassembly memcap; raise it": at_memcaps,
        "packets are being lost to a fault": rate("packets", "lost") > 0,
        f"discarding {shed:,.0f} packets a second": shedding and after["mode"] in ("auto", "page"),
    }
    warnings = {
        f"shedding {shed:,.0f} packets a second": shedding
        and after["mode"] not in ("auto", "page"),
        f"a packet has waited {span(oldest)}": oldest > warn_delay,
        "Suricata is near a memcap, so some flows wait; raise it": near_memcap,
        "passing every packet until `spillway resume`": after["passing"],
        **dict.fromkeys(after["problems"], True),
    }
    level = Level(2 if any(critical.values()) else any(warnings.values()))

    backlog, growth = after["packets"]["backlog"], rate("packets", "backlog")
    return Health(
        level,
        [reason for reason, holds in (critical | warnings).items() if holds],
        after,
        {fate: rate("packets", fate) for fate in ("seen", "inspected", "discarded", "lost")},
        0 if not backlog else backlog / -growth if growth < 0 else None,
    )
