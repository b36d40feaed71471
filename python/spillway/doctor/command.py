"""Runs the checks, and prints each with its fix."""

import argparse
import os
import sys
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from spillway.doctor.check import Check, Outcome, failed, passed, warned
from spillway.doctor.engine import check_memcaps, check_plugin
from spillway.doctor.folders import check_folders
from spillway.doctor.interfaces import check_interfaces
from spillway.inputs import installation
from spillway.live.health import Health, Level
from spillway.live.status import examine
from spillway.text import printable

_INDENT, _WIDTH = 20, 100


def run(options: argparse.Namespace) -> None:
    config = options.config or os.environ.get("SURICATA_YAML")
    with TemporaryDirectory(prefix="spillway-") as name:
        folder = Path(name)
        suricata = installation.find(options, folder)
        health = examine(options.socket, interval=1, warn_delay=60)
        topics: dict[str, Iterable[Check]] = {
            "Plugin": check_plugin(suricata, Path(config) if config else None, folder),
            "Folders": check_folders(suricata),
            "Capture": check_interfaces(suricata, options.interface, health.level != Level.UNKNOWN),
            "Memcaps": check_memcaps(suricata),
            "Sensor": _check_sensor(health),
        }
        outcomes = [_show(topic, check) for topic, checks in topics.items() for check in checks]
    failures, warnings = outcomes.count(Outcome.FAILURE), outcomes.count(Outcome.WARNING)
    print(f"\nFailures: {failures}. Warnings: {warnings}.")
    sys.exit(bool(failures))


def _check_sensor(health: Health) -> Iterator[Check]:
    if health.level == Level.UNKNOWN:
        yield passed("none answers, so only the files were checked")
    elif not health.status:
        yield failed(
            "the running Suricata has no Spillway", "restart it, once the checks above pass"
        )
    elif not health.findings:
        yield passed("it is running, and has no trouble")
    else:
        for level, fact, advice in health.findings:
            yield (failed if level == Level.CRITICAL else warned)(fact, advice)


def _show(topic: str, check: Check) -> Outcome:
    label = f"{check.outcome.value:10}{topic}".ljust(_INDENT)
    print(
        textwrap.fill(
            printable(check.fact),
            _WIDTH,
            initial_indent=label,
            subsequent_indent=" " * _INDENT,
            break_on_hyphens=False,
            break_long_words=False,
        )
    )
    if check.fix:  # on one line, to be pasted
        print(f"{'':{_INDENT}}Fix: {printable(check.fix)}")
    return check.outcome
