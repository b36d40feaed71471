#!/usr/bin/env python3
"""Three times capacity under AF_XDP and DPDK, with a disk, beside stock Suricata.

Capacity is that of stock Suricata under af-packet. The quota is lifted when the traffic ends.
"""

from harness import STOCK, Case, Column, Run, main
from spillway.measure import Trial
from spillway.sensor.config import DPDK_FRAMES

TABLE = [
    Column("All alerts", "all", ".1%"),
    Column("Missed", "missed", ".0f"),
    Column("Invented", "invented", ".0f"),
    Column("Dropped in capture", "unread", ".2%"),
    Column("Deferred", "deferred", ".1%"),
    Column("Discarded", "discarded", ".2%"),
]


def measure(trial: Trial) -> Run:
    """DPDK's virtual device does not count its drops."""
    seen = trial.share_of_packets("spillway.packets.seen") or trial.share_of_packets("decoder.pkts")
    return {"unread": 1 - seen, "deferred": trial.share_of_packets("spillway.packets.deferred")}


CASES = [
    Case(
        method,
        mode,
        [3],
        ring_size=DPDK_FRAMES,
        measure=measure,
        disk=mode != STOCK,
        options={"capture": method},
        throttled_drain=0,
    )
    for method in ("af-xdp", "dpdk")
    for mode in (STOCK, "auto")
]

if __name__ == "__main__":
    main(__doc__, CASES, TABLE, brief=True)
