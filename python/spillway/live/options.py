"""The command lines of `spillway status`, `pass`, `resume` and `drop-backlog`."""

import argparse
from collections.abc import Callable
from pathlib import Path

from spillway.arguments import duration, later, positive

_ORDERS = {
    "pass": "make a running sensor send every packet to the engine, as if unmodified",
    "resume": "end a pass",
    "drop-backlog": "make a running sensor discard every packet that is waiting",
}


def add_commands(add: Callable[[str, str], argparse.ArgumentParser]) -> None:
    def add_live(name: str, summary: str) -> argparse.ArgumentParser:
        parser = add(name, summary)
        parser.add_argument(
            "-s",
            "--socket",
            type=Path,
            help="Suricata's command socket (default: the usual places)",
        )
        return parser

    status = add_live("status", "ask a running sensor how it is doing")
    status.epilog = "exit status: 0 OK, 1 warning, 2 critical, 3 no answer"
    status.set_defaults(run=later("spillway.live.status"))
    status.add_argument("--watch", action="store_true", help="repeat until Ctrl-C")
    status.add_argument(
        "--interval", type=positive, default=1, metavar="S", help="for rates (default: 1)"
    )
    status.add_argument(
        "--warn-delay",
        type=duration,
        default="60s",
        metavar="TIME",
        help="warn once a packet has waited this long (default: 60s)",
    )
    form = status.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_const", dest="form", const="json")
    form.add_argument("--prometheus", action="store_const", dest="form", const="prometheus")

    for name, summary in _ORDERS.items():
        add_live(name, summary).set_defaults(run=later("spillway.live.orders"), order=name)
