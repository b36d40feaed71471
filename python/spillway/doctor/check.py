"""The outcome of one check."""

import argparse
from enum import Enum
from typing import NamedTuple

from spillway.arguments import size
from spillway.inputs.installation import Suricata


class Outcome(Enum):
    OK = "ok"
    WARNING = "warning"
    FAILURE = "FAILED"


class Check(NamedTuple):
    outcome: Outcome
    fact: str
    fix: str = ""


def passed(fact: str) -> Check:
    return Check(Outcome.OK, fact)


def warned(fact: str, fix: str) -> Check:
    return Check(Outcome.WARNING, fact, fix)


def failed(fact: str, fix: str) -> Check:
    return Check(Outcome.FAILURE, fact, fix)


def is_off(value: object) -> bool:
    return str(value).lower() in ("no", "false", "off", "0")


def size_setting(suricata: Suricata, key: str, default: str) -> int:
    """A value that cannot be read counts as the default, since `suricata -T` reports it."""
    try:
        return size(str(suricata.setting(key) or default))
    except argparse.ArgumentTypeError:
        return size(default)
