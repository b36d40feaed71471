"""The logs that `--out` and `--append` name."""

import argparse
import os
import re
from pathlib import Path

from spillway.errors import SpillwayError
from spillway.inputs.installation import Suricata, Tree
from spillway.offline import settings
from spillway.offline.options import SENSOR_LOG


def insist_on_one(options: argparse.Namespace) -> None:
    if not options.out and not options.append:
        raise SpillwayError("say where the events go: --out DIR, --append, or both")


def chosen(suricata: Suricata, options: argparse.Namespace) -> list[Path]:
    logs = []
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
        logs.append(options.out / "eve.json")
        os.close(os.open(logs[0], os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK, 0o640))
    if options.append:
        logs.append(_sensor_log(suricata) if options.append == SENSOR_LOG else options.append)
    logs = list(dict.fromkeys(log.resolve() for log in logs))
    buffered = [_path_of(suricata, log) for log in settings.eve_logs(suricata) if _is_buffered(log)]
    for log in logs:
        if log in map(Path.resolve, buffered):
            raise SpillwayError(
                f"with a `buffer-size`, the sensor writes parts of lines to {log}, so nothing "
                "else can append to it; give --out with another folder"
            )
        # One that we made might not be writable for the sensor.
        if not log.is_file():
            raise SpillwayError(f"there is no log {log} to append to; name it with --append")
        log.open("ab").close()
    return logs


def _sensor_log(suricata: Suricata) -> Path:
    log = settings.main_log(suricata)
    if "enabled" not in log or log.get("filetype", "regular") != "regular":
        raise SpillwayError("the configuration logs no alerts to an EVE file; give --out")
    return _path_of(suricata, log)


def _path_of(suricata: Suricata, log: Tree) -> Path:
    folder = suricata.setting("default-log-dir") or "/var/log/suricata"
    return Path(folder, log.get("filename", "eve.json"))


def _is_buffered(log: Tree) -> bool:
    return bool(re.search("[1-9]", str(log.get("buffer-size", ""))))
