"""The sensor's side of the broker: it publishes jobs, logs results, and watches for helpers."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import JetStreamContext, api
from nats.js.errors import APIError, NotFoundError

from spillway.errors import SpillwayError
from spillway.fleet import result, subjects
from spillway.fleet.log import Log
from spillway.fleet.outbox import Fate, Outbox
from spillway.fleet.ruleset import Ruleset
from spillway.inputs.eve import Event
from spillway.offline.engine import line_of
from spillway.offline.inspection import annotated

_LOOK = 0.25
_PAUSE = 1
_TRANSFER = 20  # seconds, for a job of the largest size on a slow link
# A helper that is loading new rules asks for nothing for about so long.
_SILENCE = 30
# After so long with nothing else, the sensor writes no jobs for as long.
_ONLY_REFUSALS = 10
# Only this process takes them, so it is safe to offer a result again soon.
_RESULT_ACK_WAIT = 1


class Courier:
    def __init__(self, name: str, outbox: Outbox, ruleset: Ruleset, log: Log) -> None:
        self._name = name
        self._outbox = outbox
        self._ruleset = ruleset
        self._log = log
        self.failed: set[str] = set()  # jobs that the helpers have given up
        self.paused_until = 0.0  # on the monotonic clock: the sensor is to write no jobs
        self.closed = 0
        self._helped_at = -float("inf")

    async def session(self, client: Client) -> None:
        stream = client.jetstream()
        consumer = api.ConsumerConfig(
            name=self._name,
            durable_name=self._name,
            filter_subject=subjects.results_for(self._name),
            ack_wait=_RESULT_ACK_WAIT,
        )
        try:
            await stream.add_consumer(subjects.RESULTS, consumer)
            results = await stream.pull_subscribe_bind(self._name, subjects.RESULTS)
            self._log.recovery("broker", "the broker answers again")
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._watch_helpers(stream))
                tasks.create_task(self._publish(stream))
                tasks.create_task(self._collect(results))
        except NotFoundError as error:
            raise SpillwayError(
                "no helper has made the streams; start `spillway assist`"
            ) from error
        finally:
            self._outbox.invite_jobs(False)

    async def _watch_helpers(self, stream: JetStreamContext) -> None:
        """One that has room waits for jobs, and one that has none takes them."""
        delivered, heard = None, -float("inf")
        while True:
            info = await stream.consumer_info(subjects.JOBS, subjects.HELPERS)
            before, delivered = delivered, info.delivered and info.delivered.consumer_seq
            if info.num_waiting or before not in (None, delivered):
                heard = time.monotonic()
            if present := time.monotonic() < heard + _SILENCE:
                self._log.recovery("helpers", "helpers are at work")
            else:
                self._log.trouble("helpers", "no helper is asking the broker for jobs")
            self._outbox.invite_jobs(present and time.monotonic() > self.paused_until)
            await asyncio.sleep(_PAUSE)

    async def _publish(self, stream: JetStreamContext) -> None:
        """Each session sends all that is open, and the broker drops what it has had already."""
        sent: set[str] = set()
        while True:
            names = self._outbox.jobs()
            sent.intersection_update(names)
            try:
                for name in (name for name in names if name not in sent):
                    await self._send(stream, name)
                    sent.add(name)
                    self._log.recovery("stream", "the broker takes jobs again")
            except APIError as error:
                self._log.trouble("stream", f"the broker takes no jobs: {error.description}")
                await asyncio.sleep(_PAUSE)
            await asyncio.sleep(_LOOK)

    async def _send(self, stream: JetStreamContext, name: str) -> None:
        headers = {
            api.Header.MSG_ID.value: f"{self._name}/{name}",
            subjects.JOB_HEADER: name,
            subjects.RULES_HEADER: self._ruleset.fingerprint,
        }
        data = self._outbox.read(name)
        if data is not None and len(data) < subjects.MAX_MESSAGE:
            await stream.publish(subjects.jobs_of(self._name), data, _TRANSFER, headers=headers)

    async def _collect(self, results: JetStreamContext.PullSubscription) -> None:
        while True:
            with suppress(TimeoutError):
                for message in await results.fetch(timeout=_TRANSFER):
                    await self._take(message)

    async def _take(self, message: Msg) -> None:
        try:
            self._accept(*result.unpack(message.data))
        except (ValueError, OverflowError, RecursionError) as error:
            self._log.trouble("result", f"ignoring a result: {error}")
        except (OSError, SpillwayError) as error:
            self._log.trouble("log", f"cannot log a result: {error}")
            await message.nak(_PAUSE)
            return
        await message.ack()

    def _accept(self, answer: result.Result, events: Iterable[Event]) -> None:
        if answer.outcome != result.Outcome.INSPECTED:
            what = f"{answer.helper} {answer.outcome} job {answer.jobs[0]}: {answer.reason}"
            self._log.trouble(f"{answer.helper} {answer.outcome}", what, gist=answer.reason)
        if answer.outcome == result.Outcome.INSPECTED:
            self._helped_at = time.monotonic()
        elif (
            answer.outcome == result.Outcome.REFUSED
            and time.monotonic() > self._helped_at + _ONLY_REFUSALS
        ):
            self.paused_until = max(self.paused_until, time.monotonic() + _ONLY_REFUSALS)
        if answer.outcome == result.Outcome.FAILED:
            self.failed = {*self.failed, *answer.jobs}.intersection(self._outbox.jobs())
        if answer.outcome == result.Outcome.INSPECTED and self._outbox.close(
            answer.jobs, Fate.ELSEWHERE, self._lines(answer.helper, events)
        ):
            self.closed += len(answer.jobs)
            self._log.recovery("log", "results are logged again")
            self._log.recovery("home", "helpers are answering again")

    def _lines(self, helper: str, events: Iterable[Event]) -> Iterator[bytes]:
        host = self._ruleset.suricata.setting("sensor-name")
        for event in events:
            event.pop("host", None)
            yield line_of(annotated(event | {"host": host} if host else event, helper=helper))
