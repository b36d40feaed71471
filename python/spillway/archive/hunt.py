"""`spillway hunt`."""

import argparse
import json
import os
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from spillway import times
from spillway.archive import coverage
from spillway.archive.slots import Archive
from spillway.arguments import span_of
from spillway.cleanup import work_folder
from spillway.inputs import installation
from spillway.inputs.eve import Event
from spillway.offline import progress, settings
from spillway.offline.engine import Engine, line_of, yield_to_others
from spillway.spool.block import Packet
from spillway.spool.merge import merge
from spillway.spool.segment import Block
from spillway.spool.survey import Link

# A flow may have begun before the range, or before the archive's oldest packet.
_SETTINGS = {"stream.midstream": True, "stream.midstream-policy": "ignore"}


def run(options: argparse.Namespace) -> None:
    span = span_of(options)
    if options.priority == "idle":
        yield_to_others()
    suricata = installation.find(options, Path("/"))
    directory = settings.folder_of(suricata, options.archive, "archive")
    alerts = 0
    with Archive(directory, settings.key_of(suricata, options.key_file)) as archive:
        options.out.mkdir(parents=True, exist_ok=True)
        hunt = _Hunt(archive, span)
        with (
            work_folder(options.out) as work,
            Engine(
                suricata, options, work, _SETTINGS, alerts_only=not options.all_events
            ) as engine,
        ):
            with os.fdopen(os.open(work / "found", os.O_WRONLY | os.O_CREAT, 0o640), "wb") as log:
                for event in hunt.events(engine):
                    alerts += event["event_type"] == "alert"
                    event["spillway"] = {"inspected_at": times.for_eve(times.now())}
                    log.write(line_of(event))
            (work / "found").replace(options.out / "eve.json")
        report = hunt.coverage.report(alerts, engine.memcap_drops)
        (options.out / "coverage.json").write_text(json.dumps(report, indent=2) + "\n")
        print(coverage.as_text(report))
        archive.fail_if_damaged()


class _Hunt:
    def __init__(self, archive: Archive, span: times.Span) -> None:
        self._archive, self._span = archive, span
        self._blocks = archive.blocks_in(span)
        self.coverage = coverage.Coverage(archive, self._blocks, span)

    def events(self, engine: Engine) -> Iterator[Event]:
        with progress.bar("Hunting", sum(block.header.end for block in self._blocks)) as bar:
            for interface in sorted({block.header.interface_name for block in self._blocks}):
                own = [block for block in self._blocks if block.header.interface_name == interface]
                yield from self._inspect(engine, interface, own, bar.update)

    def _inspect(
        self, engine: Engine, interface: str, blocks: list[Block], on_block: Callable[[int], object]
    ) -> Iterator[Event]:
        """Suricata reads one link type at a time, so any other gets a pass over its own blocks."""
        by_type: dict[int, list[Block]] = {}

        def load(block: Block) -> list[Packet]:
            packets, notes = self._archive.load(block)
            packets = self._in_range(packets)
            self.coverage.count(block, len(packets), notes)
            on_block(block.header.end)
            for link_type in {packet.link_type for packet in packets}:
                by_type.setdefault(link_type, []).append(block)
            return packets

        packets = merge(blocks, load)
        if not (first := next(packets, None)):
            return
        yield from self._inspect_type(engine, (interface, first.link_type), chain([first], packets))
        for link_type in sorted(by_type.keys() - {first.link_type}):
            again = merge(
                by_type[link_type], lambda b: self._in_range(self._archive.load(b).packets)
            )
            yield from self._inspect_type(engine, (interface, link_type), again)

    def _in_range(self, packets: list[Packet]) -> list[Packet]:
        start, end = self._span
        return [packet for packet in packets if start <= packet.timestamp <= end]

    @staticmethod
    def _inspect_type(engine: Engine, link: Link, packets: Iterator[Packet]) -> Iterator[Event]:
        return engine.inspect(link, (p for p in packets if p.link_type == link[1])).events()
