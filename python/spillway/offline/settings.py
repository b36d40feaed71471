"""What an offline Suricata takes from the sensor's configuration, beyond the engine's settings."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

from spillway import arguments
from spillway.errors import SpillwayError
from spillway.inputs.installation import Suricata, Tree
from spillway.spool import key

_IGNORE_CHECKSUM, _STREAM_UNCHECKED = 1, 32
_EVE_OPTIONS = "community-id", "community-id-seed", "ethernet", "metadata", "xff"
# A file is read faster than Suricata frees closed flows.
_LEAST_MEMCAPS = {
    "flow.memcap": 1 << 30,
    "stream.memcap": 1 << 30,
    "stream.reassembly.memcap": 2 << 30,
}


def eve_logs(suricata: Suricata) -> list[Tree]:
    outputs = (suricata.setting("outputs") or {}).values()
    logs = [output.get("eve-log") for output in outputs if isinstance(output, dict)]
    return [log for log in logs if log and _is_true(log.get("enabled"))]


def main_log(suricata: Suricata) -> Tree:
    """The first that has alerts."""
    logs = [log for log in eve_logs(suricata) if "alert" in map(_name_of, _types(log))]
    return logs[0] if logs else {"types": {"0": "alert"}}


def sections(suricata: Suricata, alerts_only: bool) -> Tree:
    theirs = main_log(suricata)
    types = [
        entry
        for entry in _types(theirs)
        if _name_of(entry) == "alert"
        or not (alerts_only or _name_of(entry) in ("stats", "spillway"))
    ]
    ours = {name: theirs[name] for name in _EVE_OPTIONS if name in theirs}
    ours |= {"enabled": "yes", "filename": "eve.json", "types": _listed([*types, "stats"])}
    name = suricata.setting("sensor-name")
    return {
        "outputs": _listed([{"eve-log": ours}]),
        "logging": {"default-log-level": "info", "outputs": [{"console": {"enabled": "yes"}}]},
        "stats": {"enabled": "yes", "interval": 3600},
        **({"sensor-name": name} if name else {}),
    }


def overrides(suricata: Suricata) -> dict[str, object]:
    chosen: dict[str, object] = {"runmode": "single", "pcap-file.checksum-checks": False}
    for name, least in _LEAST_MEMCAPS.items():
        with suppress(argparse.ArgumentTypeError):
            chosen[name] = max(arguments.size(suricata.setting(name) or "1"), least)
    return chosen


def for_frames(host_flags: int) -> dict[str, object]:
    """Of the sensor's settings, those that its command line or its capture may have changed."""
    chosen: dict[str, object] = {"pcap-file.checksum-checks": not host_flags & _IGNORE_CHECKSUM}
    return chosen | (
        {"stream.checksum-validation": False} if host_flags & _STREAM_UNCHECKED else {}
    )


def folder_of(suricata: Suricata, given: Path | None, option: str) -> Path:
    """`option` is spool, archive or outbox."""
    if not (found := given or suricata.setting(f"spillway.{option}.directory")):
        raise SpillwayError(
            f"the configuration has no spillway.{option}.directory; give --{option}"
        )
    return Path(found)


def key_of(suricata: Suricata, given: Path | None) -> key.Key | None:
    found = given or suricata.setting("spillway.spool.key-file")
    return key.Key(Path(found)) if found else None


def _is_true(value: object) -> bool:
    return str(value).lower() in ("1", "yes", "true", "on")


def _types(log: Tree) -> list[Any]:
    return list(log.get("types", {}).values())


def _name_of(entry: Any) -> str:
    return str(next(iter(entry)) if isinstance(entry, dict) else entry)


def _listed(items: list[Any]) -> Tree:
    """A list, in the form that Suricata's dump gives it."""
    return {str(number): item for number, item in enumerate(items)}
