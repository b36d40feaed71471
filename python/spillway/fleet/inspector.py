"""Inspects jobs, on a helper or at home, with a Suricata that is kept from one to the next."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from spillway.cleanup import work_folder
from spillway.errors import SpillwayError
from spillway.fleet import job
from spillway.fleet.ruleset import Ruleset
from spillway.inputs.eve import Event
from spillway.offline import settings
from spillway.offline.engine import Engine
from spillway.offline.inspection import new_events
from spillway.spool.survey import Link

# Seconds. The pipe holds a megabyte, which a sound engine gets through in far less.
_PATIENCE = 30


class Inspector:
    def __init__(self, options: argparse.Namespace, ruleset: Ruleset) -> None:
        self._options = options
        self._ruleset = ruleset
        self._stack = ExitStack()
        self._engine: Engine | None = None
        self._started_for: object = None
        # They only ever add up, or jobs that differ in them would restart Suricata in turn.
        self._host_flags = 0

    def close(self) -> None:
        self._engine = None
        self._stack.close()

    def prepare(self, flows: Sequence[job.Flow] = ()) -> Engine:
        """Starts a Suricata that suits them, if none is running. A failure is not their fault."""
        for flags in {packet.host_flags for flow in flows for packet in flow.packets}:
            self._host_flags |= flags
        wanted = settings.for_frames(self._host_flags)
        if self._engine and self._started_for == (self._ruleset.fingerprint, wanted):
            return self._engine
        self.close()
        self._started_for = self._ruleset.fingerprint, wanted
        folder = self._stack.enter_context(work_folder(None))
        idle = self._options.priority == "idle"
        engine = Engine(
            self._ruleset.suricata, self._options, folder, wanted, idle=idle, patience=_PATIENCE
        )
        self._engine = self._stack.enter_context(engine)
        return engine

    def events(self, engine: Engine, flows: Sequence[job.Flow]) -> Iterator[Event]:
        """All but those that the sensor has logged. After a failure, Suricata is started anew."""
        by_link: dict[Link, list[job.Flow]] = defaultdict(list)
        for flow in flows:
            by_link[flow.packets[0].interface, flow.packets[0].link_type].append(flow)
        drops = engine.memcap_drops
        try:
            for link, own in by_link.items():
                context = job.in_order(flow.packets[: flow.context] for flow in own)
                yield from new_events(engine, link, context, job.in_order(f.packets for f in own))
        except Exception:
            self.close()
            raise
        if engine.memcap_drops > drops:
            raise SpillwayError("Suricata met a flow or stream memcap; raise it with --set")
