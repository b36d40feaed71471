"""`spillway compare` in the lab, from an installed wheel, with a production configuration."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from command import COMMAND, HOSTILE, Page, spillway
from overload import PATIENCE, expensive
from wire import Talk, filler, interleave, write_pcap

from spillway import __version__, paths, rules
from spillway.compare import caveats
from spillway.measure.capacity import Probe

RULES = (
    f'alert udp $HOME_NET any -> $EXTERNAL_NET any (msg:"{HOSTILE}"; content:"head"; sid:1;)\n'
    'alert udp $HOME_NET any -> $EXTERNAL_NET any (msg:"tail"; content:"tail"; sid:2;)\n'
    'alert udp any any -> any any (msg:"broken"; no_such_keyword; sid:3;)\n'
)
FLOW = 50  # packets


@pytest.fixture
def production(tmp_path):
    """A sensor's folder. Its configuration writes only there, and nothing in it may change."""
    folder = tmp_path / "production"
    (folder / "spool").mkdir(parents=True)
    (folder / "local.rules").write_text(RULES + rules.COSTLY.read_text())
    (folder / "seen.lst").write_text("eA==\n")
    pager = {
        "enabled": True,
        "filetype": "unix_dgram",
        "filename": f"{tmp_path}/pager",
        "types": ["alert"],
    }
    own = {
        "vars": {"address-groups": {"HOME_NET": "[203.0.113.0/24]", "EXTERNAL_NET": "!$HOME_NET"}},
        "default-rule-path": str(folder),
        "rule-files": ["*.rules"],
        "default-log-dir": str(folder),
        "pid-file": f"{folder}/suricata.pid",
        "unix-command": {"enabled": True, "filename": f"{folder}/command"},
        "logging": {"outputs": [{"file": {"enabled": True, "filename": f"{folder}/suricata.log"}}]},
        "outputs": [
            {"eve-log": pager},
            {"fast": {"enabled": True, "filename": f"{folder}/fast.log"}},
        ],
        "datasets": {"seen": {"type": "string", "state": f"{folder}/seen.lst"}},
        "af-packet": [{"interface": "absent0"}],
        "pcre": {"match-limit": 100_000_000, "match-limit-recursion": 100_000_000},
        "spillway": {"spool": {"directory": f"{folder}/spool"}, "quarantine": {"enabled": False}},
    }
    (folder / "own.yaml").write_text(f"%YAML 1.1\n---\n{json.dumps(own, indent=1)}\n")
    stock = paths.from_environment("SURICATA_YAML").read_text()
    (folder / "suricata.yaml").write_text(f"{stock}\ninclude: own.yaml\n")
    return folder


@pytest.fixture
def capture(tmp_path):
    talks = [Talk(udp=True, client="203.0.113.5", server="10.0.0.1", mss=1000) for _ in range(10)]
    for talk in talks:
        talk.ask(filler(1000, b"head") + expensive(16) * (FLOW - 2) + filler(1000, b"tail"))
    return write_pcap(tmp_path / "real.pcap", interleave(*(talk.frames for talk in talks)))


