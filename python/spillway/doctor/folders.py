"""Checks the folders of the spool, the archive and the outbox."""

import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from spillway.doctor.check import Check, failed, passed, size_setting, warned
from spillway.inputs.installation import Suricata
from spillway.text import size

_DEFAULT_SIZES = {"spool": "10gb", "archive": "10gb", "outbox": "1gb"}
# Debian's unit has ProtectSystem=full and ProtectHome, which a test in a shell does not meet.
_PROTECTED = "/usr", "/boot", "/etc", "/home", "/root"


def check_folders(suricata: Suricata) -> Iterator[Check]:
    pages = str(suricata.setting("spillway.mode") or "auto").lower() in ("auto", "page")
    for store in _DEFAULT_SIZES:
        if isinstance(name := suricata.setting(f"spillway.{store}.directory"), str):
            yield from list(_faults(suricata, store, Path(name))) or [
                passed(f"the {store} can use {name}")
            ]
        elif store == "spool" and pages:
            yield warned(
                "there is no spool folder, so packets are discarded once spool.memory is full",
                "set spillway.spool.directory, unless no payload may reach a disk",
            )


def _faults(suricata: Suricata, store: str, folder: Path) -> Iterator[Check]:
    key = f"spillway.{store}"
    if not folder.is_dir():
        user = suricata.setting("run-as.user")
        words = ["sudo", "install", "-d", "-m", "750", *(["-o", user] if user else []), str(folder)]
        yield failed(f"{folder} is not a folder", shlex.join(words))
        return
    if not folder.is_absolute():
        yield warned(
            f"{folder} depends on where Suricata is started", f"make {key}.directory absolute"
        )
    if any(folder.resolve().is_relative_to(place) for place in _PROTECTED):
        yield warned(
            f"Suricata's systemd unit may bar writing to {folder}",
            "move it under /var/lib/suricata",
        )
    if _filesystem(folder) in ("tmpfs", "ramfs"):
        yield warned(f"{folder} is in memory, and a reboot empties it", "move it to a disk")
    wanted = size_setting(suricata, f"{key}.max-size", _DEFAULT_SIZES[store])
    room = shutil.disk_usage(folder).free + sum(
        path.stat().st_size for path in folder.glob("*") if path.is_file()
    )
    if room < wanted:
        yield warned(
            f"{folder} has room for {size(room)}, and {key}.max-size is {size(wanted)}",
            "make room, or lower that setting",
        )


def _filesystem(folder: Path) -> str:
    command: list[str | Path] = ["stat", "--file-system", "--format=%T", "--", folder]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()
