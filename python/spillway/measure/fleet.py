"""A broker, `ship` and helpers around a sensor in the lab. Each helper gets the sensor's quota."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from spillway import paths
from spillway.arguments import assignment
from spillway.errors import SpillwayError
from spillway.lab import CpuQuota, Lab
from spillway.lab.broker import SENSOR, Broker
from spillway.lab.daemon import Daemon
from spillway.sensor import Sensor, config, monitor

_OF_THE_ENGINE = "detect.", "flow.", "pcre.", "stream.", "vars."
_PATIENCE = 60


class Fleet:
    def __init__(self, helpers: int) -> None:
        self._helpers = helpers
        # Seconds, while it last served: of ship, broker, helpers, and the sensor's threads by name.
        self.cpu: dict[str, float] = {}

    @contextmanager
    def serving(self, sensor: Sensor, lab: Lab, quota: float) -> Iterator[None]:
        """The sensor must have an outbox. `ship` takes its CPU from the sensor's share."""
        with ExitStack() as stack:
            broker = stack.enter_context(Broker(lab.sensor, sensor.folder / "broker"))
            engine = _engine_options(sensor)
            helpers = {}
            for name in (f"helper{number + 1}" for number in range(self._helpers)):
                group = stack.enter_context(CpuQuota())
                words = "assist", f"--name={name}", *broker.options("helper"), *engine
                helper = stack.enter_context(
                    Daemon(broker.namespace, sensor.folder / f"{name}.log", *words)
                )
                group.limit(helper.process.pid, None)  # before it starts its Suricata
                helpers[helper] = group
            for helper, group in helpers.items():
                helper.await_line("assisting")
                group.limit(helper.process.pid, quota)
                for pid in _with_children(helper.process.pid):
                    monitor.pin(pid, {max(os.sched_getaffinity(0))})

            outbox = sensor.setup.settings["spillway.outbox.directory"]
            words = "ship", f"--name={SENSOR}", *broker.options(SENSOR), *engine
            logs = f"--outbox={outbox}", f"--append={sensor.folder / 'eve.json'}"
            ship = stack.enter_context(
                Daemon(lab.sensor, sensor.folder / "ship.log", *words, *logs)
            )
            sensor.share_quota(ship.process.pid)
            _await_helpers(sensor, ship)

            parts = {"ship": [ship.process.pid], "broker": [broker.process.pid]}
            parts["helpers"] = [helper.process.pid for helper in helpers]

            def cpu() -> dict[str, float]:
                others = {name: sum(map(_cpu_with_children, pids)) for name, pids in parts.items()}
                return monitor.cpu_by_thread(sensor.pid) | others

            before = cpu()
            yield
            self.cpu = {name: seconds - before.get(name, 0) for name, seconds in cpu().items()}


def _engine_options(sensor: Sensor) -> list[str]:
    file = sensor.folder / "fleet.yaml"
    included = [str(paths.from_environment("SURICATA_YAML")), str(sensor.folder / config.OVERLAY)]
    file.write_text(f"%YAML 1.1\n---\n{json.dumps({'include': included})}\n")
    settings = config.settings_of(sensor.setup, live=False).items()
    chosen = [assignment(*pair) for pair in settings if pair[0].startswith(_OF_THE_ENGINE)]
    key = sensor.setup.settings.get("spillway.spool.key-file")
    keys = [f"--key-file={key}"] if key else []
    return [f"--config={file}", *keys, *(f"--set={each}" for each in chosen)]


def _await_helpers(sensor: Sensor, ship: Daemon) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not sensor.status()["outbox.has_helpers"]:
        if time.monotonic() > deadline or ship.process.poll() is not None:
            raise SpillwayError(f"ship found no helpers:\n{ship.output}")
        time.sleep(0.1)


def _with_children(pid: int) -> list[int]:
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def _cpu_with_children(pid: int) -> float:
    return sum(map(monitor.cpu_seconds, _with_children(pid)))
