"""What the tests of `replay`, `hunt` and `get` share."""

import json
import signal
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from command import spillway
from probes import PROBES, download, request, response
from wire import Talk, filler

from spillway import paths
from spillway.sensor import run_offline

STATE = Path(__file__).with_name("state.rules")
RULES = [PROBES, STATE]
ENGINE = [
    *(word for path in RULES for word in ("--rules", path)),
    *("--priority", "normal"),  # other tests would starve it
    *("--set", f"detect.sgh-mpm-caching-path={paths.cache('hyperscan')}"),
    *("--set", "stream.reassembly.randomize-chunk-size=false"),
]
SECRET = "an example of a key, long enough to count"


def stateful_talks(number, size=30_000):
    """Each has alerts that need its start: in a body, and behind a flowbit."""
    talks = [Talk(80) for _ in range(number)]
    for talk in talks:
        download(talk, size, b"probe-download", b"/probe-uri/probe-setter")
        talk.ask(request(b"/second")).answer(response(filler(3000, b"probe-tester"))).close()
    return talks


def logged(*logs):
    """As far as `evidence` needs a Result."""
    lines = [line for log in logs for line in log.read_text().splitlines()]
    every = [json.loads(line) for line in lines]

    def events(kind=None):
        return [event for event in every if kind in (None, event["event_type"])]

    return SimpleNamespace(events=events, alerts=events("alert"))


def replay(spool, *options, **how):
    return spillway("replay", "--spool", spool, *ENGINE, *options, **how)


def hunt(archive, out, *options, **how):
    done = spillway("hunt", "--archive", archive, "--out", out, *ENGINE, *options, **how)
    return logged(out / "eve.json"), json.loads((out / "coverage.json").read_text()), done


def run_until_killed(setup, pcap, work, call, number):
    """`kill -9` comes as a thread makes that system call once more than it may."""
    killer = ["strace", "-f", "-o", "/dev/null", "-e", f"trace={call}"]
    killer += ["-e", f"inject={call}:signal=KILL:when={number}"]
    result = run_offline(replace(setup, launcher=killer), pcap, work, check=False, timeout=120)
    assert result.returncode == -signal.SIGKILL
    return result


def write_key(path, text=SECRET):
    path.write_text(text + "\n")
    return path


def folder(parent, name):
    (parent / name).mkdir()
    return parent / name
