"""Seeded, valid, heavy-tailed traffic with markers at known depths."""

from spillway.traffic.trace import Trace, generate
from spillway.traffic.workload import Workload

__all__ = ["Trace", "Workload", "generate"]
