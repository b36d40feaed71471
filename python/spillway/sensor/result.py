"""What a finished run left behind."""

import json
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spillway.control import flatten
from spillway.errors import SpillwayError
from spillway.inputs import failed_rules
from spillway.inputs.failed_rules import FailedRule

Event = dict[str, Any]

_MEMCAP_COUNTERS = (
    "flow.memcap",
    "tcp.ssn_memcap_drop",
    "tcp.segment_memcap_drop",
    "tcp.insert_data_normal_fail",
    "defrag.max_trackers_reached",
    "defrag.max_frags_reached",
)


@dataclass(frozen=True)
class Result:
    folder: Path
    returncode: int
    peak_rss: int  # bytes
    cpu: list[tuple[float, float]] = field(repr=False)  # wall time, CPU seconds so far
    eve_sizes: list[tuple[float, int]] = field(repr=False)  # wall time, bytes so far

    @property
    def log(self) -> str:
        return (self.folder / "suricata.log").read_text(errors="replace")

    def events(self, event_type: str | None = None) -> list[Event]:
        return [event for _, event in self._read(event_type)]

    @cached_property
    def alerts(self) -> list[Event]:
        return self.events("alert")

    @cached_property
    def alert_delays(self) -> list[float]:
        """For each of `alerts` in a live run, seconds from its packet to its line in the log."""
        return [
            self.eve_sizes[bisect_left(self.eve_sizes, end, key=lambda sample: sample[1])][0]
            - datetime.fromisoformat(alert["timestamp"]).timestamp()
            for end, alert in self._read("alert")
        ]

    @cached_property
    def stats(self) -> dict[str, Any]:
        """The last stats record, by dotted names such as capture.kernel_drops."""
        if not (records := deque(self._read("stats"), maxlen=1)):
            raise SpillwayError(f"Suricata logged no stats in {self.folder}")
        return flatten(records[0][1]["stats"])

    @property
    def memcap_drops(self) -> int:
        return sum(self.stats.get(name, 0) for name in _MEMCAP_COUNTERS)

    @property
    def rules_failed(self) -> int:
        return failed_rules.count(self.log)

    @property
    def failed_rules(self) -> list[FailedRule]:
        return failed_rules.find(self.log)

    def cpu_between(self, start: float, end: float) -> float:
        """CPU seconds used between two wall times."""
        before, after = np.interp([start, end], *np.array(self.cpu).T)
        return float(after - before)

    def _read(self, event_type: str | None) -> Iterator[tuple[int, Event]]:
        """Each event and the offset of its end. A killed sensor's torn last line is skipped."""
        end = 0
        with (self.folder / "eve.json").open("rb") as file:
            for line in file:
                end += len(line)
                if line.endswith(b"\n"):
                    event = json.loads(line.decode(errors="replace"))
                    if event_type in (None, event["event_type"]):
                        yield end, event
