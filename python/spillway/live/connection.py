"""Finds a running sensor's command socket, and asks the plugin through it."""

import os
import shutil
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from spillway.control import Control
from spillway.errors import SpillwayError

_TIMEOUT = 10
_SOCKET = "var/run/suricata/suricata-command.socket"


class NotLoadedError(SpillwayError):
    """Suricata runs on if a plugin fails to load, so this is worth a name of its own."""


def ask(socket: Path | None, command: str) -> Any:
    with closing(_connect(socket or find_socket())) as control:
        return _command(control, command)


def ask_suricata(socket: Path | None, command: str, timeout: float) -> Any:
    """For a command that must wait for any rule reload to end."""
    with closing(Control(socket or find_socket(), timeout)) as control:
        return _command(control, command)


def find_socket() -> Path:
    places = [
        Path("/", _SOCKET),
        Path("/var/run/suricata-command.socket"),
        Path("/usr/local", _SOCKET),
        Path("/var/run/spillway.socket"),  # the DAQ module's
    ]
    if binary := os.environ.get("SURICATA") or shutil.which("suricata"):
        places.insert(0, Path(binary).absolute().parent.parent / _SOCKET)
    for place in places:
        if place.is_socket() or _own_socket(place).is_socket():
            return place
    raise SpillwayError(
        "found no command socket; start Suricata with unix-command enabled, "
        "or name its socket with --socket"
    )


def _own_socket(suricatas: Path) -> Path:
    return Path(f"{suricatas}.spillway")


def _connect(socket: Path) -> Control:
    """The plugin's own socket also answers while Suricata loads rules, and while it stops."""
    with suppress(SpillwayError):
        return Control(_own_socket(socket), _TIMEOUT)
    return Control(socket, _TIMEOUT)


def _command(control: Control, command: str) -> Any:
    known = control.command("command-list")["commands"]
    if "spillway-status" not in known:
        raise NotLoadedError("Suricata is running without Spillway; run `spillway doctor`")
    if command not in known:
        raise SpillwayError(
            "this sensor takes new settings only at a restart: it is Snort, the relay, "
            "or Suricata with an older plugin"
        )
    return control.command(command)