def installed(folder):
    """The environment of a machine that has the wheel and the plugin, and no checkout."""
    pip = [sys.executable, "-m", "pip", "--quiet"]
    source = Path(__file__).parents[2] / "python"
    subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, source], check=True)
    subprocess.run([*pip, "install", "--no-deps", "-t", folder, *folder.glob("*.whl")], check=True)
    (folder / "lib/suricata").mkdir(parents=True)
    shutil.copy(paths.from_environment("SPILLWAY_PLUGIN"), folder / "lib/suricata")
    (folder / "bin/suricata").symlink_to(paths.from_environment("SURICATA"))
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("SURICATA", "SPILLWAY_P"))}
    return {**kept, "PYTHONPATH": str(folder), "PATH": f"{folder / 'bin'}:{kept['PATH']}"}


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def test_a_sweep_counts_right_and_pages_nobody(tmp_path, production, capture):
    out, before = tmp_path / "out", snapshot(production)
    options = ["--load", 10, "--capacity", 1000, "--quota", 0.5, "--seconds", 0.5, "--repeats", 1]
    options += ["--contenders", "tuned,cutoff,capture-auto,systematic", "--memory", "32mb"]
    options += [
        "--set",
        "spillway.cutoff=8kb",
        "--set",
        "spillway.spool.reserve=1mb",
        "--keep-logs",
    ]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as pager:
        pager.bind(str(tmp_path / "pager"))
        done = spillway(
            *(
                "compare",
                "--pcap",
                capture,
                "-c",
                production / "suricata.yaml",
                "--out",
                out,
                *options,
            ),
            env=installed(tmp_path / "prefix"),
            cwd=tmp_path,
        )
        with pytest.raises(BlockingIOError):
            pager.recv(1)
    assert snapshot(production) == before
    assert sorted(path.name for path in out.iterdir()) == ["report.html", "report.json", "runs"]

    report = json.loads((out / "report.json").read_text())
    runs = {result["contender"]: result["median"] for result in report["results"]}
    logs = sorted(path for path in out.glob("runs/*/eve.json") if "truth" not in path.parent.name)
    flows = 5000 // FLOW
    for run, path in zip(runs.values(), logs, strict=True):
        events = map(json.loads, path.read_text().splitlines())
        raised = Counter(str(e["alert"]["signature_id"]) for e in events if "alert" in e)
        assert run["kept_by_sid"] == raised
        assert (run["expected"], run["missed"]) == (2 * flows, 2 * flows - raised.total())
    assert runs["cutoff"]["missed_by_sid"] == {"2": flows}
    assert [band["kept"] for band in runs["cutoff"]["by_depth"]] == [flows, 0, 0, 0, 0]
    assert runs["capture-auto"]["missed"] == 0
    assert runs["systematic"]["packets"] == 450

    assert "1 rule(s) failed to load: sid 3" in " ".join(done.stdout.split())
    assert report["failed_rules"] == [{"sid": 3, "file": f"{production}/local.rules", "line": 3}]
    # Each frame has 1,000 bytes of payload and 42 of headers.
    assert {result["bits_per_second"] for result in report["results"]} == {10_000 * 1042 * 8}
    assert len(runs["capture-auto"]["head_delay_percentiles"]) == 101
    assert "played up to 10 times" in done.stdout
    page = Page(out / "report.html")
    page.assert_inert()
    assert page.tags.count("img") == 4
    assert report["verdict"] in page.text
    assert "10x, 83 Mbit/s" in page.text
    assert f"{report['date'][:16]} UTC · Spillway {__version__} · Suricata 8." in page.text


def test_a_run_too_long_for_the_disk_is_refused_before_it_is_written(tmp_path):
    options = "--capacity", "1e9", "--seconds", "1 hour", "--out", tmp_path
    complaint = spillway("compare", *options, status=1, timeout=PATIENCE).stderr
    assert f"in {tmp_path}" in complaint
    assert "lower --seconds" in complaint


def test_ctrl_c_leaves_nothing_behind(tmp_path):
    def traces():
        groups = [
            *Path("/sys/fs/cgroup").glob("spillway-*"),
            *Path("/sys/fs/cgroup").glob("*/spillway-*"),
        ]
        return {group for group in groups if out.as_posix() in " ".join(commands(group))}

    def commands(group):
        try:
            pids = (group / "cgroup.procs").read_text().split()
            return [Path(f"/proc/{pid}/cmdline").read_text() for pid in pids]
        except OSError:  # another test's, which has just ended
            return []

    out = tmp_path / "out"
    command = [*COMMAND, "compare", "--capacity", "1000", "--load", "1", "--out", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        deadline = time.monotonic() + PATIENCE
        while not (groups := traces()):
            assert child.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.2)
        child.send_signal(signal.SIGINT)
        assert "Traceback" not in child.communicate(timeout=PATIENCE)[1]
    assert child.returncode == 130
    assert not any(group.exists() for group in groups)
    assert not list(out.iterdir())


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({}, None),
        ({"pace": 0.8}, "could not reach the rate"),
        ({"steal": 0.2}, "too noisy"),
        ({"memcap_drops": 3}, "memcaps"),
        ({"caught_up": False}, "caught up"),
    ],
)
def test_a_spoiled_run_is_called_so(fault, words):
    run = {"pace": 1, "steal": 0, "memcap_drops": 0, "caught_up": True, "rules_failed": 0, **fault}
    result = {"contender": "stock", "label": "stock", "load": 2, "median": run, "runs": [run]}
    results = [{**result, "lowest_share": 0.5, "highest_share": 0.55}]
    found = caveats.find(results, [Probe(1000, 0.02, 1)], None)
    assert [words in text and "stock at 2x" in text for text in found] == [True] * bool(words)
    unsteady = caveats.find(results, [Probe(1000, 0.02, 1), Probe(1500, 0.02, 1)], None)
    assert "capacity ranged" in unsteady[-1]
