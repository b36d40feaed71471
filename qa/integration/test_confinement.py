"""Both front ends work, disk and kernel filter included, however Suricata confines itself."""

import os
import pwd
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from evidence import sids
from overload import capturing, running
from probes import DOWNLOAD, URI, download
from wire import Talk

from spillway import paths

USER = pwd.getpwnam("nobody")
RUN_AS = {"run-as.user": USER.pw_name}
NO_PROCESSES = {**RUN_AS, "security.limit-noproc": True}  # the limit does not bind root
LANDLOCK = {"security.landlock.enabled": True}
CONFINEMENTS = {
    "run-as": (RUN_AS, False),
    "daemon": ({}, True),
    "limit-noproc": (NO_PROCESSES, False),
    "landlock": (LANDLOCK, False),
    "all": (NO_PROCESSES | LANDLOCK, True),
}


@pytest.fixture
def home():
    """A folder that the unprivileged user owns, which those of pytest are not."""
    with TemporaryDirectory(prefix="spillway-") as name:
        for folder in Path(name), Path(name, "spool"):
            folder.mkdir(exist_ok=True)
            os.chown(folder, USER.pw_uid, USER.pw_gid)
            folder.chmod(0o777)
        yield Path(name)


def confined(home, front_end, settings, daemon):
    """Its rules and their companions are copied to where any user can read them."""
    etc = paths.from_environment("SURICATA_YAML").parent
    files = {
        f"{name}-file": shutil.copy(etc / f"{name.removesuffix('-config')}.config", home)
        for name in ("classification", "reference-config")
    }
    ours = {"spool.directory": home / "spool", "spool.reserve": "1mb", "debug.defer": "all"}
    setup = capturing(
        "cutoff",
        daemon=daemon,
        settings={**files, **settings, "detect.sgh-mpm-caching": False},
        ours={"cutoff": "8kb", **ours},
    )
    rules = [Path(shutil.copy(path, home)) for path in setup.rules]
    landlock = {"directories": {"read": [str(home), "/usr", "/etc"], "write": [str(home)]}}
    sections = {"security": {"landlock": landlock}}
    return replace(setup, capture=front_end, rules=rules, sections=sections)


def field_of_threads(pid, name):
    statuses = (path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status"))
    return {text.partition(f"\n{name}:")[2].split()[0] for text in statuses}


@pytest.mark.parametrize(
    ("front_end", "confinement"),
    [*(("spillway", name) for name in CONFINEMENTS), ("af-packet", "all")],
)
def test_it_works_confined(home, front_end, confinement):
    settings, daemon = CONFINEMENTS[confinement]
    talk = download(Talk(80), 3000, b"probe-download", b"/probe-uri")
    with running(confined(home, front_end, settings, daemon), home) as rig:
        # Slowly, so that the kernel filter is in place before the tail ends.
        rig.send(download(talk, 140_000).close().take(), rate=100)
        pid = rig.sensor.pid
        if "run-as.user" in settings:
            assert field_of_threads(pid, "Uid") == {str(USER.pw_uid)}
        if "security.limit-noproc" in settings:
            limits = Path(f"/proc/{pid}/limits").read_text()
            assert limits.partition("Max processes")[2].split()[0] == "0"
        if "security.landlock.enabled" in settings:
            assert field_of_threads(pid, "NoNewPrivs") == {"1"}
        result = rig.stop()

    assert sids(result, talk) == [URI, DOWNLOAD]
    assert result.stats["spillway.spool.bytes_written"] > 0
    assert result.stats["spillway.spool.disk_errors"] == 0
    in_kernel = result.stats["spillway.packets.discarded_in_kernel"]
    assert (in_kernel > 0) == (front_end == "spillway")
