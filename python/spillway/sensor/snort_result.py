"""What a finished Snort left, in the terms of Suricata's log."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from spillway import times
from spillway.control import flatten
from spillway.sensor.result import Event, Result

FINAL_STATUS = "status.json"


def daq_counters(console: str) -> dict[str, int]:
    """From the latest statistics that Snort printed. It leaves out those that are zero."""
    section = re.split(r"(?m)^-{10,}", console.rpartition("\ndaq\n")[2])[0]
    return {name: int(value) for name, value in re.findall(r"(\w+): (\d+)", section)}


class SnortResult(Result):
    @property
    def log(self) -> str:
        return (self.folder / "console.log").read_text(errors="replace")

    @cached_property
    def stats(self) -> dict[str, Any]:
        stats: dict[str, Any] = {"capture.kernel_drops": daq_counters(self.log).get("dropped", 0)}
        if (status := self.folder / FINAL_STATUS).exists():
            stats |= flatten(json.loads(status.read_text()))
        return stats

    def _read(self, event_type: str | None) -> Iterator[tuple[int, Event]]:
        end = 0
        log = self.folder / "eve.json"
        for line in log.read_bytes().splitlines(keepends=True) if log.exists() else []:
            end += len(line)
            if line.endswith(b"\n") and event_type in (None, "alert"):
                yield end, _as_eve(json.loads(line))


def _as_eve(alert: dict[str, Any]) -> Event:
    time = alert["seconds"] * times.SECOND + int(alert["timestamp"].rpartition(".")[2])
    names = {"src_addr": "src_ip", "dst_addr": "dest_ip", "src_port": "src_port"}
    names |= {"dst_port": "dest_port", "proto": "proto", "pkt_num": "pcap_cnt"}
    return {
        "event_type": "alert",
        "timestamp": times.iso(time),
        "alert": {"signature_id": alert["sid"]},
        **{ours: alert[theirs] for theirs, ours in names.items() if theirs in alert},
    }
