"""Names the rules that an engine could not load, as they stand in the user's own files."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from spillway.inputs.rule_options import sid_of
from spillway.inputs.rulesets import END_OF_PART
from spillway.text import printable

_SHOWN = 10
_SURICATAS = re.compile(r'error parsing signature ".*" from file (.+) at line (\d+)')
_SNORTS = re.compile(r"(?m)^ERROR: (/.+?\.rules):(\d+) ")


class FailedRule(NamedTuple):
    sid: int | None
    file: str
    line: int

    def __str__(self) -> str:
        place = f"{self.file}, line {self.line}"
        return place if self.sid is None else f"sid {self.sid} ({place})"


def count(log: str) -> int:
    """Suricata states no total if no rule at all has loaded."""
    found = re.search(r"successfully loaded, (\d+) rules failed", log)
    return int(found[1]) if found else len(_SURICATAS.findall(log))


def find(log: str) -> list[FailedRule]:
    """The files that the engine read must still exist."""
    numbers = defaultdict(set)
    for complaint in _SURICATAS, _SNORTS:
        for name, number in complaint.findall(log):
            numbers[Path(name)].add(int(number))
    return [rule for path in numbers if path.is_file() for rule in _trace(path, numbers[path])]


def describe(total: int, rules: Sequence[FailedRule]) -> str:
    """Empty if none failed."""
    names = list(map(str, rules[:_SHOWN]))
    if names and total > len(names):
        names.append(f"and {total - len(names):,} more")
    listed = f": {', '.join(names)}" if names else ""
    return printable(f"{total:,} rule(s) failed to load{listed}") if total else ""


def _trace(path: Path, numbers: set[int]) -> Iterator[FailedRule]:
    start = 0
    pending: list[tuple[int | None, int]] = []
    lines = path.read_bytes().decode(errors="replace").split("\n")
    for number, line in enumerate([*lines, END_OF_PART + json.dumps(str(path))], 1):
        if line.startswith(f'{END_OF_PART}"'):
            source = json.loads(line.removeprefix(END_OF_PART))
            yield from (FailedRule(sid, source, at) for sid, at in pending)
            start, pending = number, []
        elif number in numbers:
            pending.append((sid_of(line), number - start))
