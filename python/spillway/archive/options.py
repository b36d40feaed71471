"""The command lines of `spillway get` and `spillway archive`."""

import argparse
from collections.abc import Callable
from pathlib import Path

from spillway.arguments import add_key_option, add_span_options, duration, later

_FOLDER = "spillway.archive.directory"


def add_commands(add: Callable[[str, str], argparse.ArgumentParser]) -> None:
    parser = add("get", "write a flow's packets from the archive as pcapng")
    parser.set_defaults(run=later("spillway.archive.get"))
    parser.add_argument(
        "query", metavar="QUERY", help="an EVE line, a Community ID or a BPF filter; - for stdin"
    )
    parser.add_argument("--archive", type=Path, required=True, metavar="DIR", help=_FOLDER)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="- for stdout")
    parser.add_argument("--force", action="store_true", help="overwrite FILE")
    add_span_options(parser)
    add_key_option(parser)

    actions = add("archive", "list, pin or remove what the archive holds").add_subparsers(
        required=True, metavar="ACTION"
    )

    def add_action(name: str, summary: str) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary)
        action.add_argument("directory", type=Path, metavar="DIR", help=_FOLDER)
        action.set_defaults(run=later("spillway.archive.upkeep"), action=name)
        return action

    action = add_action("list", "show how far back it reaches, how thin it is, and its pins")
    action.add_argument("--json", action="store_true", dest="as_json", help="print JSON")

    action = add_action("pin", "keep a flow or a time from being thinned")
    action.add_argument(
        "--flow", dest="query", metavar="QUERY", help="an EVE line or a Community ID"
    )
    action.add_argument("--remove", metavar="PIN", help="take out the pin of that name instead")
    add_span_options(action)
    add_key_option(action)

    action = add_action("purge", "remove packets, pinned or not")
    action.add_argument(
        "--older-than", type=duration, metavar="TIME", help="only files begun this long ago"
    )
