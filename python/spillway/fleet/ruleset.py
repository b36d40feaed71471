"""The rules and settings that decide a verdict, and digests by which two machines compare them."""

import argparse
import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path

from spillway.cleanup import work_folder
from spillway.control import flatten
from spillway.errors import SpillwayError
from spillway.fleet.log import Log
from spillway.inputs import installation, rulesets
from spillway.inputs.installation import Suricata
from spillway.inputs.opening import files_in
from spillway.offline import settings

_SECTIONS = (
    *("action-order", "app-layer", "decoder", "detect.inspection-recursion-limit", "flow-timeouts"),
    *("host-os-policy", "packet-alert-max", "pcre", "stream", "vars", "vlan"),
)
_FILES = "classification-file", "threshold-file"
# These suit a machine, and may differ.
_OF_SIZE = re.compile(r"memcap|prealloc|hash-size")


class Ruleset:
    def __init__(self, options: argparse.Namespace, log: Log) -> None:
        self._options = options
        self._log = log
        self._load()

    def refresh(self) -> None:
        """Follows the files, as suricata-update changes them under a running command."""
        try:
            if self._stamps != self._stamp(self.suricata):
                self._load()
            self._log.recovery("rules", "the rules can be read again")
        except (SpillwayError, OSError) as error:
            self._log.trouble("rules", f"keeping the earlier rules: {error}")

    def differences(self, fingerprint: str) -> list[str]:
        """The parts in which another machine's differs."""
        theirs = set(fingerprint.split())
        return [part.split("=")[0] for part in self.fingerprint.split() if part not in theirs]

    def _load(self) -> None:
        suricata = installation.find(self._options, Path("/"))
        stamps = self._stamp(suricata)
        with work_folder(None) as folder:
            gathered = rulesets.gather(self._sources(suricata), folder)
            files = [path.read_bytes() for path in files_in(folder) if path != gathered]
            parts = {"rules": _digest([*_lines(gathered), *files])}
        parts |= {name: _digest(_lines(path)) for name, path in _files_of(suricata).items()}
        values = flatten(suricata.tree) | dict(self._options.set)
        values |= flatten(settings.sections(suricata, alerts_only=False)["outputs"]["0"])
        for section in *_SECTIONS, "eve-log":
            parts[section] = _digest(
                json.dumps([key, value]).encode()
                for key, value in values.items()
                if f"{key}.".startswith(f"{section}.") and not _OF_SIZE.search(key)
            )
        self.suricata, self._stamps = suricata, stamps
        self.fingerprint = " ".join(f"{name}={digest}" for name, digest in parts.items())

    def _sources(self, suricata: Suricata) -> list[Path]:
        return self._options.rules or suricata.listed_rules()

    def _stamp(self, suricata: Suricata) -> list[object]:
        named = [*self._sources(suricata), *_files_of(suricata).values(), self._options.config]
        paths = [path for each in named if each for path in [each, *files_in(each)]]
        return [(path, path.exists() and path.stat().st_ctime_ns) for path in paths]


def _files_of(suricata: Suricata) -> dict[str, Path]:
    return {name: suricata.base / (suricata.setting(name) or "/dev/null") for name in _FILES}


def _lines(path: Path) -> Iterable[bytes]:
    lines = map(bytes.strip, path.read_bytes().splitlines() if path.is_file() else [])
    return (line for line in lines if line and not line.startswith(b"#"))


def _digest(items: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\n".join(sorted(items))).hexdigest()[:16]
