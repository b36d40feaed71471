"""The built-in rule files, and what the lab needs to know about anyone's rules."""

import lzma
import random
import re
from collections.abc import Iterable
from pathlib import Path

from spillway.errors import SpillwayError
from spillway.paths import from_environment

MARKERS = Path(__file__).with_name("markers.rules")
COSTLY = Path(__file__).with_name("costly.rules")
SNORT_MARKERS = Path(__file__).with_name("snort-markers.rules")
SNORT_CONFIG = Path(__file__).with_name("snort.lua")

_FIRST_DECOY = 9_100_000
_SID = re.compile(rb"[(;]\s*sid\s*:\s*(\d+)")
_MESSAGE = re.compile(rb'[(;]\s*msg\s*:\s*"((?:[^"\\]|\\.)*)"')
_CROSS_FLOW = re.compile(rb"[(;]\s*(threshold|detection_filter|xbits|hostbits)\s*:")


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
    """The text of a rule file, which may be xz-compressed."""
    try:
        data = path.read_bytes()
        return lzma.decompress(data) if path.suffix == ".xz" else data
    except (OSError, lzma.LZMAError) as error:
        raise SpillwayError(f"cannot read the rules in {path}: {error}") from error


def cross_flow_sids(paths: Iterable[Path]) -> frozenset[int]:
    """Rules whose alerts depend on other flows or on the clock, and so on the replay's speed."""
    return frozenset(
        int(sid[1])
        for path in paths
        for line in read(path).splitlines()
        if not line.lstrip().startswith(b"#")
        and _CROSS_FLOW.search(line)
        and (sid := _SID.search(line))
    )


def messages(paths: Iterable[Path]) -> dict[int, str]:
    """Each rule's `msg`, by sid."""
    return {
        int(sid[1]): re.sub(rb"\\(.)", rb"\1", message[1]).decode(errors="replace")
        for path in paths
        for line in read(path).splitlines()
        if (sid := _SID.search(line)) and (message := _MESSAGE.search(line))
    }
