"""Says what a hunt could not have seen."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from spillway import text, times
from spillway.archive.slots import HEADS, Archive
from spillway.spool.block import Note, NoteKind
from spillway.spool.segment import Block
from spillway.table import format_table
from spillway.times import Span

_SILENCE = 60 * times.SECOND
_COUNTS = {
    NoteKind.THINNED: "packets_thinned",
    NoteKind.SKIPPED: "packets_skipped",
    NoteKind.WITHHELD: "packets_withheld",
}
_HEADER = ("From", "To", "Kept of each flow", "Inspected", "Thinned", "Skipped", "Withheld")


@dataclass
class Stretch:
    """Slots in a row that have one level."""

    level: int
    span: Span
    counts: dict[str, int]


class Coverage:
    def __init__(self, archive: Archive, blocks: list[Block], asked: Span) -> None:
        self._archive, self._blocks, self._asked = archive, blocks, asked
        self._stretches: list[Stretch] = []
        self._by_path: dict[Path, dict[str, int]] = {}
        levels = {slot.name.path: slot.name.level for slot in archive.slots}
        for level, group in groupby(blocks, lambda block: levels[block.path]):
            own = list(group)
            span = Span(
                max(min(block.header.earliest for block in own), asked.start),
                min(max(block.header.latest for block in own), asked.end),
            )
            counts = dict.fromkeys(["packets", *_COUNTS.values()], 0)
            self._stretches.append(Stretch(level, span, counts))
            self._by_path |= {block.path: counts for block in own}

    def count(self, block: Block, packets: int, notes: list[Note]) -> None:
        counts = self._by_path[block.path]
        counts["packets"] += packets
        for note in notes:
            lasts = note.offsets.start * 1000 if note.kind == NoteKind.THINNED else 0
            if note.kind in _COUNTS and self._asked.overlaps(
                note.timestamp, note.timestamp + lasts
            ):
                counts[_COUNTS[NoteKind(note.kind)]] += note.number

    def _silences(self) -> Iterator[Span]:
        """Before the archive's first packet or after its last, or while the sensor had none."""
        spans = sorted(Span(each.header.earliest, each.header.latest) for each in self._blocks)
        reached, end = self._asked.start, min(self._asked.end, times.now())
        for span in spans:
            if span.start - reached > (_SILENCE if reached > self._asked.start else times.SECOND):
                yield Span(reached, span.start)
            reached = max(reached, span.end)
        if end - reached > times.SECOND:
            yield Span(reached, end)

    def report(self, alerts: int, memcap_drops: int) -> dict[str, Any]:
        def ends(span: Span) -> dict[str, str | None]:
            return {
                "from": times.iso(span.start) if span.start else None,
                "to": times.iso(span.end) if span.end < times.NEVER else None,
            }

        totals = {
            name: sum(stretch.counts[name] for stretch in self._stretches)
            for name in ("packets", *_COUNTS.values())
        }
        return {
            **ends(self._asked),
            "alerts": alerts,
            **totals,
            "stretches": [
                {**ends(each.span), "head_bytes": HEADS[each.level], **each.counts}
                for each in self._stretches
            ],
            "no_packets": [ends(span) for span in self._silences()],
            "memcap_drops": memcap_drops,
            "damage": [str(item) for item in dict.fromkeys(self._archive.damage)],
        }


def kept_at(head: int | None) -> str:
    if head is None:
        return "all"
    return f"{text.size(head)} each way" if head else "only if marked"


def as_text(report: dict[str, Any]) -> str:
    def brief(time: str | None) -> str:
        return f"{time[:19]}Z" if time else "the start"

    rows = [
        [
            *(brief(each[end]) for end in ("from", "to")),
            kept_at(each["head_bytes"]),
            *(f"{each[name]:,}" for name in ("packets", *_COUNTS.values())),
        ]
        for each in report["stretches"]
    ]
    lines = [f"{report['alerts']:,} alerts in {report['packets']:,} packets"]
    lines += ["", format_table(_HEADER, rows), ""] if rows else []
    silences = report["no_packets"]
    lines += [f"No packets from {brief(s['from'])} to {brief(s['to'])}" for s in silences[:10]]
    if len(silences) > 10:
        lines.append(f"and in {len(silences) - 10:,} more spans, which coverage.json lists")
    if report["memcap_drops"]:
        lines.append(f"{report['memcap_drops']:,} packets met a memcap; raise it with --set")
    return "\n".join(lines)
