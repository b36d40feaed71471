"""Two network namespaces, joined by one or two veths and by nothing else.

The namespaces have no names. Each is held by a process that ends when we do, so any number of
labs can coexist and none outlives its owner.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from spillway.addresses import HOME, LAB_V4, LAB_V6, MTU, SENDER_HOST, SENSOR_HOST
from spillway.cleanup import DIE_WITH_PARENT
from spillway.errors import SpillwayError
from spillway.lab.schedule import (
    SENDER_INTERFACES,
    SENSOR_INTERFACE,
    SENSOR_INTERFACES,
    Phase,
    Sent,
)

_TOOLS = ("ethtool", "ip", "nsenter", "setpriv", "unshare")
_POLL_INTERVAL = 0.1


class Namespace:
    def __init__(self, stack: ExitStack) -> None:
        holder = stack.enter_context(
            subprocess.Popen(
                ["unshare", "--net", "sh", "-c", "echo ready; read _"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                start_new_session=True,
            )
        )
        assert holder.stdout
        # Until it answers, its pid still names the host's namespace.
        if (answer := holder.stdout.readline().strip()) != "ready":
            raise SpillwayError(f"the lab cannot make a network namespace: {answer}")
        self.pid = holder.pid

    @property
    def enter(self) -> tuple[str, ...]:
        """A prefix that runs a command in this namespace."""
        return "nsenter", f"--net=/proc/{self.pid}/ns/net"

    def run(self, command: str) -> str:
        done = subprocess.run([*self.enter, *command.split()], capture_output=True, text=True)
        if done.returncode:
            raise SpillwayError(f"'{command}' failed in the lab: {done.stderr.strip()}")
        return done.stdout


class Lab:
    """A context manager. Frames given to `send` arrive on `interface` in the `sensor` namespace."""

    interface = SENSOR_INTERFACE

    def __init__(self, links: int = 1, mtu: int = MTU) -> None:
        self._mtu = mtu
        self._links = links

    def __enter__(self) -> Self:
        if os.geteuid():
            raise SpillwayError("the lab needs root, to make network namespaces")
        if missing := [tool for tool in _TOOLS if not shutil.which(tool)]:
            raise SpillwayError(f"the lab needs these programs: {', '.join(missing)}")
        with ExitStack() as stack:
            self.sender, self.sensor = Namespace(stack), Namespace(stack)
            for number in range(self._links):
                self.add_link(number)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def add_link(self, number: int) -> None:
        near, far = SENDER_INTERFACES[number], SENSOR_INTERFACES[number]
        self.sender.run(f"ip link add {near} type veth peer name {far} netns {self.sensor.pid}")
        _bring_up(self.sender, near, SENDER_HOST, self._mtu)
        _bring_up(self.sensor, far, SENSOR_HOST, self._mtu)

    def send(
        self,
        pcap: Path,
        phases: Sequence[tuple[float, float]],
        *,
        first: int = 0,
        split: bool = False,
        poll: Callable[[], object] | None = None,
    ) -> list[Sent]:
        """Replays the file from packet `first`, until the phases or the packets run out.

        Each phase is (packets a second, seconds). Meanwhile `poll` is called ten times a second.
        With `split`, each direction takes a link of its own.
        """
        if not all(Phase(*phase).bounded for phase in phases):
            raise ValueError("every phase needs a finite rate and a finite, positive length")
        request = json.dumps(
            {"pcap": str(pcap), "first": first, "split": split, "phases": phases, "mtu": self._mtu}
        )
        command = [sys.executable, "-m", "spillway.lab.sender", request]
        with subprocess.Popen(
            [*self.sender.enter, *DIE_WITH_PARENT, *command],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                report, complaint = _communicate(process, poll)
            finally:
                process.kill()
        if process.returncode:
            raise SpillwayError(complaint.strip() or f"the sender died ({process.returncode})")
        return [Sent(*phase) for phase in json.loads(report)]


def _communicate(
    process: subprocess.Popen[str], poll: Callable[[], object] | None
) -> tuple[str, str]:
    while poll:
        try:
            return process.communicate(timeout=_POLL_INTERVAL)
        except subprocess.TimeoutExpired:
            poll()
    return process.communicate()


def _bring_up(namespace: Namespace, interface: str, host: int, mtu: int) -> None:
    # With no ARP, multicast or link-local address the kernel sends nothing of its own.
    namespace.run(f"ip link set {interface} mtu {mtu} arp off multicast off")
    namespace.run(f"ethtool -K {interface} rx off tx off sg off tso off gso off gro off")
    namespace.run(f"ip address add {HOME.v4[host]}/{LAB_V4.prefixlen} dev {interface}")
    if Path("/proc/sys/net/ipv6").exists():
        namespace.run(f"ip link set {interface} addrgenmode none")
        namespace.run(f"ip address add {HOME.v6[host]}/{LAB_V6.prefixlen} dev {interface} nodad")
    namespace.run(f"ip link set {interface} up")
