"""Checks that Suricata loads the plugin, and has memory for flows that wait."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from spillway.doctor.check import Check, failed, is_off, passed, size_setting, warned
from spillway.inputs.installation import Suricata, installed_plugin
from spillway.text import size

_LIST = "keep one `plugins:` list, and add the line `  - {}` to it"
# Suricata's default, and what leaves room for a backlog's flows. A cap is not taken until needed.
_MEMCAPS = {
    "flow.memcap": ("32mb", 512 << 20),
    "stream.memcap": ("64mb", 512 << 20),
    "stream.reassembly.memcap": ("256mb", 1 << 30),
}


def check_plugin(suricata: Suricata, config: Path | None, folder: Path) -> Iterator[Check]:
    """Suricata itself loads the plugin and reads its settings, with no rules."""
    entries = suricata.setting("plugins")
    listed = (
        [Path(entry) for entry in entries.values() if isinstance(entry, str)]
        if isinstance(entries, dict)
        else []
    )
    ours = [
        path for path in listed if path.name == "spillway.so" or (path / "spillway.so").is_file()
    ]
    status, log = _test(suricata, config, folder)
    twice = "node 'plugins' redefined" in log
    started = re.search(r"spillway: (mode .*)", log)

    if not ours:
        cause = "; the file has several, and only the last counts" * twice
        yield failed(
            f"spillway.so is not in the `plugins:` list{cause}", _LIST.format(_installed(suricata))
        )
        return
    if not ours[0].exists():
        yield failed(f"{ours[0]} does not exist", f"correct that line; try {_installed(suricata)}")
        return
    if twice:
        names = ", ".join(map(str, listed))
        fact = f"there are several `plugins:` lists, and only the last counts: {names}"
        yield warned(fact, "put every plugin in one list, and delete the others")
    errors = [
        text for text in re.findall(r"(?m)^(?:E|Error): (.*)", log) if "these exist" not in text
    ]
    if started and not status:
        yield passed(f"Suricata loads {ours[0]}: {started[1]}")
    for error in errors if status or not started else ():
        yield failed(error, _fix_for(error))
    if not errors and (status or not started):
        yield failed(
            "`suricata -T` does not start the plugin", "run it with -v, and read its output"
        )
    if is_off(suricata.setting("unix-command.enabled") or "no"):
        yield warned(
            "the command socket is off, so `spillway status` cannot work",
            "set unix-command.enabled to auto",
        )


def check_memcaps(suricata: Suricata) -> Iterator[Check]:
    caps = {key: size_setting(suricata, key, default) for key, (default, _) in _MEMCAPS.items()}
    low = {key: cap for key, cap in caps.items() if 0 < cap < _MEMCAPS[key][1]}
    if not low:
        yield passed("they leave room for flows that wait")
        return
    yield warned(
        f"flows stay in Suricata's memory while they wait, and a long overload would fill "
        f"{', '.join(f'{key} ({size(cap)})' for key, cap in low.items())}",
        f"set {', '.join(f'{key} to {_MEMCAPS[key][1] >> 20}mb' for key in low)}",
    )


def _test(suricata: Suricata, config: Path | None, folder: Path) -> tuple[int, str]:
    """Its logs go to the folder, which a `run-as` user must be able to write."""
    folder.chmod(0o1733)
    command: list[str | Path] = [suricata.binary, "-T", "-v", "-S", "/dev/null", "-l", folder]
    if config:
        command += ["-c", config]
    for setting in "console.enabled=yes", "console.type=regular", "console.format=%d: %S: %M":
        command += ["--set", f"logging.outputs.0.{setting}"]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        errors="replace",
    )
    return done.returncode, done.stdout + done.stderr


def _installed(suricata: Suricata) -> Path:
    return installed_plugin(suricata.binary) or Path("/usr/local/lib/suricata/spillway.so")


def _fix_for(error: str) -> str:
    if key := re.search(r"spillway\.[\w.-]+", error.replace("spillway.so", "")):
        return f"correct {key[0]}"
    if "plugin" in error.lower() or "built" in error:
        return (
            "rebuild Spillway against this very Suricata, and install the libraries that it needs"
        )
    return "correct that, until `suricata -T` passes"
