"""The one capture format that the lab writes and replays: little-endian Ethernet pcap."""

import mmap
import struct
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from spillway.errors import SpillwayError

FILE_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
RECORD_HEADER = struct.Struct("<IIII")

_RESIDENT = 16 << 20


class PcapFile:
    """A mapped file, with the offset and length of its first `limit` frames, or of all."""

    def __init__(self, path: Path, limit: int | None = None) -> None:
        with path.open("rb") as file:
            header = file.read(len(FILE_HEADER))
            if header[:4] != FILE_HEADER[:4] or header[20:] != FILE_HEADER[20:]:
                raise SpillwayError(f"{path} is not a little-endian Ethernet pcap file")
            self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._released_at = 0
        bounds = self._record_bounds(limit)
        self.offsets = bounds[:-1] + RECORD_HEADER.size
        self.lengths = bounds[1:] - self.offsets
        self.size = int(bounds[-1])

    def _move_on(self, at: int) -> None:
        """Gives up the pages that have been read, so that a long file takes little memory."""
        if abs(at - self._released_at) > _RESIDENT:
            self.data.madvise(mmap.MADV_DONTNEED)
            self._released_at = at

    def _record_bounds(self, limit: int | None) -> NDArray[np.int64]:
        data, size, at = self.data, len(self.data), len(FILE_HEADER)
        bounds = array("q", [at])
        for _ in range(size if limit is None else limit):
            if at + RECORD_HEADER.size > size:
                break
            at += RECORD_HEADER.size + RECORD_HEADER.unpack_from(data, at)[2]
            if at > size:
                break
            bounds.append(at)
            self._move_on(at)
        return np.frombuffer(bounds, dtype=np.int64)

    def __len__(self) -> int:
        return len(self.offsets)

    def __iter__(self) -> Iterator[bytes]:
        for offset, length in zip(self.offsets.data, self.lengths.data, strict=True):
            self._move_on(offset)
            yield self.data[offset : offset + length]

    def contents(self) -> Iterator[bytes]:
        """The bytes of a pcap file that holds just these frames, piece by piece."""
        for at in range(0, self.size, _RESIDENT):
            self._move_on(at)
            yield self.data[at : min(at + _RESIDENT, self.size)]
