"""Finds a running Suricata's command socket, and asks the plugin through it."""

import os
import shutil
from contextlib import closing
from pathlib import Path
from typing import Any

from spillway.control import Control
from spillway.errors import SpillwayError

_TIMEOUT = 10
_SOCKET = "var/run/suricata/suricata-command.socket"


class NotLoadedError(SpillwayError):
    """Suricata runs on if a plugin fails to load, so this is worth a name of its own."""


def ask(socket: Path | None, *commands: str) -> list[Any]:
    with closing(Control(socket or _find_socket(), _TIMEOUT)) as control:
        if "spillway-status" not in control.command("command-list")["commands"]:
            raise NotLoadedError("Suricata is running without Spillway; see suricata.log")
        return [control.command(command) for command in commands]


def _find_socket() -> Path:
    places = [
        Path("/", _SOCKET),
        Path("/var/run/suricata-command.socket"),
        Path("/usr/local", _SOCKET),
        Path("/var/run/spillway.socket"),  # the DAQ module's
    ]
    if binary := os.environ.get("SURICATA") or shutil.which("suricata"):
        places.insert(0, Path(binary).absolute().parent.parent / _SOCKET)
    for place in places:
        if place.is_socket():
            return place
    raise SpillwayError(
        "found no command socket; is Suricata running with unix-command enabled? "
        "Name the socket with --socket"
    )
