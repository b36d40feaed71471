"""Judges a sensor by two readings of its status.

What older plugins do not report is read with a default.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from spillway.text import percent, span

Status = Mapping[str, Any]

NEAR_MEMCAP = 90  # percent
_MANY_DROPS = 0.01
_STALE = 5  # seconds; a gate reports every 20 ms
_LONG_SILENCE = 300
_SHED_FOR = "overload", "spool_full", "max_delay"  # a fixed cutoff discards by design


class Level(IntEnum):
    """The exit statuses of a Nagios check."""

    OK = 0
    WARNING = 1
    CRITICAL = 2
    UNKNOWN = 3


class Finding(NamedTuple):
    level: Level
    fact: str
    advice: str = ""

    @classmethod
    def of_sentence(cls, level: Level, text: str) -> "Finding":
        """The plugin and our errors put their advice after a semicolon."""
        fact, _, advice = text.partition("; ")
        return cls(level, fact, advice)

    def __str__(self) -> str:
        return f"{self.fact}; {self.advice}" if self.advice else self.fact


@dataclass(frozen=True)
class Health:
    findings: list[Finding]  # the worst first
    status: Status = field(default_factory=dict)  # empty if the plugin did not answer
    rates: Mapping[str, float] = field(default_factory=dict)  # packets a second, by fate
    seconds_to_drain: float | None = None  # None while the backlog is not shrinking

    @property
    def level(self) -> Level:
        return self.findings[0].level if self.findings else Level.OK


def judge(before: Status, after: Status, seconds: float, warn_delay: float) -> Health:
    def rate(group: str, name: str) -> float:
        return float(after[group][name] - before[group][name]) / seconds

    findings = [
        *_blindness(after),
        *_capture_drops(before, after),
        *_memcaps(before, after),
        *_losses(after, rate("packets", "lost")),
        *_shedding(after, sum(rate("reason", cause) for cause in _SHED_FOR)),
        *_conditions(after, warn_delay),
    ]
    backlog, growth = after["packets"]["backlog"], rate("packets", "backlog")
    return Health(
        sorted(findings, key=lambda finding: -finding.level),
        after,
        {fate: rate("packets", fate) for fate in ("seen", "inspected", "discarded", "lost")},
        0 if not backlog else backlog / -growth if growth < 0 else None,
    )


def _lately(status: Status) -> str:
    return f"in the last {span(status['recent']['span_us'] / 1e6)}"


def _blindness(status: Status) -> Iterator[Finding]:
    age, silence = (status.get(key, 0) / 1e6 for key in ("figures_age_us", "silence_us"))
    for name in status.get("interfaces_down", ()):
        yield Finding(Level.CRITICAL, f"{name} is down", "bring it up, or check its cable")
    if status.get("state") == "starting":
        yield Finding(Level.WARNING, "still starting", "wait until the rules have loaded")
    elif status.get("state") == "stopping":
        yield Finding(Level.WARNING, "stopping", "let it inspect or save its backlog")
    elif age > _STALE:
        yield Finding(
            Level.CRITICAL,
            f"a capture thread has been stuck for {span(age)}, so these figures are stale",
            "look for a stalled log or a slow rule, or restart the sensor",
        )
    elif silence > _LONG_SILENCE:
        yield Finding(
            Level.WARNING, f"no packet has come for {span(silence)}", "check the tap or mirror port"
        )


def _capture_drops(before: Status, after: Status) -> Iterator[Finding]:
    if not (drops := after.get("recent", {}).get("capture_drops")):
        return
    share = drops / (drops + after["recent"]["seen"])
    ongoing = after["capture_drops"] > before["capture_drops"]
    yield Finding(
        Level.CRITICAL if ongoing or share >= _MANY_DROPS else Level.WARNING,
        f"capture dropped {drops:,} packets ({percent(share)}) {_lately(after)}",
        "a dry run protects nothing, so follow its verdict"
        if after["is_dry_run"]
        else "run `spillway resume`"
        if after["passing"]
        else "enlarge the capture ring (ring-size), or give the sensor more cores",
    )


def _memcaps(before: Status, after: Status) -> Iterator[Finding]:
    advice = "raise flow.memcap, stream.memcap and stream.reassembly.memcap"
    if after.get("engine_memcap_drops", 0) > before.get("engine_memcap_drops", 0):
        yield Finding(Level.CRITICAL, "Suricata is dropping data at a memcap", advice)
    elif drops := after.get("recent", {}).get("memcap_drops"):
        yield Finding(
            Level.WARNING, f"Suricata dropped {drops:,} packets at a memcap lately", advice
        )
    elif after["engine_memory_percent"] >= NEAR_MEMCAP:
        yield Finding(Level.WARNING, "Suricata is near a memcap, so some flows wait", advice)


def _losses(status: Status, rate: float) -> Iterator[Finding]:
    advice = "the sensor's log names the fault, and `spillway gaps` the hosts"
    if rate > 0:
        yield Finding(Level.CRITICAL, "packets are being lost to a fault", advice)
    elif lost := status.get("recent", {}).get("lost"):
        yield Finding(Level.WARNING, f"lost {lost:,} packets {_lately(status)}", advice)


def _shedding(status: Status, rate: float) -> Iterator[Finding]:
    pages = status["mode"] in ("auto", "page")
    advice = (
        _room(status) if pages else "mode auto with a spool.directory would keep them for later"
    )
    if status["is_dry_run"]:
        if status["step"] > 1 and not status.get("recent", {}).get("capture_drops"):
            advice = "look again shortly, since capture reports its drops some seconds late"
            yield Finding(Level.WARNING, "overloaded in a dry run", advice)
    elif rate > 0 and pages:
        yield Finding(Level.CRITICAL, f"discarding {rate:,.0f} packets a second", advice)
    elif rate > 0:
        yield Finding(Level.WARNING, f"shedding {rate:,.0f} packets a second", advice)
    elif shed := status.get("recent", {}).get("shed"):
        yield Finding(Level.WARNING, f"discarded {shed:,} packets {_lately(status)}", advice)


def _room(status: Status) -> str:
    if status["reason"]["max_delay"] > status["reason"]["spool_full"]:
        return "raise max-delay, or add workers or helpers"
    if not status["spool"].get("disk_size"):
        return "give it a disk with spool.directory, or raise spool.memory"
    return "give the spool a larger or faster disk, or add workers or helpers"


def _conditions(status: Status, warn_delay: float) -> Iterator[Finding]:
    if (oldest := status["oldest_us"] / 1e6) > warn_delay:
        advice = "alerts are late; if this lasts, add workers or helpers"
        yield Finding(Level.WARNING, f"a packet has waited {span(oldest)}", advice)
    if status["passing"]:
        yield Finding(Level.WARNING, "passing every packet", "end that with `spillway resume`")
    yield from (Finding.of_sentence(Level.WARNING, text) for text in status["problems"])
