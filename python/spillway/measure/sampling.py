"""Plain packet sampling, as a baseline. It precedes the replay, and costs the sensor nothing."""

from pathlib import Path
from random import Random
from typing import NamedTuple

from spillway.traffic.pcap import FILE_HEADER, RECORD_HEADER, PcapFile


class Sampling(NamedTuple):
    method: str  # systematic, stratified or random
    share: float

    def apply(self, pcap: PcapFile, path: Path) -> int:
        """Writes the chosen packets, and returns their number."""
        chosen = self.choose(len(pcap))
        with path.open("wb") as file:
            file.write(FILE_HEADER)
            for keep, frame in zip(chosen, pcap, strict=True):
                if keep:
                    file.write(RECORD_HEADER.pack(0, 0, len(frame), len(frame)) + frame)
        return sum(chosen)

    def choose(self, packets: int) -> bytearray:
        random = Random(packets)
        if self.method == "random":
            return bytearray(random.random() < self.share for _ in range(packets))
        chosen = bytearray(packets)
        for stratum in range(int(packets * self.share)):
            start, end = int(stratum / self.share), min(int((stratum + 1) / self.share), packets)
            chosen[start if self.method == "systematic" else random.randrange(start, end)] = True
        return chosen
