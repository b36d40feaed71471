"""`spillway status`."""

import argparse
import sys
import time

from spillway.errors import SpillwayError
from spillway.live import forms
from spillway.live.connection import NotLoadedError, ask
from spillway.live.health import Health, Level, judge

_FORMS = {None: forms.as_text, "json": forms.as_json, "prometheus": forms.as_prometheus}
_CLEAR_SCREEN = "\x1b[H\x1b[J"


def run(options: argparse.Namespace) -> None:
    redraw = options.watch and not options.form and sys.stdout.isatty()
    while True:
        health = _examine(options)
        print(_CLEAR_SCREEN * redraw + _FORMS[options.form](health), flush=True)
        if not options.watch:
            sys.exit(health.level)
        if not health.status:
            time.sleep(options.interval)


def _examine(options: argparse.Namespace) -> Health:
    try:
        [before], start = ask(options.socket, "spillway-status"), time.monotonic()
        time.sleep(options.interval)
        [after] = ask(options.socket, "spillway-status")
    except NotLoadedError as error:
        return Health(Level.CRITICAL, [str(error)])
    except (SpillwayError, OSError) as error:
        return Health(Level.UNKNOWN, [str(error)])
    return judge(before, after, time.monotonic() - start, options.warn_delay)
