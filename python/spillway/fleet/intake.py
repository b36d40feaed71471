"""A helper's side of the broker. Its methods wait, and outlast a broker that has gone."""

import argparse
import asyncio
import time
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import JetStreamContext, api
from nats.js.errors import NotFoundError

from spillway.fleet import job, subjects
from spillway.fleet.connection import FAULTS, Connection, describe
from spillway.fleet.log import Log
from spillway.fleet.options import NAME
from spillway.fleet.result import MOST_JOBS

# Seconds. By then a sensor has inspected the job itself, so no helper should spend time on it.
_JOB_AGE = 120
# A result waits for a `ship` that is down.
_RESULT_AGE = 86400
_WAIT = 0.5
_TRANSFER = 20


@dataclass(frozen=True, eq=False)
class Order:
    """A job, as the broker has handed it to this helper."""

    sensor: str
    job: str
    fingerprint: str
    tries: int  # with this one
    message: Msg

    @property
    def data(self) -> bytes:
        return self.message.data


class Intake:
    def __init__(self, connection: Connection, options: argparse.Namespace, log: Log) -> None:
        self._connection = connection
        self._stream_size = options.stream_size
        self._ack_wait = max(options.ack_wait, 1)
        self._log = log
        self._jobs: JetStreamContext.PullSubscription | None = None  # while connected
        self._held: set[Order] = set()
        self._keeping = connection.start(connection.keep(self._session))

    def take(self) -> list[Order]:
        """None, if none comes soon."""
        if self._keeping.done():
            self._keeping.result()
        if self._jobs:
            self._call(self._fetch(self._jobs))
        else:
            time.sleep(_WAIT)
        return sorted(self._held, key=lambda order: order.job)

    def answer(self, orders: Sequence[Order], result: bytes, *, done: bool) -> None:
        """Unless they are `done`, another helper gets them."""
        self._call(self._release(orders, result, done))

    def give_back(self, orders: Sequence[Order]) -> None:
        self._call(self._release(orders, None, done=False))

    def give_back_all(self) -> None:
        self.give_back(list(self._held))

    def _call(self, work: Coroutine[Any, Any, None]) -> None:
        """The broker makes up for whatever fails here, by handing the jobs out again."""
        try:
            self._connection.start(work).result()
        except FAULTS as error:
            self._log.trouble("call", f"the broker: {describe(error)}")
            time.sleep(_WAIT)

    async def _fetch(self, jobs: JetStreamContext.PullSubscription) -> None:
        with suppress(TimeoutError):
            for message in await jobs.fetch(MOST_JOBS, _WAIT):
                sensor, headers = message.subject.rpartition(".")[2], message.headers or {}
                name, rules = (
                    headers.get(key, "") for key in (subjects.JOB_HEADER, subjects.RULES_HEADER)
                )
                if NAME.fullmatch(sensor) and job.NAME.fullmatch(name):
                    self._held.add(
                        Order(sensor, name, rules, message.metadata.num_delivered, message)
                    )
                else:
                    self._log.trouble("stray", f"ignoring a message that is no job, from {sensor}")
                    await message.term()

    async def _release(self, orders: Sequence[Order], result: bytes | None, done: bool) -> None:
        try:
            if result:
                await self._stream.publish(
                    subjects.results_for(orders[0].sensor), result, _TRANSFER
                )
            for order in orders:
                # Jobs that come again go first, so refused ones would keep new ones out.
                delay = 2 ** min(order.tries - 1, 6) if result else None
                await (order.message.ack() if done else order.message.nak(delay))
        finally:
            self._held.difference_update(orders)

    async def _session(self, client: Client) -> None:
        stream = self._stream = client.jetstream()
        await self._provide(subjects.JOBS, subjects.jobs_of("*"), self._stream_size, _JOB_AGE)
        await self._provide(
            subjects.RESULTS, subjects.results_for("*"), self._stream_size // 4, _RESULT_AGE
        )
        try:
            await stream.consumer_info(subjects.JOBS, subjects.HELPERS)
        except NotFoundError:
            name = subjects.HELPERS
            await stream.add_consumer(
                subjects.JOBS, name=name, durable_name=name, ack_wait=self._ack_wait
            )
        try:
            self._jobs = await stream.pull_subscribe_bind(subjects.HELPERS, subjects.JOBS)
            self._log.recovery("broker", "the broker answers again")
            while True:
                # Unlike the others, this call fails if the broker or the link has.
                info = await stream.consumer_info(subjects.JOBS, subjects.HELPERS)
                for order in list(self._held):
                    with suppress(*FAULTS):  # it came by an earlier connection
                        await order.message.in_progress()
                await asyncio.sleep((info.config.ack_wait or self._ack_wait) / 5)
        finally:
            self._jobs = None

    async def _provide(self, name: str, subject: str, size: int, age: float) -> None:
        """A stream that exists is left as it is, so an operator may make it in their own way."""
        try:
            await self._stream.stream_info(name)
        except NotFoundError:
            await self._stream.add_stream(
                name=name,
                subjects=[subject],
                retention=api.RetentionPolicy.WORK_QUEUE,
                discard=api.DiscardPolicy.NEW,
                max_bytes=size,
                max_age=age,
                duplicate_window=_JOB_AGE,
            )
