"""A client for Suricata's command socket."""

import json
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spillway.errors import SpillwayError


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested counters by their dotted names."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= flatten(value, f"{prefix}{key}.") if type(value) is dict else {prefix + key: value}
    return flat


class CommandRefusedError(SpillwayError):
    """Suricata answered, and the answer was no."""

    def __init__(self, request: object, cause: object) -> None:
        super().__init__(f"Suricata refused {request}: {cause}")
        self.cause = cause


class Control:
    def __init__(self, path: Path, timeout: float | None = 120) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(timeout)
        self._replies = self._socket.makefile("rb")
        try:
            self._socket.connect(str(path))
        except OSError as error:
            self.close()
            raise SpillwayError(
                f"cannot reach the sensor at {path} ({error.strerror or error}); "
                "start it, or name its socket with --socket"
            ) from error
        try:
            self._exchange({"version": "0.2"})
        except SpillwayError:
            self.close()
            raise

    def command(self, name: str, **arguments: object) -> Any:
        """The `message` of Suricata's reply."""
        return self._exchange({"command": name, "arguments": arguments})

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def _exchange(self, request: dict[str, object]) -> Any:
        try:
            self._socket.sendall(json.dumps(request).encode() + b"\n")
            reply = json.loads(self._replies.readline())
        except (OSError, ValueError) as error:
            what = "is too busy to answer" if isinstance(error, TimeoutError) else "hung up"
            raise SpillwayError(
                f"the sensor {what}; see whether it is stopping, or loading rules"
            ) from error
        if reply["return"] != "OK":
            raise CommandRefusedError(request, reply.get("message"))
        return reply.get("message")
