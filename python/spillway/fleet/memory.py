"""Suits the allocator and the collector to a process through which megabytes pass all day."""

import ctypes
import gc

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KEPT = 32 << 20


def tune() -> None:
    # Otherwise each copy of a job gets fresh pages, whose faults took a quarter of `ship`'s time.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # glibc has it
        mallopt(_M_MMAP_THRESHOLD, _KEPT)
        mallopt(_M_TRIM_THRESHOLD, 2 * _KEPT)
    # Packets form no cycles, and a batch has tens of thousands.
    gc.set_threshold(200_000)
