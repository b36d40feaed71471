"""Runs the `spillway` command as an operator does."""

import subprocess

from spillway import paths
from spillway.sensor import Setup
from spillway.sensor.config import DEFAULTS

_OWN = "unix-command.filename", "stats.interval", "pcap-file.checksum-checks"


def spillway(*words: object) -> None:
    subprocess.run([paths.from_environment("SPILLWAY"), *map(str, words)], check=True, stdout=2)


def engine_options(setup: Setup) -> list[object]:
    """Gives an offline Suricata the rules and settings that the lab gives a sensor."""
    settings = {
        **DEFAULTS,
        "detect.sgh-mpm-caching-path": paths.cache("hyperscan"),
        **setup.settings,
    }
    words: list[object] = [word for path in setup.rules for word in ("--rules", path)]
    for key, value in settings.items():
        words += ["--set", f"{key}={value}"] * (key not in _OWN and not key.startswith("spillway."))
    return words
