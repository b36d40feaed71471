"""An operator's capture as the lab replays it: in order, and as often as it takes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from hashlib import blake2b
from itertools import count
from pathlib import Path

from spillway.addresses import CAPTURED_HOSTS, EXTERNAL, HOME
from spillway.inputs.capture_sets import CaptureSet
from spillway.traffic.frames import Frames
from spillway.traffic.links import SUPPORTED, ip_packet
from spillway.traffic.rewrite import rewrite
from spillway.traffic.trace import GrowingFile

_REMEMBERED_ADDRESSES = 1 << 16


@dataclass(frozen=True)
class Recording:
    captures: CaptureSet
    is_home: Callable[[bytes], bool]
    keep_addresses: bool = False  # in the first pass; they must be the lab's already


class LoopedCapture(GrowingFile):
    """Each pass has addresses of its own. They come from a hash, so memory stays bounded."""

    def __init__(self, path: Path, recording: Recording) -> None:
        self._recording = recording
        self.passes = 0
        # In the first pass.
        self.read = 0
        self.left_out = 0
        super().__init__(path, self._loop())
        self.grow(1)  # a bad file fails now, not after the rules have loaded

    def _loop(self) -> Frames:
        for self.passes in count(1):
            translate = lru_cache(_REMEMBERED_ADDRESSES)(partial(self._address, self.passes))
            for packet in self._recording.captures:
                ip = ip_packet(packet)
                frame = rewrite(ip, translate) if ip else None
                if self.passes == 1:
                    self.read += 1
                    self.left_out += frame is None
                if frame:
                    yield frame
            if self.read == self.left_out:
                raise self._recording.captures.refuse(f"it holds no IP packet on {SUPPORTED}")

    def _address(self, number: int, packed: bytes) -> bytes:
        if number == 1 and self._recording.keep_addresses:
            return packed
        side = HOME if self._recording.is_home(packed) else EXTERNAL
        luck = int.from_bytes(blake2b(number.to_bytes(8) + packed, digest_size=8).digest())
        return side.address(
            4 if len(packed) == 4 else 6, CAPTURED_HOSTS[luck % len(CAPTURED_HOSTS)]
        )
