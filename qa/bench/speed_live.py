"""What discarding, draining and a long overload cost a live sensor."""

import resource
import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from abreast import Abreast
from harness import Run
from speed_bench import Bench
from spillway.errors import SpillwayError
from spillway.lab import Lab, Phase
from spillway.measure import Testbed
from spillway.sensor import Sensor, Setup, monitor
from spillway.traffic import Workload
from spillway.traffic.frames import UDP, Flow
from spillway.traffic.trace import GrowingFile

FRONT_ENDS: dict[str, Literal["af-packet", "spillway"]] = {
    "preprocessor": "af-packet",
    "capture module": "spillway",
}
FLOOD = Phase(200_000, 4)
USUAL_SECONDS = 20


def _cpu_seconds(pid: int) -> float:
    """To the nanosecond, unlike the sensor's own figure."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def _long_flows(folder: Path) -> GrowingFile:
    ends = bytes([198, 18, 1, 1]), bytes([198, 19, 1, 1])
    flows = [Flow(UDP, (ends[0], 20_000 + n), (ends[1], 9100), 0) for n in range(1000)]
    turn = [peer.datagram(bytes(800)) for flow in flows for peer in (flow.client, flow.server)]
    file = GrowingFile(folder / "flows.pcap", cycle(turn))
    file.grow(FLOOD.packets)
    return file


def _cost_of_flood(setup: Setup | None, pcap: Path, folder: Path) -> tuple[float, float]:
    """Nanoseconds a packet: in the sensor, and in the sender, on whose time the kernel receives."""
    with ExitStack() as stack:
        lab = stack.enter_context(Lab())
        pid = stack.enter_context(Sensor(setup, lab, folder)).pid if setup else lab.sensor.pid
        lab.send(pcap, [Phase(20_000, 0.5)])  # past every flow's cutoff
        start, sensor = time.monotonic(), _cpu_seconds(pid)
        sender = resource.getrusage(resource.RUSAGE_CHILDREN).ru_stime
        lab.send(pcap, [FLOOD])
        sender = resource.getrusage(resource.RUSAGE_CHILDREN).ru_stime - sender
        seconds, sensor = time.monotonic() - start, _cpu_seconds(pid) - sensor
        idle = _cpu_seconds(pid)
        time.sleep(1)
        sensor -= seconds * (_cpu_seconds(pid) - idle)
    return sensor / FLOOD.packets * 1e9, sender / FLOOD.packets * 1e9


def discarding(bench: Bench) -> Run:
    folder = bench.folder()
    pcap = _long_flows(folder).path
    (rule := folder / "bypass.rules").write_text("alert udp any any -> any any (bypass; sid:1;)\n")
    stock = Setup(rules=[rule], ring_size=40_000)
    ours = replace(Setup(ring_size=40_000), capture="spillway").with_plugin("cutoff", cutoff="1kb")
    setups = {
        "local bypass": stock,
        "kernel filter": ours,
        "user space": ours.with_plugin("cutoff", **{"capture.kernel-filter": False}),
    }
    _, sending = _cost_of_flood(None, pcap, folder)
    costs = {name: _cost_of_flood(setup, pcap, bench.folder()) for name, setup in setups.items()}
    pcap.unlink()
    run = {}
    for name, (sensor, sender) in costs.items():
        run[f"ns in the sensor, {name}"] = sensor
        run[f"ns with the kernel's receiving, {name}"] = sensor + sender - sending
    for scope in "in the sensor", "with the kernel's receiving":
        for name in "kernel filter", "user space":
            run[f"Times cheaper {scope}, {name}"] = (
                run[f"ns {scope}, local bypass"] / run[f"ns {scope}, {name}"]
            )
    return run


def calm(bench: Bench) -> Run:
    """CPU time at half of capacity, with all sensors on one link at once."""
    options, stock = bench.options, replace(bench.stock, ring_size=40_000)
    with TemporaryDirectory(dir=options.disk) as spool:
        setups = {
            "stock": stock,
            "stock again": stock,
            "preprocessor": stock.with_plugin(),
            "preprocessor with a disk": stock.with_plugin(**{"spool.directory": spool}),
            "capture module": replace(stock, capture="spillway").with_plugin(),
        }
        with Abreast(options, setups) as abreast:
            [step] = abreast.prepare([(0.5, 2 * options.seconds)])
            before = {name: _cpu_seconds(sensor.pid) for name, sensor in abreast.sensors.items()}
            counted = abreast.endure(step)
            if any(run["drops"] or run["discarded"] for run in counted.values()):
                raise SpillwayError(f"the sensors were not calm: {counted}")
            used = {
                name: _cpu_seconds(sensor.pid) - before[name]
                for name, sensor in abreast.sensors.items()
            }
    return {f"CPU over stock's, {name}": used[name] / used["stock"] for name in [*setups][1:]}


def _drain_rate(bench: Bench, setup: Setup) -> float:
    with Lab() as lab, Sensor(setup, lab, bench.folder()) as sensor:
        sensor.throttle(0.1)
        lab.send(bench.trace.path, [Phase(bench.trace.packets / 5, 5)])
        sensor.throttle(None)
        readings = [(time.monotonic(), sensor.status())]
        while readings[-1][1]["packets.backlog"]:
            time.sleep(0.1)
            readings.append((time.monotonic(), sensor.status()))
    (start, first), (end, last) = readings[1], readings[-2]
    return float(last["packets.inspected"] - first["packets.inspected"]) / (end - start)


def draining(bench: Bench) -> Run:
    file_rate = bench.file_rate()
    run = {"Thousand packets a second from a file": file_rate / 1000}
    for name, capture in FRONT_ENDS.items():
        with TemporaryDirectory(dir=bench.options.disk) as spool:
            stock = replace(bench.stock, capture=capture, ring_size=200_000)
            setup = stock.with_plugin(**{"spool.directory": spool, "spool.memory": "64mb"})
            run[f"Draining over reading, {name}"] = _drain_rate(bench, setup) / file_rate
    return run


def memory(bench: Bench) -> Run:
    """At 2x, for ten times the usual length, beside stock. The spool is full within the first."""
    options, run = bench.options, {}
    workload = Workload(seed=options.seed, captures=options.traces)
    with Testbed(bench.stock, workload, options.quota) as testbed, ExitStack() as stack:
        phase = Phase(2 * (options.capacity or testbed.capacity()), USUAL_SECONDS)
        testbed.trace.grow(10 * phase.packets)
        spool = stack.enter_context(TemporaryDirectory(dir=options.disk))
        sizes = {"spool.directory": spool, "spool.memory": "32mb", "spool.max-size": "64mb"}
        setups = {
            "auto": replace(bench.stock, ring_size=40_000).with_plugin(**sizes),
            "stock": replace(bench.stock, interface={"cluster-id": 7}),
        }
        sensors = {
            name: stack.enter_context(Sensor(setup, testbed.lab, bench.folder()))
            for name, setup in setups.items()
        }
        for sensor in sensors.values():
            sensor.throttle(options.quota)
        for lap in range(1, 11):
            testbed.lab.send(testbed.trace.path, [phase], first=(lap - 1) * phase.packets)
            for name, sensor in sensors.items() if lap in (1, 5, 10) else ():
                counters, when = sensor.counters(), f"{name}, after {lap * USUAL_SECONDS} s"
                run[f"Resident MB, {when}"] = monitor.resident(sensor.pid) / 1e6
                run[f"Thousand flows in the engine, {when}"] = counters["flow.active"] / 1000
    return run
