"""The command lines of the commands that talk to a running sensor."""

import argparse
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from spillway.arguments import duration, later, period

_ORDERS = {
    "pass": "make a running sensor send every packet to the engine, as if unmodified",
    "resume": "end a pass",
    "drop-backlog": "make a running sensor discard every packet that is waiting",
}


def _address(text: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{text.strip()}")
        if parts.hostname and parts.port:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:9918")


def add_socket_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-s", "--socket", type=Path, help="Suricata's command socket (default: the usual places)"
    )


def _add_delay_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--warn-delay",
        type=duration,
        default="60s",
        metavar="TIME",
        help="warn once a packet has waited this long (default: 60s)",
    )


def add_commands(add: Callable[[str, str], argparse.ArgumentParser]) -> None:
    def add_live(name: str, summary: str) -> argparse.ArgumentParser:
        parser = add(name, summary)
        add_socket_option(parser)
        return parser

    status = add_live("status", "ask a running sensor how it is doing")
    status.epilog = "exit status: 0 OK, 1 warning, 2 critical, 3 no answer"
    status.set_defaults(run=later("spillway.live.status"))
    status.add_argument("--watch", action="store_true", help="repeat until Ctrl-C")
    status.add_argument(
        "--interval", type=period, default=1, metavar="TIME", help="for rates (default: 1s)"
    )
    _add_delay_option(status)
    form = status.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_const", dest="form", const="json")
    form.add_argument("--prometheus", action="store_const", dest="form", const="prometheus")

    exporter = add_live("exporter", "serve a running sensor's figures to Prometheus")
    exporter.set_defaults(run=later("spillway.live.exporter"))
    exporter.add_argument(
        "--listen",
        type=_address,
        default="127.0.0.1:9918",
        metavar="HOST:PORT",
        help="default: 127.0.0.1:9918",
    )
    _add_delay_option(exporter)

    reload = add_live("reload", "make a running Suricata read its `spillway:` section again")
    reload.set_defaults(run=later("spillway.live.reload"))

    for name, summary in _ORDERS.items():
        add_live(name, summary).set_defaults(run=later("spillway.live.orders"), order=name)
