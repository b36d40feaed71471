"""A stock Suricata that inspects one stream of packets after another.

Packets reach it through a pipe, so none is written out in the clear. It starts each stream afresh.
"""

import argparse
import errno
import fcntl
import json
import math
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any, BinaryIO, Self

from spillway.arguments import assignment
from spillway.cleanup import DIE_WITH_PARENT
from spillway.control import Control, flatten
from spillway.errors import SpillwayError
from spillway.inputs import failed_rules
from spillway.inputs.eve import Event
from spillway.inputs.installation import Suricata
from spillway.offline import settings
from spillway.offline.watchdog import Watchdog
from spillway.spool import pcapng
from spillway.spool.block import Packet
from spillway.spool.survey import Link
from spillway.text import printable

_SOCKET = "command.socket"
_POLL = 0.02
_PIPE_SIZE = 1 << 20
_WHEN_IDLE = "chrt", "--idle", "0", "ionice", "-c3"
_MIDSTREAM = {"stream.midstream": True, "stream.midstream-policy": "ignore"}
_MEMCAP_COUNTERS = "flow.memcap", "tcp.ssn_memcap_drop", "tcp.segment_memcap_drop"


def yield_to_others() -> None:
    """From here on, this process and its children get the CPU and the disk only when idle."""
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    subprocess.run(["ionice", "-c3", f"-p{os.getpid()}"], check=False)


def read_events(path: Path) -> Iterator[Event]:
    with path.open("rb") as file:
        for line in file:
            yield json.loads(line.decode(errors="surrogateescape"))


