"""`spillway hunt`."""

import argparse
import json
import os
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from itertools import chain
from pathlib import Path

from spillway import times
from spillway.archive import coverage
from spillway.archive.slots import Archive
from spillway.arguments import span_of
from spillway.cleanup import work_folder
from spillway.errors import SpillwayError
from spillway.inputs import installation
from spillway.inputs.eve import Event
from spillway.offline import progress, settings
from spillway.offline.engine import Engine, line_of, yield_to_others
from spillway.spool.block import Packet
from spillway.spool.merge import merge
from spillway.spool.segment import Block
from spillway.spool.survey import Link

_REMEMBERED_FLOWS = 1 << 21


def run(options: argparse.Namespace) -> None:
    span = span_of(options)
    if (options.out / "eve.json").exists() and not options.force:
        raise SpillwayError(f"{options.out / 'eve.json'} exists; give --force to overwrite it")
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
            Engine(suricata, options, work, {}, alerts_only=not options.all_events) as engine,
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


class _Starts:
    """Tells the flows whose start is at hand from those that began before the range or archive."""

    def __init__(self) -> None:
        self._recent: set[int] = set()
        self._older: set[int] = set()
        self.lacking: dict[int, int] = {}  # by key, the time of the first such packet
        self.latest = 0  # of those packets

    def has_start(self, packet: Packet) -> bool:
        key = packet.key
        if key in self._recent or not key:
            return True
        if key in self.lacking or not (packet.opens or key in self._older):
            self.lacking.setdefault(key, packet.timestamp)
            self.latest = packet.timestamp
            return False
        if len(self._recent) == _REMEMBERED_FLOWS:
            self._older, self._recent = self._recent, set()
        self._recent.add(key)
        return True


class _Hunt:
    def __init__(self, archive: Archive, span: times.Span) -> None:
        self._archive, self._span = archive, span
        self._blocks = archive.blocks_in(span)
        self._by_link: dict[Link, list[Block]] = defaultdict(list)
        self._starts: dict[Link, _Starts] = defaultdict(_Starts)
        self.coverage = coverage.Coverage(archive, self._blocks, span)

    def events(self, engine: Engine) -> Iterator[Event]:
        with progress.bar("Hunting", sum(block.header.end for block in self._blocks)) as bar:
            for interface in sorted({block.header.interface_name for block in self._blocks}):
                yield from self._of_interface(engine, interface, bar.update)
        for link, starts in self._starts.items():
            if starts.lacking:
                engine.pick_up_midstream()
                yield from engine.events(link, self._without_start(link, starts))

    def _of_interface(
        self, engine: Engine, interface: str, on_block: Callable[[int], object]
    ) -> Iterator[Event]:
        """Suricata reads one link type at a time, so any other gets a pass over its own blocks."""

        def load(block: Block) -> list[Packet]:
            packets, notes = self._archive.load(block)
            packets = self._in_range(packets)
            self.coverage.count(block, len(packets), notes)
            on_block(block.header.end)
            for link_type in {packet.link_type for packet in packets}:
                self._by_link[interface, link_type].append(block)
            return packets

        packets = merge((b for b in self._blocks if b.header.interface_name == interface), load)
        if not (first := next(packets, None)):
            return
        main = interface, first.link_type
        yield from engine.events(main, self._with_start(main, chain([first], packets)))
        for link in sorted(each for each in self._by_link if each[0] == interface and each != main):
            yield from engine.events(link, self._with_start(link, self._read(self._by_link[link])))

    def _with_start(self, link: Link, packets: Iterator[Packet]) -> Iterator[Packet]:
        has_start = self._starts[link].has_start
        return (each for each in packets if each.link_type == link[1] and has_start(each))

    def _without_start(self, link: Link, starts: _Starts) -> Iterator[Packet]:
        blocks = [block for block in self._by_link[link] if block.header.earliest <= starts.latest]
        return (
            each
            for each in self._read(blocks, starts.lacking)
            if each.link_type == link[1] and each.timestamp >= starts.lacking[each.key]
        )

    def _read(self, blocks: list[Block], keys: Container[int] | None = None) -> Iterator[Packet]:
        return merge(blocks, lambda block: self._in_range(self._archive.load(block, keys).packets))

    def _in_range(self, packets: list[Packet]) -> list[Packet]:
        start, end = self._span
        return [packet for packet in packets if start <= packet.timestamp <= end]
