"""The DAQ module under the sanitizers, behind Debian's libdaq and its base modules."""

import os
import signal
import subprocess
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import pytest
from evidence import assert_balanced
from spool_tools import frames
from wire import write_pcap

from fleet import until
from spillway import paths
from spillway.cleanup import DIE_WITH_PARENT
from spillway.control import Control, flatten
from spillway.lab import Lab

BUILD = paths.from_environment("SPILLWAY_RELAY").parent
BASE_MODULES = next(Path(os.environ.get("DAQ_PREFIX", "/usr")).glob("lib/**/daq_pcap.so"), None)
needs_libdaq = pytest.mark.skipif(not BASE_MODULES, reason="Debian's libdaq 3 could not be fetched")


def command(mode, source, base, folder, settings):
    folders = f"{BUILD / 'sanitized'}:{BASE_MODULES.parent}"
    variables = [f"{key}={value}" for key, value in {"socket": "socket", **settings}.items()]
    # The sanitizer reports its own call of sigaltstack on the stack of a cancelled thread.
    program = "env", "ASAN_OPTIONS=use_sigaltstack=0", BUILD / "daq-consumer"
    return [*program, folders, mode, source, base, folder / "out.pcap", *variables]


def read(folder, packets, mode="file", status=0, **settings):
    """Returns what it printed. What the consumer got is in out.pcap."""
    source = write_pcap(folder / "in.pcap", packets) if mode == "file" else "lo"
    words = ["unshare", "--net", *command(mode, source, "pcap", folder, settings)]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


class Consumer:
    """It takes a millisecond over each packet, until it is told to hurry."""

    def __init__(self, lab, child, folder):
        self.sent = []
        self.socket = folder / "socket"
        self._lab, self._child, self._folder = lab, child, folder
        self._files = (folder / f"sent-{number}.pcap" for number in count())

    @property
    def output(self):
        return (self._folder / "console.log").read_text()

    def status(self):
        with closing(Control(Path(f"/proc/{self._child.pid}/cwd/socket"))) as control:
            status = flatten(control.command("spillway-status"))
        assert_balanced({f"spillway.{key}": value for key, value in status.items()})
        return status

    def send(self, packets, rate=5000):
        self.sent += packets
        self._lab.send(write_pcap(next(self._files), packets), [(rate, 60)])
        until(lambda: self.status()["packets.seen"] == len(self.sent))
        return self.status()

    def drain(self):
        self._child.send_signal(signal.SIGUSR1)
        until(lambda: self.status()["packets.backlog"] == 0)

    def stop(self):
        """Returns the packets that it got."""
        self._child.terminate()
        assert self._child.wait(120) == 0, self.output
        return frames(self._folder / "out.pcap")


@contextmanager
def consuming(folder, base="afpacket", **settings):
    settings = {"quarantine.enabled": "no", "spool.memory": "16mb", **settings}
    words = command("passive", Lab.interface, base, folder, settings)
    with (
        Lab() as lab,
        (folder / "console.log").open("w") as log,
        subprocess.Popen(
            [*lab.sensor.enter, *DIE_WITH_PARENT, *words], cwd=folder, stdout=log, stderr=log
        ) as child,
    ):
        try:
            consumer = Consumer(lab, child, folder)
            until(lambda: "started" in consumer.output or child.poll() is not None)
            assert child.poll() is None, consumer.output
            yield consumer
        finally:
            child.kill()
