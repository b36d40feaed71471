"""An overload of harmless flows, on a file's clock, with the flows of a test among them."""

from pathlib import Path

from probes import download
from simulated import RATE, Timeline, slow
from wire import Talk, spread

from spillway.sensor import Setup

RULES = Path(__file__).with_name("triage.rules")
STOCK = Setup(rules=[RULES], eve=["alert", "flow"])
ONSET = 2  # seconds, after which new flows have to wait


def crowd(seconds):
    """Heads alone, which are over three times what the engine takes."""
    frames = []
    while len(frames) < seconds * RATE:
        frames += download(Talk(80), 1000).close().frames
    return frames


def amid_crowd(*sequences, seconds=2):
    """Each sequence is spread over that time."""
    return Timeline().send(crowd(ONSET)).send(spread(crowd(seconds), *sequences)).send(crowd(1))


def in_turn(talks):
    return [frame for talk in talks for frame in talk.frames]


def triaging(mode=None, **settings):
    return slow(STOCK, mode, **settings)


def delay(alert):
    return alert.get("spillway", {}).get("delay_ms", 0) / 1000


def is_promoted(alert):
    return alert.get("spillway", {}).get("promoted", False)


def counter(result, name):
    return result.stats[f"spillway.triage.{name}"]
