"""Overloads a live sensor on any machine: a CPU quota, and packets that a rule finds expensive."""

import ctypes
import os
import time
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

from evidence import assert_accounted
from probes import strict_rules
from wire import Talk, filler, interleave, write_pcap

from spillway import rules
from spillway.lab import Lab
from spillway.sensor import Sensor, Setup, run_offline

RATE = 5000  # packets a second
QUOTA = 0.1
CALM = 1  # the lowest value of the `step` gauge
PATIENCE = 120  # only turns a hang into a failure
FRONT_ENDS = "af-packet", "spillway"  # the preprocessor, and the capture module


def expensive(steps):
    """A datagram on which rules/costly.rules takes about 2**steps steps."""
    return (b"spillway-costly:" + b"a" * steps + b"!").ljust(1000, b".")


def ballast(seconds, flows=10):
    """Long flows that need several times the quota. Each raises one alert, in its last packet."""
    talks = [Talk(udp=True, mss=1000) for _ in range(flows)]
    for talk in talks:
        talk.ask(filler(5000) + expensive(16) * int(seconds * RATE / flows))
        talk.ask(b"probe-datagram")
    return interleave(*(talk.frames for talk in talks))


def live_setup(*, settings=(), **options):
    """Its ring holds all that a test sends, so that a stalled machine loses nothing."""
    common = {"pcre.match-limit": 100_000_000, "pcre.match-limit-recursion": 100_000_000}
    options = {"rules": [*strict_rules(), rules.COSTLY], "ring_size": 40_000, **options}
    return Setup(settings={**common, **dict(settings)}, **options)


def steady(setup, mode=None, **settings):
    """Adds the plugin. Ballast is not to be quarantined, however slow the machine."""
    defaults = {"quarantine.enabled": False, "spool.memory": "64mb", "capture-buffer": "2mb"}
    return setup.with_plugin(mode, **{**defaults, **settings})


def capturing(mode=None, *, ours=(), **options):
    """The same with the capture module. `ours` are Spillway's settings."""
    return steady(live_setup(capture="spillway", **options), mode, **dict(ours))


def behind(front_end, mode=None, *, ours=(), **options):
    """Either of the two, by a name from FRONT_ENDS."""
    return steady(live_setup(capture=front_end, **options), mode, **dict(ours))


@contextmanager
def frozen(thread):
    """Stops one thread of a sensor, as a debugger would, and leaves the others running."""
    seize, interrupt, detach, any_thread = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None, use_errno=True).ptrace
    for request in seize, interrupt:
        assert ptrace(request, thread, None, None) == 0, os.strerror(ctypes.get_errno())
    os.waitpid(thread, any_thread)
    try:
        yield
    finally:
        ptrace(detach, thread, None, None)


class Rig:
    """A running sensor, and all that it has been sent."""

    def __init__(self, lab, sensor):
        self.sensor = sensor
        self.frames = []
        self.statuses = []  # taken while sending and waiting
        self.lab = lab
        self._files = (sensor.folder / f"sent-{number}.pcap" for number in count())

    @property
    def socket(self):
        return f"/proc/{self.sensor.pid}/cwd/command.socket"

    def status(self):
        self.statuses.append(self.sensor.status())
        return self.statuses[-1]

    def peak(self, name):
        return max(status[name] for status in self.statuses)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition(status := self.status()):
            assert time.monotonic() < deadline, status
            time.sleep(0.05)
        return status

    def wait(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda _: time.monotonic() > end)

    def offer(self, frames, rate=RATE, lead=()):
        """The phases in `lead` come first, and the rest goes at `rate`."""
        self.frames += frames
        pcap = write_pcap(next(self._files), frames)
        self.lab.send(pcap, [*lead, (rate, len(frames) / rate + 1)], poll=self.status)
        pcap.unlink()

    def send(self, frames, rate=RATE, lead=()):
        """Returns once the gate has seen them all."""
        self.offer(frames, rate, lead)
        return self.until(lambda status: status["packets.seen"] >= len(self.frames))

    def overload(self, frames):
        """The quota stays until `recover`, and so does most of any backlog."""
        self.sensor.throttle(QUOTA)
        return self.send(frames)

    def drain(self):
        self.sensor.throttle(None)
        return self.until(lambda status: status["packets.backlog"] == 0)

    def recover(self):
        self.drain()
        return self.until(lambda status: status["step"] == CALM)

    def stop(self, kernel_drops=0):
        self.drain()
        result = self.sensor.stop()
        assert_accounted(result)
        assert result.stats["spillway.packets.seen"] == len(self.frames) - kernel_drops
        return result

    @contextmanager
    def beside_stock(self):
        """Suricata alone, on the same link."""
        setup = self.sensor.setup
        interface = {**setup.interface, "cluster-id": 7}
        stock = replace(setup, plugin=False, capture="af-packet", interface=interface)
        with Sensor(stock, self.lab, self.sensor.folder / "stock") as sensor:
            yield sensor

    def truth(self):
        """What Suricata alone makes of the same frames, given all the time it needs."""
        setup = self.sensor.setup
        cheap = [path for path in setup.rules if path != rules.COSTLY]
        pcap = write_pcap(next(self._files), self.frames, gap=1e-6)
        stock = replace(setup, plugin=False, runmode=None, rules=cheap)
        return run_offline(stock, pcap, self.sensor.folder / "truth")


@contextmanager
def running(setup, folder, **link):
    with Lab(setup.links, **link) as lab, Sensor(setup, lab, folder) as sensor:
        yield Rig(lab, sensor)
