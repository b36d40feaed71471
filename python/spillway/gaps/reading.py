"""Gathers the gaps that EVE logs report."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple

from spillway import times
from spillway.inputs import eve
from spillway.inputs.eve import Event
from spillway.text import printable

_CLUES = '"gaps"', '"replayed"', '"leftovers_deleted"', '"stats"'


class Gap(NamedTuple):
    start: int
    end: int
    reason: str
    client: str | None = None
    server: str | None = None
    packets: int = 0
    size: int = 0  # bytes
    refused: int = 0  # flows


def read(logs: Iterable[Path]) -> list[Gap]:
    reader = _Reader()
    for path in dict.fromkeys(log.resolve() for log in logs):
        for _ in eve.read(path, _CLUES, reader.add):
            pass
    if reader.counted and not reader.reported:
        print(
            "warning: the counters show packets that were not inspected, but there is no `gaps` "
            "event; the plugin is older than those, or this log leaves out the type `spillway`",
            file=sys.stderr,
        )
    elif not reader.has_plugin:
        print(
            "warning: the logs have no events or counters of Spillway's, so they cannot say what "
            "was not inspected, beyond the kernel's drops",
            file=sys.stderr,
        )
    return sorted(reader.gaps(), key=lambda gap: gap[:3])


class _Reader:
    def __init__(self) -> None:
        self.has_plugin = self.counted = self.reported = False
        self._seen: set[int] = set()
        self._final: list[Gap] = []
        # By run.
        self._saved: dict[str, list[Gap]] = defaultdict(list)
        self._deleted: dict[str, list[Gap]] = defaultdict(list)
        self._replayed: Counter[str] = Counter()
        self._stats: dict[object, tuple[int, int, int]] = {}  # by sensor: time, uptime and drops

    def add(self, event: Event) -> None:
        ours = event["spillway"] if event["event_type"] == "spillway" else {}
        # Logs may overlap, as a rotated one does with its copy.
        if (identity := hash((event.get("timestamp"), event.get("host"), str(ours)))) in self._seen:
            return
        self._seen.add(identity)
        self.has_plugin |= bool(ours) or "spillway" in event.get("stats", ())
        if event["event_type"] == "stats":
            self._add_stats(event)
        elif ours.get("event") == "gaps":
            self.reported = True
            for gap in [_gap_of(entry, printable(entry["reason"])) for entry in ours["gaps"]]:
                (self._saved[ours["run"]] if gap.reason == "saved" else self._final).append(gap)
        elif ours.get("event") == "leftovers_deleted" and ours["packets"]:
            self._deleted[ours["run"]].append(_gap_of(ours, "deleted"))
        elif ours.get("event") == "replayed":
            self._replayed[ours["run"]] = _count(ours["packets"])

    def _add_stats(self, event: Event) -> None:
        """What the kernel dropped never reached the gate, so only this counter has it."""
        stats, now = event["stats"], times.parse(event["timestamp"])
        uptime, drops = (
            int(stats["uptime"]),
            _count(stats.get("capture", {}).get("kernel_drops", 0)),
        )
        fates = stats.get("spillway", {}).get("packets", {})
        self.counted |= bool(fates.get("discarded") or fates.get("lost"))
        since, uptime_before, before = self._stats.get(event.get("host"), (0, sys.maxsize, 0))
        if uptime < uptime_before or drops < before:
            since, before = now - uptime * times.SECOND, 0
        self._stats[event.get("host")] = now, uptime, drops
        if drops > before:
            self._final.append(Gap(since, now, "kernel", packets=drops - before))

    def gaps(self) -> list[Gap]:
        runs = self._saved.keys() | self._deleted.keys()
        return [*self._final, *(gap for run in runs for gap in self._fate_of(run))]

    def _fate_of(self, run: str) -> list[Gap]:
        saved, deleted = self._saved[run], self._deleted[run]
        missing = sum(gap.packets for gap in saved) - sum(gap.packets for gap in deleted)
        if 0 < sum(gap.packets for gap in saved) <= self._replayed[run]:
            return []  # a replay had the files open before any was deleted
        if run in self._replayed:
            # It is not known which of the saved packets a replay could not read, or did not find.
            missing -= self._replayed[run]
            if missing <= 0:
                return deleted
            start, end = min(gap.start for gap in saved), max(gap.end for gap in saved)
            return [*deleted, Gap(start, end, "disk_fault", packets=missing)]
        if missing > 0 or not deleted:
            return saved
        return deleted if missing < 0 else [gap._replace(reason="deleted") for gap in saved]


def _count(value: Any) -> int:
    if not 0 <= (number := int(value)) < 1 << 64:
        raise ValueError(number)
    return number


def _gap_of(entry: Event, reason: str) -> Gap:
    client, server = (
        entry.get(name) and str(ip_address(entry[name])) for name in ("src_ip", "dest_ip")
    )
    return Gap(
        *(times.parse(entry["start"]), times.parse(entry["end"]), reason, client, server),
        *(_count(entry["packets"]), _count(entry["bytes"]), _count(entry.get("flows_refused", 0))),
    )
