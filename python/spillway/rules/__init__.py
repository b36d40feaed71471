"""The built-in rule files, and what the lab needs to know about anyone's rules."""

import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from spillway.inputs.opening import opened
from spillway.inputs.rule_options import option, sid_of
from spillway.paths import from_environment

MARKERS = Path(__file__).with_name("markers.rules")
COSTLY = Path(__file__).with_name("costly.rules")
SNORT_MARKERS = Path(__file__).with_name("snort-markers.rules")
SNORT_CONFIG = Path(__file__).with_name("snort.lua")

_FIRST_DECOY = 9_100_000
_CROSS_FLOW = "threshold|detection_filter|xbits|hostbits"


def event_rules() -> list[Path]:
    """Suricata's own rules for malformed traffic, from the prefix of $SURICATA."""
    folder = from_environment("SURICATA").parents[1] / "share/suricata/rules"
    layers = ("decoder", "stream", "app-layer", "http", "tls", "dns")
    return [folder / f"{layer}-events.rules" for layer in layers]


def write_decoys(path: Path, count: int = 500, *, for_snort: bool = False) -> Path:
    """Rules that never match. As in a real rule set, their fast patterns often do."""
    separator = "," if for_snort else "; "
    draw = random.Random(0).randbytes
    path.write_text(
        "".join(
            f'alert ip any any -> any any (content:"|{draw(2).hex(" ")}|"{separator}fast_pattern; '
            f'content:"{draw(6).hex()}"; sid:{_FIRST_DECOY + number};)\n'
            for number in range(count)
        )
    )
    return path


def read(path: Path) -> bytes:
    """The text of a rule file, which may be compressed."""
    with opened(path) as file:
        return file.read()


def cross_flow_sids(paths: Iterable[Path]) -> frozenset[int]:
    """Rules whose alerts depend on other flows or on the clock, and so on the replay's speed."""
    return frozenset(sid for sid, rule in _active(paths) if option(rule, _CROSS_FLOW))


def messages(paths: Iterable[Path]) -> dict[int, str]:
    """Each rule's `msg`, by sid."""
    return {
        sid: re.sub(r"\\(.)", r"\1", message[1:-1])
        for sid, rule in _active(paths)
        if (message := option(rule, "msg"))
    }


def _active(paths: Iterable[Path]) -> Iterator[tuple[int, str]]:
    for path in paths:
        for line in read(path).decode(errors="replace").split("\n"):
            if not line.lstrip().startswith("#") and (sid := sid_of(line)) is not None:
                yield sid, line
