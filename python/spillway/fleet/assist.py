"""`spillway assist`: pulls jobs from the broker, inspects them, and returns their events.

A job is acknowledged only after its result is stored, so the broker gives a dead helper's jobs to
another. New jobs of one sensor are inspected together. One that comes again is inspected alone, so
that a job which makes Suricata exit takes no other with it.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

from spillway.errors import SpillwayError
from spillway.fleet import job, memory, result, subjects
from spillway.fleet.connection import Connection
from spillway.fleet.inspector import Inspector
from spillway.fleet.intake import Intake, Order
from spillway.fleet.log import Log
from spillway.fleet.result import Outcome, Result, TooLargeError
from spillway.fleet.ruleset import Ruleset
from spillway.offline import settings
from spillway.spool.block import DamagedError, LockedError

_TRIES = 3
# Seconds. The first is so that the other helpers get what this one must refuse.
_AFTER_A_REFUSAL = 1
_AFTER_A_FAULT = 5


def run(options: argparse.Namespace) -> None:
    memory.tune()
    log = Log()
    connection = Connection(options, subjects.HELPER_INBOX, log)
    ruleset = Ruleset(options, log)
    with closing(Inspector(options, ruleset)) as inspector:
        inspector.prepare()
        intake = Intake(connection, options, log)
        helper = Helper(options, ruleset, inspector, intake, log)
        log.say(f"assisting as {options.name}")
        while True:
            ruleset.refresh()
            try:
                inspector.prepare()
                helper.take_turn()
                log.recovery("start", "Suricata runs again")
            except (SpillwayError, OSError) as error:
                log.trouble("start", f"taking no jobs: {error}", gist="no engine")
                intake.give_back_all()
                time.sleep(_AFTER_A_FAULT)


class Helper:
    def __init__(
        self,
        options: argparse.Namespace,
        ruleset: Ruleset,
        inspector: Inspector,
        intake: Intake,
        log: Log,
    ) -> None:
        self._name = options.name
        self._key = settings.key_of(ruleset.suricata, options.key_file)
        self._ruleset = ruleset
        self._inspector = inspector
        self._intake = intake
        self._log = log

    def take_turn(self) -> None:
        orders = self._intake.take()
        flows = {order: found for order in orders if (found := self._open(order))}
        for batch in _batches(list(flows)):
            self._inspect(batch, flows)
        if orders and not flows:
            time.sleep(_AFTER_A_REFUSAL)

    def _open(self, order: Order) -> list[job.Flow]:
        try:
            if not (parts := self._ruleset.differences(order.fingerprint)):
                return job.flows(order.data, self._key)
            self._decline(order, Outcome.REFUSED, f"the two differ in {', '.join(parts)}")
        except LockedError as error:
            self._decline(order, Outcome.REFUSED, str(error))
        except DamagedError as error:
            self._decline(order, Outcome.FAILED, f"it is damaged: {error}")
        return []

    def _inspect(self, batch: list[Order], flows: dict[Order, list[job.Flow]]) -> None:
        together = [flow for order in batch for flow in flows[order]]
        engine = self._inspector.prepare(together)
        answer = Result(self._name, [order.job for order in batch], Outcome.INSPECTED)
        try:
            packed = result.pack(answer, self._inspector.events(engine, together))
        except (SpillwayError, TooLargeError) as error:
            hopeless = isinstance(error, TooLargeError) or batch[0].tries >= _TRIES
            if hopeless and len(batch) == 1:
                self._decline(batch[0], Outcome.FAILED, str(error))
            else:
                self._log.trouble("engine", f"returning {len(batch)} job(s): {error}")
                self._intake.give_back(batch)
        else:
            self._intake.answer(batch, packed, done=True)

    def _decline(self, order: Order, outcome: Outcome, reason: str) -> None:
        what = f"{outcome} job {order.job} of {order.sensor}: {reason}"
        self._log.trouble(order.sensor, what, gist=reason)
        packed = result.pack(Result(self._name, [order.job], outcome, reason))
        self._intake.answer([order], packed, done=outcome == Outcome.FAILED)


def _batches(orders: list[Order]) -> Iterator[list[Order]]:
    new = defaultdict(list)
    for order in orders:
        if order.tries == 1:
            new[order.sensor].append(order)
    yield from new.values()
    yield from ([order] for order in orders if order.tries > 1)
