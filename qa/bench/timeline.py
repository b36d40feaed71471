"""Real captures, moved in time to follow each other with a pause that ends every flow."""

import os
import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any
from zlib import crc32

from scapy.utils import RawPcapReader

from spillway.traffic.pcap import FILE_HEADER, RECORD_HEADER

SECOND = 1_000_000
PAUSE = 3600 * SECOND  # longer than every flow timeout
START = 1_000_000_000 * SECOND


def read_capture(path: Path) -> Iterator[tuple[int, int, bytes]]:
    """Link type, microseconds and frame."""
    with RawPcapReader(str(path)) as reader:
        meta: Any  # pcap and pcapng files each have their own kind
        for frame, meta in reader:
            if hasattr(meta, "tsresol"):
                ticks = (meta.tshigh or 0) << 32 | (meta.tslow or 0)
                yield meta.linktype, ticks * SECOND // meta.tsresol, frame
            else:
                micros = meta.usec // 1000 if reader.nano else meta.usec
                yield reader.linktype, meta.sec * SECOND + micros, frame


class Timeline:
    """A folder for `suricata -r`, with a file for each capture and link type."""

    def __init__(self, captures: list[Path], folder: Path) -> None:
        self.folder = folder
        self.packets = 0
        self.checksums: set[int] = set()
        self._now = START
        self._starts: list[int] = []
        self._names: list[str] = []
        folder.mkdir()
        for capture in captures:
            by_link = defaultdict(list)
            for link, time, frame in read_capture(capture):
                by_link[link].append((time, frame))
            for link, packets in by_link.items():
                self._append(capture.name, link, packets)

    def capture_at(self, timestamp: str) -> str:
        time = datetime.fromisoformat(timestamp).timestamp() * SECOND
        return self._names[bisect_right(self._starts, time + PAUSE / 2) - 1]

    def _append(self, name: str, link: int, packets: list[tuple[int, bytes]]) -> None:
        self._now += PAUSE
        self._starts.append(self._now)
        self._names.append(name)
        path = self.folder / f"{len(self._names):06}.pcap"
        with path.open("wb") as file:
            file.write(FILE_HEADER[:16] + struct.pack("<II", 262144, link))
            previous = packets[0][0]
            for time, frame in packets:
                # Some captures leap by years, either way.
                self._now += max(-SECOND, min(time - previous, PAUSE))
                previous = time
                file.write(RECORD_HEADER.pack(*divmod(self._now, SECOND), len(frame), len(frame)))
                file.write(frame)
                self.checksums.add(crc32(frame))
        self.packets += len(packets)
        os.utime(path, (START // SECOND + len(self._names),) * 2)  # Suricata reads by age
