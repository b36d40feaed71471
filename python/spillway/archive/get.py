"""`spillway get`."""

import argparse
import sys
from collections.abc import Callable, Iterator
from itertools import chain

from spillway import text, times
from spillway.archive import query
from spillway.archive.search import Search
from spillway.archive.slots import HEADS, Archive
from spillway.arguments import span_of
from spillway.errors import SpillwayError
from spillway.spool import key, pcapng
from spillway.spool.block import Packet
from spillway.spool.merge import merge
from spillway.spool.output import capture_file
from spillway.spool.segment import Block


def run(options: argparse.Namespace) -> None:
    wanted, span = query.parse(options.query), span_of(options)
    with Archive(options.archive, key.load(options.key_file)) as archive:
        if isinstance(wanted, str):
            from spillway.archive.bpf import Filter  # as slow to load as finding a flow

            blocks, packets = _scan(archive, span, Filter(wanted).matches)
        else:
            search = Search(archive, wanted, span)
            blocks, packets = search.blocks, search.packets()
        first = next(packets, None)
        if not first and isinstance(wanted, query.OfEvent) and wanted.span.end < times.NEVER:
            # The index has a tunnel's packets under the flows inside, and an ICMP error under the
            # flow that it quotes.
            during = times.Span(max(span.start, wanted.span.start), min(span.end, wanted.span.end))
            blocks, packets = _scan(archive, during, lambda p: wanted.flow.is_named_in(p.data))
            first = next(packets, None)
        if not first:
            archive.fail_if_damaged()
            raise SpillwayError(f"{options.archive} holds no such packets")
        with capture_file(options.output, options.force) as file:
            count = pcapng.write(file, [], chain([first], packets))
        print(f"Wrote {count:,} packets", file=sys.stderr)
        _note_thinning(archive, blocks)
        archive.fail_if_damaged()


def _scan(
    archive: Archive, span: times.Span, matches: Callable[[Packet], bool]
) -> tuple[list[Block], Iterator[Packet]]:
    from spillway.offline import progress

    blocks = archive.blocks_in(span)

    def packets() -> Iterator[Packet]:
        with progress.bar("Searching", sum(block.header.end for block in blocks)) as bar:

            def load(block: Block) -> list[Packet]:
                bar.update(block.header.end)
                found = archive.load(block).packets
                return [p for p in found if span.start <= p.timestamp <= span.end and matches(p)]

            yield from merge(blocks, load)

    return blocks, packets()


def _note_thinning(archive: Archive, blocks: list[Block]) -> None:
    paths = {block.path for block in blocks}
    level = max(slot.name.level for slot in archive.slots if slot.name.path in paths)
    if (head := HEADS[level]) is not None:
        cut = f"cut to {text.size(head)} each way" if head else "removed"
        print(
            f"note: some are from a part that has aged, where flows are {cut} unless they "
            "alerted, were suspects or are pinned",
            file=sys.stderr,
        )
