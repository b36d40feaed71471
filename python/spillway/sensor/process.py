"""Starts, steers and stops Suricata."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from spillway.cleanup import DIE_WITH_PARENT
from spillway.control import CommandRefusedError, Control, flatten
from spillway.errors import SpillwayError
from spillway.inputs import failed_rules
from spillway.lab import CpuQuota, Lab
from spillway.sensor import monitor, snort_command
from spillway.sensor.config import PID_FILE, SOCKET_NAME, Setup, prepare
from spillway.sensor.result import Result
from spillway.sensor.snort_result import SnortResult
from spillway.text import printable

_POLL_INTERVAL = 0.5
_START_TIMEOUT = 900  # a large rule set with a cold Hyperscan cache takes minutes
# Longer than capture holds back a partly filled block.
_QUIET = {"af-packet": 0.3, "spillway": 0.3, "pcap": 1.2, "af-xdp": 1, "dpdk": 1, "relay": 0.3}
# Their threads never sleep. Their rings are small, and take less than that time to read.
_BUSY_POLLING = "af-xdp", "dpdk"


class _Process:
    """An engine, with all of its output in one folder."""

    def __init__(self, setup: Setup, folder: Path, source: Path | Lab) -> None:
        self.folder = folder = folder.absolute()
        folder.mkdir(parents=True, exist_ok=True)
        for stale in "eve.json", "suricata.log":
            (folder / stale).unlink(missing_ok=True)
        self._is_snort = setup.snort is not None
        command_for = snort_command.for_snort if setup.snort else prepare
        if isinstance(source, Lab):
            command = [*source.sensor.enter, *command_for(setup, folder, None)]
        else:
            command = command_for(setup, folder, source)
        with (folder / "console.log").open("wb") as console:
            self.child = subprocess.Popen(
                [*DIE_WITH_PARENT, *command],
                cwd=folder,
                env={**os.environ, **setup.env},
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self._daemon = setup.daemon
        self.pid = self._follow_fork() if setup.daemon else self.child.pid
        # Unlike a number, this can never come to name another process.
        self._handle: int | None = os.pidfd_open(self.pid)
        self._monitor = monitor.Monitor(self.pid, folder / "eve.json")
        self._monitor.start()

    @property
    def console(self) -> str:
        log = self.folder / "suricata.log"
        shown = log if self._daemon and log.exists() else self.folder / "console.log"
        return shown.read_text(errors="replace")

    def has_ended(self, within: float | None = 0) -> bool:
        return self._handle is None or bool(select.select([self._handle], [], [], within)[0])

    def send_signal(self, number: int) -> None:
        if self._handle is not None:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._handle, number)

    def failure(self, what: str) -> SpillwayError:
        name = "Snort" if self._is_snort else "Suricata"
        lines = [f"{name} {what}:", *self.console.splitlines()[-15:]]
        if failed := failed_rules.find(self.console):  # which is fatal to Snort
            lines.append(failed_rules.describe(len(failed), failed))
        return SpillwayError("\n".join(map(printable, lines)))

    def wait(self, timeout: float | None, check: bool) -> Result:
        try:
            if not self.has_ended(timeout):
                raise self.failure(f"did not end in {timeout} s")
        finally:
            self.close()
        status = self.child.returncode
        if check and status:
            raise self.failure(f"ended with status {status}")
        watched, kind = self._monitor, SnortResult if self._is_snort else Result
        return kind(self.folder, status, watched.peak_rss, watched.cpu, watched.eve_sizes)

    def close(self) -> None:
        self.send_signal(signal.SIGKILL)
        self.has_ended(None)
        self.child.wait()
        self._monitor.stop()
        if self._handle is not None:
            os.close(self._handle)
            self._handle = None

    def _follow_fork(self) -> int:
        if self.child.wait(_START_TIMEOUT):
            raise self.failure("did not start")
        return int((self.folder / PID_FILE).read_text())


def run_offline(
    setup: Setup, pcap: Path, folder: Path, *, check: bool = True, timeout: float | None = None
) -> Result:
    """Runs `suricata -r`, which needs no root. With `check`, a failure raises."""
    return _Process(setup, folder, pcap).wait(timeout, check)


class Sensor:
    """A context manager for Suricata listening in the lab. It is capturing once entered.

    With `early`, which needs the capture module, the rules may still be loading then.
    """

    _STARTED = "Engine started"

    def __init__(self, setup: Setup, lab: Lab, folder: Path, *, early: bool = False) -> None:
        self._early = early
        self.setup = setup
        self.folder = folder
        self._lab = lab
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._process = process = _Process(self.setup, self.folder, self._lab)
            stack.callback(process.close)
            self._await("spillway: capturing" if self._early else self._STARTED)
            stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:  # the cgroup can only go once it is empty
            self._process.close()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def console(self) -> str:
        return self._process.console

    def await_engine(self) -> None:
        self._await(self._STARTED)

    def thread(self, prefix: str) -> int:
        """The id of the one thread whose name begins so."""
        names = Path(f"/proc/{self.pid}/task").glob("*/comm")
        [found] = (name for name in names if name.read_text().startswith(prefix))
        return int(found.parent.name)

    def _await(self, line: str) -> None:
        deadline = time.monotonic() + _START_TIMEOUT
        while line not in self.console:
            if self._process.has_ended(0.01) or time.monotonic() > deadline:
                raise self._process.failure("did not start")

    @cached_property
    def _quota(self) -> CpuQuota:
        return self._stack.enter_context(CpuQuota())

    @cached_property
    def _control(self) -> Control:
        path = Path(f"/proc/{self.pid}/cwd", SOCKET_NAME)
        return self._stack.enter_context(closing(Control(path)))

    def throttle(self, share: float | None) -> None:
        """Holds the sensor to a share of a core that the sender does not use. None frees it."""
        self._quota.limit(self.pid, share)
        cores = os.sched_getaffinity(0)
        monitor.pin(self.pid, cores if share is None else {max(cores)})

    def share_quota(self, pid: int) -> None:
        """Before `throttle`. The process must end before the sensor's context does."""
        self._quota.limit(pid, None)

    def command(self, name: str, **arguments: object) -> Any:
        """Runs a command such as ruleset-reload-rules, and returns the reply's message."""
        return self._control.command(name, **arguments)

    def counters(self) -> dict[str, Any]:
        """By dotted name, as of the last stats interval; empty before the first."""
        try:
            return flatten(self.command("dump-counters"))
        except CommandRefusedError:
            return {}

    def status(self) -> dict[str, Any]:
        """The plugin's state at this instant, by dotted name. Raises if it did not load."""
        return flatten(self.command("spillway-status"))

    def kernel_drops(self, packets: int, timeout: float = 10) -> int:
        """Drops so far, once af-packet's once-a-second count has reached `packets`."""
        deadline = time.monotonic() + timeout
        while (counts := self.command("iface-stat", iface=self._lab.interface))["pkts"] < packets:
            if time.monotonic() > deadline:
                raise SpillwayError(f"only {counts['pkts']} of {packets} packets reached Suricata")
            time.sleep(0.05)
        return int(counts["drop"])

    def cpu_seconds(self) -> float:
        return monitor.cpu_seconds(self.pid)

    def send_signal(self, number: int) -> None:
        self._process.send_signal(number)

    def catch_up(self, timeout: float = 60, poll: Callable[[], object] | None = None) -> bool:
        """Waits until no packet is left in the ring or the backlog. False if time ran out.

        Suricata's counters lag by seconds, so sleeping threads are the sign of an empty ring.
        """
        start = last_busy = next_poll = time.monotonic()
        while (now := time.monotonic()) < start + timeout:
            if self.setup.capture not in _BUSY_POLLING and monitor.working(self.pid):
                last_busy = now
            elif now - last_busy > _QUIET[self.setup.capture]:
                if not self.setup.plugin or not self.status()["packets.backlog"]:
                    return True
                last_busy = now
            if poll and now > next_poll:
                next_poll = now + _POLL_INTERVAL
                poll()
            time.sleep(0.05)
        return False

    def stop(
        self, how: int = signal.SIGTERM, *, check: bool = True, timeout: float = 120
    ) -> Result:
        """Ends the run. With `check`, any exit but a clean one raises."""
        self.send_signal(how)
        return self._process.wait(timeout, check)
