"""Inspects on the sensor itself the jobs that no helper has answered."""

import time
from collections import Counter
from collections.abc import Sequence

from spillway.errors import SpillwayError
from spillway.fleet import job, loss
from spillway.fleet.inspector import Inspector
from spillway.fleet.log import Log
from spillway.fleet.outbox import Fate, Outbox
from spillway.fleet.result import MOST_JOBS
from spillway.offline.engine import EngineEndedError, line_of
from spillway.offline.inspection import annotated
from spillway.spool.block import DamagedError, LockedError
from spillway.spool.key import Key

# Suricata may also end for want of memory, so a job has a second try on its own.
_TRIES_ALONE = 2
# Then Suricata is stopped, since its rules take memory that the sensor may need.
_IDLE_SECONDS = 60


class Home:
    def __init__(self, outbox: Outbox, inspector: Inspector, key: Key | None, log: Log) -> None:
        self._outbox = outbox
        self._inspector = inspector
        self._key = key
        self._log = log
        self._faults: Counter[str] = Counter()  # alone or not
        self._crashes: Counter[str] = Counter()  # alone
        self._busy_at = time.monotonic()
        self.closed: Counter[Fate] = Counter()

    def take_turn(self, names: Sequence[str]) -> None:
        """Deals with some of them."""
        for name in self._faults.keys() - set(names):
            del self._faults[name], self._crashes[name]
        if names:
            # One that has met a fault goes alone, and behind the others.
            sound = [name for name in names if not self._faults[name]]
            self._inspect(sound[:MOST_JOBS] or [min(names, key=self._faults.__getitem__)])
            self._busy_at = time.monotonic()
        elif time.monotonic() > self._busy_at + _IDLE_SECONDS:
            self._inspector.close()

    def _inspect(self, names: Sequence[str]) -> None:
        jobs = {name: flows for name in names if (flows := self._load(name))}
        if not (flows := [flow for each in jobs.values() for flow in each]):
            return
        self._log.trouble("home", "jobs have no result from a helper, so they are inspected here")
        engine = self._inspector.prepare(flows)
        try:
            lines = [line_of(annotated(event)) for event in self._inspector.events(engine, flows)]
        except SpillwayError as error:
            self._faults.update(jobs.keys())
            if not isinstance(error, EngineEndedError):
                raise
            [name, *others] = jobs
            self._crashes[name] += not others
            if self._crashes[name] >= _TRIES_ALONE:
                self._give_up(name, str(error))
        else:
            self.closed[Fate.AT_HOME] += len(jobs) * self._outbox.close(
                [*jobs], Fate.AT_HOME, lines
            )

    def _load(self, name: str) -> list[job.Flow]:
        try:
            return [] if (data := self._outbox.read(name)) is None else job.flows(data, self._key)
        except LockedError as error:
            self._faults[name] += 1
            raise SpillwayError(f"job {name}: {error}") from error
        except DamagedError as error:
            self._give_up(name, f"it is damaged: {error}")
        return []

    def _give_up(self, name: str, cause: str) -> None:
        lines = map(line_of, loss.events(name, self._outbox.read(name) or b"", self._key))
        if self._outbox.close([name], Fate.FAILED, lines):
            self.closed[Fate.FAILED] += 1
            self._log.trouble(name, f"job {name} is lost, and kept as {name}{Fate.FAILED}: {cause}")
