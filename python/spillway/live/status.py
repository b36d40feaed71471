"""`spillway status`."""

import argparse
import sys
import time
from pathlib import Path

from spillway.errors import SpillwayError
from spillway.live import forms, metrics
from spillway.live.connection import NotLoadedError, ask
from spillway.live.health import Finding, Health, Level, judge

_FORMS = {None: forms.as_text, "json": forms.as_json, "prometheus": metrics.as_text}
_CLEAR_SCREEN = "\x1b[H\x1b[J"


def run(options: argparse.Namespace) -> None:
    redraw = options.watch and not options.form and sys.stdout.isatty()
    while True:
        health = examine(options.socket, options.interval, options.warn_delay)
        print(_CLEAR_SCREEN * redraw + _FORMS[options.form](health), flush=True)
        if not options.watch:
            sys.exit(health.level)
        if not health.status:
            time.sleep(options.interval)


def examine(socket: Path | None, interval: float, warn_delay: float) -> Health:
    try:
        before, start = ask(socket, "spillway-status"), time.monotonic()
        time.sleep(interval)
        after = ask(socket, "spillway-status")
    except (SpillwayError, OSError) as error:
        level = Level.CRITICAL if isinstance(error, NotLoadedError) else Level.UNKNOWN
        return Health([Finding.of_sentence(level, str(error))])
    return judge(before, after, time.monotonic() - start, warn_delay)
