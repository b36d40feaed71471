"""`spillway reload`."""

import argparse

from spillway.control import CommandRefusedError
from spillway.errors import SpillwayError
from spillway.live.connection import ask_suricata
from spillway.text import printable

_LONGEST_RULE_RELOAD = 900


def run(options: argparse.Namespace) -> None:
    try:
        changes = ask_suricata(options.socket, "spillway-reload", _LONGEST_RULE_RELOAD)
    except CommandRefusedError as error:
        raise SpillwayError(f"nothing was changed: {printable(error.cause)}") from error
    applied, restart = (printable(", ".join(changes[kind])) for kind in ("applied", "restart"))
    print(f"Applied: {applied}" if applied else "No setting that can change live has changed.")
    if restart:
        print(f"Needs a restart: {restart}")