def line_of(event: Event) -> bytes:
    text = json.dumps(event, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return f"{text}\n".encode(errors="surrogateescape")


class EngineEndedError(SpillwayError):
    """Suricata exited, or was killed."""


class Engine:
    """A context manager. It works in `folder`. With `idle`, Suricata yields to all else.

    It is killed if it takes no packet of a stream for `patience` seconds.
    """

    def __init__(
        self,
        suricata: Suricata,
        options: argparse.Namespace,
        folder: Path,
        ours: Mapping[str, object],
        *,
        alerts_only: bool = False,
        idle: bool = False,
        patience: float = math.inf,
    ) -> None:
        sections = settings.sections(suricata, alerts_only)
        config, rules = suricata.write_copy(
            folder, options.rules or suricata.listed_rules(), sections
        )
        self._ours = {**settings.overrides(suricata), **ours}
        self._theirs = dict(options.set)
        self._command: list[str | Path] = [suricata.binary, "-c", config, "-S", rules, "-l", folder]
        self._command += ["--data-dir", folder, f"--unix-socket=/proc/self/cwd/{_SOCKET}"]
        self._command[:0] = _WHEN_IDLE if idle else ()
        self._folder = folder
        self._patience = patience
        self._streams = count()
        self.memcap_drops = 0

    def __enter__(self) -> Self:
        self._start()
        if failed := self._failed_rules():
            print(f"warning: {failed}", file=sys.stderr)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def pick_up_midstream(self) -> None:
        """For flows that lack a part. On any other it would raise alerts that stock does not."""
        if not _MIDSTREAM.items() <= self._ours.items():
            self._ours |= _MIDSTREAM
            self._stack.close()
            self._start()

    def _start(self) -> None:
        chosen = {**self._ours, **self._theirs}
        words = [word for pair in chosen.items() for word in ("--set", assignment(*pair))]
        with ExitStack() as stack:
            console = stack.enter_context((self._folder / "console.log").open("ab"))
            console.truncate(0)
            self._process = stack.enter_context(
                subprocess.Popen(
                    [*DIE_WITH_PARENT, *self._command, *words],
                    cwd=self._folder,
                    stdin=subprocess.DEVNULL,
                    stdout=console,
                    stderr=subprocess.STDOUT,
                )
            )
            stack.callback(self._process.kill)
            while "Engine started" not in self._console:
                self._pause()
            if not re.search(r"\b[1-9]\d* rules successfully loaded", self._console):
                named = self._failed_rules()
                raise self._failure("could load none of the rules" + f"; {named}" * bool(named))
            # The folder's full path may be too long for a socket's address.
            socket = Path(f"/proc/{self._process.pid}/cwd", _SOCKET)
            self._control = stack.enter_context(closing(Control(socket, timeout=None)))
            self._stack = stack.pop_all()

    def events(self, link: Link, packets: Iterator[Packet]) -> Iterator[Event]:
        """As a live sensor would have them. Raises unless Suricata has read every packet."""
        if not (first := next(packets, None)):
            return
        folder = self._folder / f"stream-{next(self._streams)}"
        folder.mkdir()
        try:
            ports = self._inspect(folder, link, chain([first], packets))
            yield from _as_if_live(read_events(folder / "eve.json"), link[0].split("+"), ports)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _inspect(self, folder: Path, link: Link, packets: Iterable[Packet]) -> bytearray:
        """Returns for each packet an index into the link's interfaces."""
        os.mkfifo(pipe := folder / "packets.pcapng", 0o600)
        os.truncate(self._folder / "console.log", 0)
        ports = bytearray()

        def noted() -> Iterator[Packet]:
            for packet in packets:
                ports.append(packet.host_flags >> 8)
                yield packet

        with Watchdog(self._process, ports.__len__, self._patience) as watchdog:
            try:
                self._ask("pcap-file", filename=str(pipe), **{"output-dir": str(folder)})
                with suppress(BrokenPipeError), self._open(pipe) as file:
                    pcapng.write(file, [link], noted())
                while not self._is_idle():
                    self._pause()
            except EngineEndedError as error:
                if not watchdog.fired:
                    raise
                raise self._failure("hung, and was killed", EngineEndedError) from error
        self._check_count(folder / "eve.json", len(ports))
        return ports

    @property
    def _console(self) -> str:
        return (self._folder / "console.log").read_text(errors="replace")

    def _failure(self, what: str, kind: type[SpillwayError] = SpillwayError) -> SpillwayError:
        lines = [line for line in self._console.splitlines() if not line.startswith("Info")]
        return kind("\n".join(map(printable, [f"Suricata {what}:", *lines[-10:]])))

    def _pause(self) -> None:
        if self._process.poll() is not None:
            raise self._failure(f"ended with status {self._process.returncode}", EngineEndedError)
        time.sleep(_POLL)

    def _ask(self, command: str, **arguments: object) -> Any:
        try:
            return self._control.command(command, **arguments)
        except SpillwayError as error:
            raise self._failure("stopped answering", EngineEndedError) from error

    def _is_idle(self) -> bool:
        return bool(self._ask("pcap-file-number") == 0 and self._ask("pcap-current") == "None")

    def _open(self, pipe: Path) -> BinaryIO:
        """Suricata answers no command until it has the first packet, so only its log can tell."""
        while True:
            try:
                descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
                os.set_blocking(descriptor, True)
                with suppress(PermissionError):  # a user's pipes have a quota
                    fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
                return os.fdopen(descriptor, "wb", _PIPE_SIZE // 4)
            except OSError as error:
                if error.errno != errno.ENXIO:  # no reader yet
                    raise
            if "Error:" in self._console:
                raise self._failure("did not read the packets")
            self._pause()

    def _failed_rules(self) -> str:
        console = self._console
        return failed_rules.describe(failed_rules.count(console), failed_rules.find(console))

    def _check_count(self, log: Path, packets: int) -> None:
        stats: dict[str, Any] = {}
        with suppress(FileNotFoundError), log.open("rb") as file:
            for line in file:
                if b'"event_type":"stats"' in line[:100]:
                    stats = flatten(json.loads(line)["stats"]) if line.endswith(b"\n") else {}
        if (read := stats.get("decoder.pkts")) != packets:
            raise self._failure(f"logged {read or 0:,} of {packets:,} packets; is the disk full?")
        self.memcap_drops += sum(stats.get(name, 0) for name in _MEMCAP_COUNTERS)


def _as_if_live(
    events: Iterable[Event], interfaces: list[str], ports: bytearray
) -> Iterator[Event]:
    for event in events:
        if event["event_type"] == "stats":
            continue
        number = event.pop("pcap_cnt", 0)
        port = ports[number - 1] if 0 < number <= len(ports) else 0
        if name := interfaces[port if port < len(interfaces) else 0]:
            event["in_iface"] = name
        yield event
