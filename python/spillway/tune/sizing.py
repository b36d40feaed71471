"""The spool that a burst needs."""

import math
from typing import Any

from spillway.tune.options import Burst

_RECORD_OVERHEAD = 60  # bytes a packet, padding included
_MARGIN = 1.25
# The link is not silent after the burst, so only this share of the engine works off the backlog.
_SPARE = 0.5
# A quarter of the memory takes the traffic while the disk stalls.
LONGEST_STALL = 0.5  # seconds
LONGEST_DELAY = 7 * 24 * 60  # minutes, the most that max-delay may be
_DEFAULT_MEMORY = 256  # MB


def size_spool(uncut: dict[str, Any], workers: int, burst: Burst, seconds: float) -> dict[str, Any]:
    capacity = workers * uncut["bytes"] / max(uncut["engine_seconds"], 1e-6)
    rate = burst.amount * capacity if burst.relative else burst.amount
    # Heads cost more than the tails that wait, so nearly all bytes may have to.
    backlog = rate * seconds if rate > capacity else 0
    stored = backlog * (1 + _RECORD_OVERHEAD * uncut["packets"] / uncut["bytes"])
    drain = max(rate / capacity - 1, 0) * seconds / _SPARE
    delay = math.ceil(_MARGIN * (seconds + drain) / 60)
    return {
        "capacity_bits_per_second": 8 * capacity,
        "burst_bits_per_second": 8 * rate,
        "burst_seconds": seconds,
        "backlog_bytes": round(stored),
        "drain_seconds": drain,
        "disk_bytes_per_second": round(stored / seconds),
        "memory_mb": max(math.ceil(4 * LONGEST_STALL * stored / seconds / 2**20), _DEFAULT_MEMORY),
        "workers": workers,
        "measured_bits_per_second": 8 * capacity / workers,
        "max_size_gb": max(math.ceil(_MARGIN * stored / 2**30), 1),
        "max_delay_minutes": min(max(delay, 10), LONGEST_DELAY),
    }
