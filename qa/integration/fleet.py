"""Jobs that a simulated overload left, and a real broker, `ship` and helpers to work on them."""

import asyncio
import ctypes
import json
import os
import shutil
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import nats
from evidence import alerts, assert_accounted
from nats.js.errors import NotFoundError
from offline import ENGINE, RULES, folder, logged, stateful_talks
from simulated import RATE, slow
from wire import Talk, interleave, write_pcap

from spillway.fleet import subjects
from spillway.lab.broker import SENSOR, Broker
from spillway.lab.daemon import Daemon
from spillway.lab.network import Namespace
from spillway.sensor import Setup, run_offline

EVE = "alert", "http", "flow"
STOCK = Setup(rules=RULES, eve=EVE)
PATIENCE = 120  # only turns a hang into a failure
CLONE_NEWNET = 0x40000000


def traffic(groups=24):
    frames = []
    for _ in range(groups):
        exchanges = [Talk(udp=True).ask(b"probe-datagram").answer(b"fine") for _ in range(10)]
        frames += interleave(*(talk.frames for talk in [*stateful_talks(20, 20_000), *exchanges]))
    return frames


def overload(work, frames, **settings):
    """The run leaves its jobs in the outbox, and inspects the rest of its backlog."""
    pcap = write_pcap(work / "traffic.pcap", frames, gap=1 / RATE)
    outbox = folder(work, "outbox")
    ours = {"outbox.directory": outbox, "outbox.delay": "500ms", "triage.enabled": False}
    live = run_offline(slow(STOCK, **{**ours, **settings}), pcap, work / "live")
    assert_accounted(live)
    assert live.stats["spillway.packets.backlog"] == live.stats["spillway.outbox.packets"]
    return SimpleNamespace(outbox=outbox, live=live, stock=run_offline(STOCK, pcap, work / "stock"))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def write_config(path, **more):
    own = {"outputs": [{"eve-log": {"enabled": "yes", "types": EVE}}], **more}
    lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in own.items())
    path.write_text(Path(os.environ["SURICATA_YAML"]).read_text() + lines)
    return path


def engine_of(daemon):
    """The id of the Suricata that it runs."""
    pid = daemon.process.pid
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[-1])


class Site:
    """A sensor's outbox and log, and what they are connected to."""

    def __init__(self, stack, work, run):
        self.work, self.run = work, run
        self.outbox = Path(shutil.copytree(run.outbox, work / "outbox"))
        self.log = Path(shutil.copy(run.live.folder / "eve.json", work))
        self.engine = [*ENGINE, "-c", write_config(work / "suricata.yaml")]
        self.sensor = Namespace(stack)
        self.broker = Broker(self.sensor, work / "broker")
        self._stack = stack
        self._numbers = count()

    def connect(self):
        self._stack.enter_context(self.broker)

    def jobs(self):
        return sorted(self.outbox.glob("*.job"))

    def assist(self, *more):
        name = f"helper{next(self._numbers)}"
        words = "assist", "--name", name, "--ack-wait=2s", *self.broker.options("helper")
        helper = self._start(self.broker.namespace, name, *words, *self.engine, *more)
        helper.await_line("assisting", PATIENCE)
        until(self._has_streams)
        return helper

    def ship(self, *more, launcher=()):
        """Unless a test says otherwise, no job comes home."""
        words = "ship", "--name", SENSOR, "--outbox", self.outbox, "--append", self.log
        words += "--once", "--patience=1h", *self.broker.options(SENSOR), *self.engine, *more
        return self._start(self.sensor, f"ship{next(self._numbers)}", *words, launcher=launcher)

    def finish(self, ship, status=0):
        assert ship.process.wait(PATIENCE) == status, ship.output
        assert "Traceback" not in ship.output
        return ship.output

    def assert_every_alert_once(self):
        assert alerts(logged(self.log)) == alerts(self.run.stock)
        assert {path.name for path in self.outbox.iterdir()} <= {"lock", "ready"}

    def helpers_in_log(self):
        return {event.get("spillway", {}).get("helper") for event in logged(self.log).alerts}

    def client(self, user, work):
        """Awaits `work(client, complaints)` as that user, from the sensor's namespace."""

        async def connected():
            tls = ssl.create_default_context(cafile=self.broker.folder / "ca.pem")
            tls.load_cert_chain(*(self.broker.folder / f"{user}.{end}" for end in ("pem", "key")))
            inbox = subjects.HELPER_INBOX if user == "helper" else subjects.inbox_of(user)
            complaints = asyncio.Queue()
            options = {"tls": tls, "inbox_prefix": inbox, "error_cb": complaints.put}
            async with await nats.connect(self.broker.url, **options) as client:
                return await asyncio.wait_for(work(client, complaints), PATIENCE)

        def in_namespace():
            with Path(f"/proc/{self.sensor.pid}/ns/net").open() as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
            return asyncio.run(connected())

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(in_namespace).result()

    def consumer(self):
        return self.client(
            "helper",
            lambda client, _: client.jetstream().consumer_info(subjects.JOBS, subjects.HELPERS),
        )

    def messages(self, stream):
        info = self.client("helper", lambda client, _: client.jetstream().stream_info(stream))
        return info.state.messages

    def _has_streams(self):
        with suppress(NotFoundError):
            return self.consumer()

    def _start(self, namespace, name, *words, **how):
        return self._stack.enter_context(
            Daemon(namespace, self.work / f"{name}.log", *words, **how)
        )


@contextmanager
def site_of(work, run):
    with ExitStack() as stack:
        yield Site(stack, work, run)
