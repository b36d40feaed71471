"""The command line of `spillway spool`."""

import argparse
from collections.abc import Callable
from pathlib import Path

from spillway.arguments import add_key_option, duration
from spillway.spool import export, listing, purge


def add_to(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def add(name: str, run: Callable[..., None], summary: str) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary)
        action.add_argument("directory", type=Path, metavar="DIR", help="spillway.spool.directory")
        action.set_defaults(run=run)
        return action

    action = add("list", listing.run, "show what each run of the sensor has on disk")
    action.add_argument("--json", action="store_true", dest="as_json", help="print JSON")
    add_key_option(action)

    action = add("export", export.run, "write the packets as pcapng, for tshark or suricata -r")
    action.add_argument("-o", "--output", required=True, metavar="FILE", help="- for stdout")
    action.add_argument("--run", dest="only", metavar="RUN", help="only this run")
    action.add_argument("--link-type", type=int, metavar="N", help="only this link type")
    action.add_argument("--force", action="store_true", help="overwrite FILE")
    add_key_option(action)

    action = add("purge", purge.run, "remove leftovers; a running sensor's files stay")
    action.add_argument("--run", dest="only", metavar="RUN", help="only this run")
    action.add_argument(
        "--older-than", type=duration, metavar="TIME", help="only files last written this long ago"
    )
