"""Puts the parts together: one lab, one trace, one quota, and any number of trials."""

import math
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

from spillway import rules
from spillway.cleanup import scratch_folder, work_folder
from spillway.errors import SpillwayError
from spillway.lab import CpuQuota, Lab, Phase, Sent
from spillway.measure.alerts import Alert, alert_key
from spillway.measure.capacity import Probe, find_capacity
from spillway.measure.fleet import Fleet
from spillway.measure.sampling import Sampling
from spillway.measure.scoring import Score, score
from spillway.measure.truth import ground_truth
from spillway.sensor import Result, Sensor, Setup
from spillway.sensor.monitor import stolen_seconds
from spillway.sensor.snort_sensor import SnortSensor
from spillway.text import size
from spillway.traffic import Trace, Workload
from spillway.traffic.looped import LoopedCapture, Recording
from spillway.traffic.pcap import PcapFile

_SAMPLE = 5000  # packets, to tell their mean size


@dataclass(frozen=True)
class Trial:
    score: Score
    result: Result
    sent: list[Sent]
    statuses: list[tuple[float, dict[str, Any]]]  # the plugin's, by wall time
    busy: float  # CPU used over CPU allowed, while sending
    pace: float  # rate achieved over rate asked for, in the worst phase
    steal: float  # share of the machine that its host kept from it, while sending
    caught_up: bool
    # Wall times.
    capturing: float
    finished: float

    @property
    def packets(self) -> int:
        return sum(phase.packets for phase in self.sent)

    def share_of_packets(self, counter: str) -> float:
        return int(self.result.stats.get(counter, 0)) / self.packets

    def backlog_at(self, time: float) -> int:
        """In bytes, as of the latest status before that wall time."""
        earlier = [status["bytes.backlog"] for when, status in self.statuses if when <= time]
        return int(earlier[-1]) if earlier else 0

    @property
    def kernel_drops(self) -> float:
        return self.share_of_packets("capture.kernel_drops")

    @property
    def discarded(self) -> float:
        return self.share_of_packets("spillway.packets.discarded")


