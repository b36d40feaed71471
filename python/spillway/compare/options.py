"""The command line of `spillway compare`."""

import argparse
from pathlib import Path

from spillway.arguments import (
    MODES,
    add_sensor_options,
    count,
    later,
    positive,
    setting,
    several,
    size,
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


def _contenders(text: str) -> list[str]:
    """Stock always runs, as the verdict rests on it."""
    names = {name for word in text.split(",") for name in _GROUPS.get(word, [word])}
    if unknown := names - {*CONTENDERS, RELAY}:
        known = ", ".join([*CONTENDERS, RELAY, *_GROUPS])
        raise argparse.ArgumentTypeError(f"there is no {min(unknown)!r}; there are: {known}")
    return [name for name in (*CONTENDERS, RELAY) if name in names | {"stock"}]


def _run(**arguments: object) -> None:
    usual = _FOR_SNORT if arguments["snort"] else _FOR_SURICATA
    arguments["contenders"] = arguments["contenders"] or _contenders(usual)
    later(f"spillway.compare.{'logs' if arguments['eve'] else 'sweep'}")(**arguments)


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_run)
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--pcap",
        type=Path,
        metavar="PATH",
        help="a capture or a folder (default: generate traffic)",
    )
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
        type=several(positive),
        action="extend",
        metavar="X[,X...]",
        help="times the capacity of stock Suricata (default: 0.5,2,4)",
    )
    add(
        "--contenders",
        type=_contenders,
        metavar="LIST",
        help=f"of {', '.join([*CONTENDERS, *_GROUPS])} (default: {_FOR_SURICATA}; "
        f"with --snort, {_FOR_SNORT})",
    )
    add("--repeats", type=count, default=3, metavar="N", help="default: %(default)s")
    add("--seconds", type=positive, default=10, metavar="S", help="of traffic a run (default: 10)")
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
