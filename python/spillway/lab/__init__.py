"""A private wire, a paced sender and a CPU quota. All need root."""

from spillway.lab.network import Lab
from spillway.lab.quota import CpuQuota
from spillway.lab.schedule import Phase, Sent

__all__ = ["CpuQuota", "Lab", "Phase", "Sent"]
