"""What the parts of the speed benchmark share."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import count
from pathlib import Path

from spillway.sensor import Setup, run_offline
from spillway.traffic import Trace, Workload, generate

PACKETS = 400_000


@dataclass
class Bench:
    stock: Setup
    options: argparse.Namespace
    scratch: Path
    _folders: Iterator[int] = field(default_factory=count)

    def folder(self) -> Path:
        (made := self.scratch / str(next(self._folders))).mkdir()
        return made

    def traffic(self, packets: int) -> Trace:
        workload = Workload(seed=self.options.seed, captures=self.options.traces)
        return generate(self.folder() / "trace.pcap", packets, workload)

    @cached_property
    def trace(self) -> Trace:
        return self.traffic(PACKETS)

    def file_rate(self) -> float:
        """Packets a second that stock reads from a file, from its first alert to its last."""
        result = run_offline(self.stock, self.trace.path, self.folder())
        logged = [
            (alert["pcap_cnt"], datetime.fromisoformat(alert["timestamp"]).timestamp() + delay)
            for alert, delay in zip(result.alerts, result.alert_delays, strict=True)
            if "pcap_cnt" in alert
        ]
        (first, start), (last, end) = logged[0], logged[-1]
        return float((last - first) / (end - start))
