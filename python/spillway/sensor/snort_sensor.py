"""Snort 3 listening in the lab: alone, with the DAQ module, or behind the relay."""

import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack
from typing import Self

from spillway.cleanup import DIE_WITH_PARENT
from spillway.errors import SpillwayError
from spillway.sensor import monitor, snort_command
from spillway.sensor.process import Sensor
from spillway.sensor.result import Result
from spillway.sensor.snort_result import FINAL_STATUS, daq_counters

_END_OF_STATISTICS = "Summary Statistics"


class SnortSensor(Sensor):
    _STARTED = "++ [0]"
    _relay: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self.setup.capture == "relay":
                self._start_relay()
                stack.callback(self._end_relay)
            super().__enter__()
            stack.pop_all()
        # Snort says that before it has opened its ring.
        deadline = time.monotonic() + 60
        while self._lab.interface not in self._lab.sensor.run("ss --packet --no-header"):
            if time.monotonic() > deadline or self._process.has_ended(0.05):
                self.__exit__()
                raise self._process.failure("did not begin to capture")
        time.sleep(0.5)
        return self

    def __exit__(self, *_: object) -> None:
        self._end_relay()
        super().__exit__()

    def throttle(self, share: float | None) -> None:
        super().throttle(share)
        if self._relay:
            self._quota.limit(self._relay.pid, share)
            monitor.pin(self._relay.pid, os.sched_getaffinity(self.pid))

    def kernel_drops(self, packets: int, timeout: float = 10) -> int:
        reports, deadline = self.console.count(_END_OF_STATISTICS), time.monotonic() + timeout
        self.send_signal(signal.SIGUSR1)
        while self.console.count(_END_OF_STATISTICS) == reports:
            if time.monotonic() > deadline:
                raise self._process.failure("printed no statistics")
            time.sleep(0.05)
        return daq_counters(self.console).get("dropped", 0)

    def stop(
        self, how: int = signal.SIGTERM, *, check: bool = True, timeout: float = 120
    ) -> Result:
        final = {"spillway": self.command("spillway-status")} if self.setup.plugin else {}
        if self._relay:
            self._relay.terminate()
            self._relay.wait(timeout)
            final |= json.loads((self.folder / "relay.log").read_text().splitlines()[-1])
        else:
            self.send_signal(how)
        (self.folder / FINAL_STATUS).write_text(json.dumps(final))
        return self._process.wait(timeout, check)

    def _start_relay(self) -> None:
        self.folder = self.folder.absolute()
        self.folder.mkdir(parents=True, exist_ok=True)
        os.mkfifo(self.folder / snort_command.FIFO)
        command = snort_command.for_relay(self.setup, self.folder)
        with (log := self.folder / "relay.log").open("wb") as out:
            self._relay = subprocess.Popen(
                [*self._lab.sensor.enter, *DIE_WITH_PARENT, *command], cwd=self.folder, stderr=out
            )
        while "capturing" not in log.read_text():
            if self._relay.poll() is not None:
                raise SpillwayError(f"the relay did not start:\n{log.read_text()}")
            time.sleep(0.02)

    def _end_relay(self) -> None:
        if self._relay:
            self._relay.kill()
            self._relay.wait()
