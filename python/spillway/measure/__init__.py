"""Experiments: capacity, trials under load, and their scores against the ground truth."""

from spillway.measure.alerts import HEAD, Alert, alert_key
from spillway.measure.scoring import Score, Tally, score
from spillway.measure.testbed import Testbed, Trial
from spillway.measure.truth import ground_truth

__all__ = [
    "HEAD",
    "Alert",
    "Score",
    "Tally",
    "Testbed",
    "Trial",
    "alert_key",
    "ground_truth",
    "score",
]
