"""Writes a workload to a pcap file."""

from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from random import Random

from spillway.traffic.frames import Frames
from spillway.traffic.lanes import plan_lanes
from spillway.traffic.markers import Planted
from spillway.traffic.pcap import FILE_HEADER, RECORD_HEADER
from spillway.traffic.sessions import Sessions
from spillway.traffic.workload import Workload

_EPOCH = 1_700_000_000


class GrowingFile:
    """A pcap file that takes as many frames as it is asked for. The first N are always the same."""

    def __init__(self, path: Path, frames: Frames, rate: int = Workload.rate) -> None:
        self.path = path
        self.markers: Planted = {}
        self.packets = 0
        self._frames = frames
        self._rate = rate
        path.write_bytes(FILE_HEADER)

    def grow(self, packets: int) -> None:
        """Makes the file hold at least this many packets."""
        self._append(islice(self._frames, max(0, packets - self.packets)))

    def _append(self, frames: Iterable[bytes]) -> None:
        rate, pack = self._rate, RECORD_HEADER.pack
        with self.path.open("ab", buffering=1 << 20) as file:
            for frame in frames:
                seconds, micros = divmod(self.packets * 1_000_000 // rate, 1_000_000)
                file.write(pack(_EPOCH + seconds, micros, len(frame), len(frame)) + frame)
                self.packets += 1


class Trace(GrowingFile):
    """Generated traffic, which depends on the workload alone."""

    def __init__(self, path: Path, workload: Workload) -> None:
        self._random = Random(workload.seed)
        sessions = Sessions(workload, self._random)
        self._lanes = plan_lanes(workload, sessions, self._random)
        super().__init__(path, self._interleave(), workload.rate)
        self.workload = workload
        self.markers = sessions.planted

    def finish(self) -> None:
        """Runs the open flows to their ends, one after another."""
        self._append(chain.from_iterable(flow for lane in self._lanes for flow in lane.flows))

    def _interleave(self) -> Frames:
        shares, draw = [lane.share for lane in self._lanes], self._random.random
        while True:
            for lane in self._random.choices(self._lanes, shares, k=1024):
                yield lane.next_frame(draw())


def generate(path: Path, packets: int, workload: Workload | None = None) -> Trace:
    """Writes exactly this many packets, so the last flows stay open until `Trace.finish`."""
    trace = Trace(path, workload or Workload())
    trace.grow(packets)
    return trace
