"""Runs the real Suricata, on a file or in the lab, and collects what it did."""

from spillway.sensor.config import Setup
from spillway.sensor.process import Sensor, run_offline
from spillway.sensor.result import Event, Result

__all__ = ["Event", "Result", "Sensor", "Setup", "run_offline"]
