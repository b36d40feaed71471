"""What the spool's tests share: the command, and a second opinion on what it exports."""

import json
import subprocess
from pathlib import Path

import command
from scapy.utils import RawPcapReader

from spillway.spool import segment

COMMAND = [*command.COMMAND, "spool"]

# Written by the plugin as a sensor in the lab stopped. Never regenerate it; add another.
VERSION_1 = Path(__file__).with_name("spool_v1")


def spool(*arguments, status=0, prefix=()):
    done = subprocess.run([*prefix, *COMMAND, *map(str, arguments)], capture_output=True)
    done.stderr = done.stderr.decode()
    assert "Traceback" not in done.stderr
    assert done.returncode == status, done.stderr
    return done


def listed(directory):
    return json.loads(spool("list", directory, "--json").stdout)


def frames(capture):
    with RawPcapReader(str(capture)) as reader:
        return [frame for frame, _ in reader]


def exported(directory, *options, status=0):
    capture = directory.with_suffix(".pcapng")
    spool("export", directory, "-o", capture, "--force", *options, status=status)
    return frames(capture)


def tshark(capture, field):
    words = ["tshark", "-n", "-r", capture, "-T", "fields", "-e", field]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout.split()


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(item in rest for item in part)


def blocks_of(path):
    with path.open("rb") as file:
        return [block for block, _ in segment.scan(path, file)]
