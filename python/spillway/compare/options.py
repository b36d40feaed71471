"""The command line of `spillway compare`."""

import argparse
from pathlib import Path
from typing import Any

from spillway.arguments import (
    MODES,
    add_capture_option,
    add_sensor_options,
    count,
    later,
    load,
    positive,
    run_length,
    setting,
    several,
    size,
    word,
)

TUNED = ("tuned", "tuned-4kb", "tuned-32kb")
UNMODIFIED = ("stock", *TUNED)
CAPTURE_MODES = tuple(f"capture-{mode}" for mode in MODES)
NO_TRIAGE = "no-triage"  # `auto` without it
RELAY = "relay"  # `auto` in that, for Snort
SAMPLERS = ("systematic", "stratified", "random")
CONTENDERS = (*UNMODIFIED, *MODES, *CAPTURE_MODES, NO_TRIAGE, *SAMPLERS)
_FOR_SURICATA, _FOR_SNORT = "stock,tuned,auto,capture-auto", f"stock,auto,{RELAY}"
_GROUPS = {
    "modes": ("stock", "tuned", *MODES, *CAPTURE_MODES),
    "tunings": TUNED,
    "triage": ("auto", NO_TRIAGE),
    "sampling": SAMPLERS,
    "all": CONTENDERS,
}


def _contender(text: str) -> str:
    if (name := word(text)) not in (known := [*CONTENDERS, RELAY, *_GROUPS]):
        raise argparse.ArgumentTypeError(f"there is no {text!r}; there are: {', '.join(known)}")
    return name


def _run(**arguments: Any) -> None:
    words = arguments["contenders"] or (_FOR_SNORT if arguments["snort"] else _FOR_SURICATA).split(
        ","
    )
    # Stock always runs, as the verdict rests on it.
    names = {"stock", *(name for each in words for name in _GROUPS.get(each, [each]))}
    arguments["contenders"] = [name for name in (*CONTENDERS, RELAY) if name in names]
    later(f"spillway.compare.{'logs' if arguments['eve'] else 'sweep'}")(**arguments)


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_run)
    add = parser.add_mutually_exclusive_group().add_argument
    add_capture_option(add, required=False)
    add(
        "--eve",
        type=Path,
        nargs=2,
        metavar=("A", "B"),
        help="instead of the lab, which needs root, compare two sensors' logs",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="for report.html and report.json (default: spillway-report; with --eve, none)",
    )
    add_sensor_options(parser)
    parser.add_argument(
        "--snort",
        type=Path,
        metavar="FILE",
        help="compare this Snort 3 instead; --config is then its Lua, and --plugin the DAQ module",
    )

    add = parser.add_argument_group("the lab").add_argument
    add(
        "--load",
        **several(load),
        metavar="X",
        help="times the capacity of stock Suricata (default: 0.5,2,4)",
    )
    add(
        "--contenders",
        **several(_contender),
        metavar="NAME",
        help=f"of {', '.join([*CONTENDERS, *_GROUPS])} (default: {_FOR_SURICATA}; "
        f"with --snort, {_FOR_SNORT})",
    )
    add("--repeats", type=count, default=3, metavar="N", help="default: %(default)s")
    add(
        "--seconds",
        type=run_length,
        default=10,
        metavar="TIME",
        help="of traffic a run, at most 1h (default: 10)",
    )
    add("--memory", type=size, default="64mb", metavar="SIZE", help="of buffer (default: 64mb)")
    add("--no-disk", action="store_true", help="give Spillway no spool folder")
    add("--workers", type=count, default=1, metavar="N", help="default: 1")
    add(
        "--quota",
        type=positive,
        metavar="SHARE",
        help="of a core (default: 0.25, or what the sender needs)",
    )
    add("--capacity", type=positive, metavar="PPS", help="at that quota, to skip measuring it")
    add("--seed", type=int, default=1, help="of generated traffic (default: 1)")
    add("--keep-addresses", action="store_true", help="for a capture already in the lab's ranges")
    add("--keep-logs", action="store_true", help="keep each run's logs in DIR/runs")
    add(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="an engine or spillway.* setting, for every contender",
    )