class Testbed:
    """A context manager. `stock` is the unmodified sensor, which sets capacity and truth.

    Run folders last as long as the testbed, unless `keep` names a place for them. They and the
    trace are in memory, or under `scratch`.
    """

    __test__ = False  # pytest goes by the name

    def __init__(
        self,
        stock: Setup,
        workload: Workload | Recording,
        quota: float = 0.25,
        keep: Path | None = None,
        scratch: Path | None = None,
    ) -> None:
        self.stock = stock
        self.workload = workload
        self.quota = quota
        self._keep = keep
        self._sensor = SnortSensor if stock.snort else Sensor
        self._parent = scratch
        self._runs = count(1)
        self._truths: dict[int, list[Alert]] = {}
        self._cross_flow = rules.cross_flow_sids(stock.rules)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.lab = stack.enter_context(Lab())
            with CpuQuota():  # fail now, not after loading the rules
                pass
            self._scratch = stack.enter_context(
                work_folder(self._parent) if self._parent else scratch_folder()
            )
            path, source = self._scratch / "trace.pcap", self.workload
            self.trace = (
                Trace(path, source) if isinstance(source, Workload) else LoopedCapture(path, source)
            )
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def capacity(
        self, seconds: float = 4, samples: int = 5, report: Callable[[Probe], object] | None = None
    ) -> float:
        """Packets a second that the stock sensor can inspect, from probes of this length."""
        with self._sensor(self.stock, self.lab, self._folder("capacity")) as sensor:
            sensor.throttle(self.quota)
            position = drops = 0

            # Each probe goes on where the last ended, so one sensor serves them all.
            def probe(rate: float) -> Probe:
                nonlocal position, drops
                phase = Phase(rate, seconds)
                self.trace.grow(position + phase.packets)
                cpu = sensor.cpu_seconds()
                [sent] = self.lab.send(self.trace.path, [phase], first=position)
                sensor.catch_up()
                busy = (sensor.cpu_seconds() - cpu) / (self.quota * (sent.end - sent.start))
                position += sent.packets
                before, drops = drops, sensor.kernel_drops(position)
                seen = Probe(sent.rate, (drops - before) / sent.packets, busy)
                if report:
                    report(seen)
                return seen

            return find_capacity(probe, samples)

    def check_room(self, packets: int) -> None:
        """For the trace and as much again: the ground truth's copy, and later the spool."""
        self.trace.grow(min(packets, _SAMPLE))
        written = self.trace.path.stat().st_size
        needed = 2 * packets * written / max(self.trace.packets, 1) - written
        if needed > (free := shutil.disk_usage(self._scratch).free):
            raise SpillwayError(
                f"a run of {packets:,} packets needs {size(needed)} in {self._scratch.parent}, "
                f"which has {size(free)} free; lower --seconds or --load"
            )

    def truth(self, packets: int) -> list[Alert]:
        if packets not in self._truths:
            self.check_room(packets)
            self.trace.grow(packets)
            folder = self._folder("truth")
            self._truths[packets] = ground_truth(self.stock, self.trace, folder, packets)
        return self._truths[packets]

    def trial(
        self,
        setup: Setup,
        phases: Sequence[Phase],
        patience: float = 300,
        *,
        early: bool = False,
        throttled_drain: float = math.inf,
        sampling: Sampling | None = None,
        fleet: Fleet | None = None,
    ) -> Trial:
        """Replays the start of the trace to a new sensor, which gets `patience` to catch up.

        With `early`, all of it is sent while the sensor still loads its rules. The quota is lifted
        after that, or else `throttled_drain` seconds after the traffic.
        """
        truth = self.truth(sum(phase.packets for phase in phases))
        pcap, phases = self._sample(sampling, phases) if sampling else (self.trace.path, phases)
        statuses = []
        folder = self._folder("plugin" if setup.plugin else "stock")
        with self._sensor(setup, self.lab, folder, early=early) as sensor, ExitStack() as helped:
            if fleet:
                helped.enter_context(fleet.serving(sensor, self.lab, self.quota))
            capturing = time.time()
            watched = setup.plugin and not early

            def poll() -> None:
                status = sensor.status()
                statuses.append((time.time(), status))

            if watched and "spillway-status" not in sensor.command("command-list")["commands"]:
                raise SpillwayError("Suricata started, but did not load the plugin")
            sensor.throttle(self.quota)
            stolen = stolen_seconds()
            sent = self.lab.send(pcap, phases, poll=poll if watched else None)
            stolen = stolen_seconds() - stolen
            if early:
                if "Engine started" in sensor.console:
                    raise SpillwayError("the rules loaded before the traffic ended; give more")
                sensor.throttle(None)
                sensor.await_engine()
            if throttled_drain < patience and not sensor.catch_up(throttled_drain):
                sensor.throttle(None)
            caught_up = sensor.catch_up(patience, poll if watched else None)
            finished = time.time()
            helped.close()
            sensor.throttle(None)
            result = sensor.stop()

        start, end = sent[0].start, sent[-1].end
        raised = zip(map(alert_key, result.alerts), result.alert_delays, strict=True)
        return Trial(
            score=score(truth, raised, self._cross_flow),
            result=result,
            sent=sent,
            statuses=statuses,
            busy=result.cpu_between(start, end) / (self.quota * (end - start)),
            pace=min(
                done.rate / phase.rate
                for done, phase in zip(sent, phases, strict=True)
                if phase.packets
            ),
            steal=stolen / (end - start),
            caught_up=caught_up,
            capturing=capturing,
            finished=finished,
        )

    def _sample(self, sampling: Sampling, phases: Sequence[Phase]) -> tuple[Path, Sequence[Phase]]:
        [phase], path = phases, self._scratch / "sampled.pcap"
        packets = sampling.apply(PcapFile(self.trace.path, phase.packets), path)
        return path, [Phase(packets / phase.seconds, phase.seconds)]

    def _folder(self, name: str) -> Path:
        return (self._keep or self._scratch) / f"{next(self._runs):03}-{name}"
