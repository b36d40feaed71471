"""`spillway status`, `pass`, `resume` and `drop-backlog` on a running sensor."""

import json
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from command import COMMAND, spillway
from evidence import alerts, sids
from overload import PATIENCE, ballast, behind, capturing, frozen, live_setup, running
from probes import DATAGRAM
from wire import Talk, filler, write_pcap

from spillway import paths

FRONT_ENDS = [("spillway", "workers"), ("af-packet", "workers"), ("af-packet", "autofp")]


def status(rig, *options, expect=0):
    return spillway("status", "-s", rig.socket, "--interval", 0.3, *options, status=expect).stdout


def test_no_answer_and_no_plugin_are_told_apart(tmp_path):
    assert "UNKNOWN" in spillway("status", "-s", tmp_path / "absent", status=3).stdout
    with running(live_setup(), tmp_path) as rig:
        assert "without Spillway" in status(rig, expect=2)
        assert "\nspillway_up 0.0\n" in status(rig, "--prometheus", expect=2)
        assert "without Spillway" in spillway("pass", "-s", rig.socket, status=1).stderr


def test_a_calm_sensor_in_every_form(tmp_path):
    with running(capturing(), tmp_path) as rig:
        rig.send(Talk(udp=True).ask(filler(3000)).frames)
        assert status(rig).startswith("OK: calm\n")
        assert json.loads(status(rig, "--json"))["packets"]["seen"] == 3
        metrics = dict(re.findall(r"(?m)^(\w+) ([\d.e+-]+)$", status(rig, "--prometheus")))
        watch = [*COMMAND, "status", "-s", rig.socket, "--watch", "--json", "--interval", "0.1"]
        with subprocess.Popen(watch, stdout=subprocess.PIPE) as child:
            assert [json.loads(child.stdout.readline())["health"] for _ in range(3)] == ["ok"] * 3
            child.send_signal(signal.SIGINT)
    assert metrics["spillway_packets_seen_total"] == "3.0"
    assert "spillway_engine_memory_percent" in metrics


def test_a_degraded_sensor_warns(tmp_path):
    setup = capturing(ours={"colour": "red", "spool.directory": tmp_path / "absent"})
    with running(setup, tmp_path) as rig:
        assert len(json.loads(status(rig, "--json", expect=1))["reasons"]) == 2
        (tmp_path / "absent").mkdir()
        rig.until(lambda now: len(now["problems"]) == 1)
        assert "absent from now on" in rig.sensor.console


def test_discarding_is_critical_and_the_elephant_is_named(tmp_path):
    frames = ballast(5, flows=1)
    with running(
        capturing(ours={"spool.memory": "2mb", "capture.kernel-filter": False}), tmp_path
    ) as rig:
        rig.sensor.throttle(0.1)
        with ThreadPoolExecutor() as pool:
            pool.submit(rig.lab.send, write_pcap(tmp_path / "load.pcap", frames), [(5000, 6)])
            rig.until(lambda now: now["packets.discarded"] and now["heaviest_flows"])
            text = status(rig, expect=2)
    assert text.startswith("CRITICAL: discarding")
    assert re.search(rf"Heaviest .* UDP 198.18.0.10 port {int.from_bytes(frames[0][34:36])} ", text)


@pytest.mark.parametrize(("capture", "runmode"), FRONT_ENDS)
def test_pass_and_resume(tmp_path, capture, runmode):
    before, during, after = (
        Talk(udp=True).ask(filler(28_000, b"probe-datagram")) for _ in range(3)
    )
    setup = replace(capturing("cutoff", ours={"cutoff": "4kb"}), capture=capture, runmode=runmode)
    suricatasc = paths.from_environment("SURICATA").with_name("suricatasc")
    with running(setup, tmp_path) as rig:
        rig.send(before.take())
        spillway("pass", "-s", rig.socket)
        assert status(rig, expect=1).startswith("WARNING: passing")
        rig.wait(1.5)  # the kernel lets go of a silent flow
        rig.send(during.frames + before.ask(b"probe-datagram").take())
        subprocess.run(
            [suricatasc, "-c", "spillway-resume", rig.socket], check=True, timeout=PATIENCE
        )
        status(rig)
        rig.send(after.frames)
        result = rig.stop()
    assert [sids(result, talk) for talk in (before, during, after)] == [[DATAGRAM], [DATAGRAM], []]


@pytest.mark.parametrize(("capture", "runmode"), FRONT_ENDS)
def test_drop_backlog(tmp_path, capture, runmode):
    (spool := tmp_path / "spool").mkdir()
    ours = {"spool.directory": spool, "spool.memory": "16mb", "spool.reserve": "1mb"}
    later = Talk(udp=True).ask(b"probe-datagram")
    with running(replace(capturing(ours=ours), capture=capture, runmode=runmode), tmp_path) as rig:
        rig.overload(ballast(3))
        # A throttled sensor may get nothing done between two readings.
        estimates = (json.loads(status(rig, "--json"))["seconds_to_drain"] for _ in range(20))
        assert next(filter(None, estimates)) > 1
        assert "waited" in status(rig, "--warn-delay", "0.5s", expect=1)
        assert "discarding a backlog" in spillway("drop-backlog", "-s", rig.socket).stdout
        rig.until(lambda now: now["packets.backlog"] == now["spool.disk_used"] == 0)
        rig.send(later.frames)
        result = rig.stop()
    assert result.stats["spillway.reason.command"] == result.stats["spillway.packets.discarded"] > 0
    assert alerts(result) == {(later.port, DATAGRAM): 1}


def test_a_blind_sensor_is_critical(tmp_path):
    frames = ballast(1)
    with running(behind("af-packet", ring_size=200), tmp_path) as rig:
        rig.send(Talk().frames)
        with frozen(rig.sensor.thread("W#")):
            rig.offer(frames)
            rig.until(lambda now: now["figures_age_us"] > 5e6)
            assert status(rig, expect=2).startswith("CRITICAL: a capture thread has been stuck")
        rig.until(lambda now: now["capture_drops"] + now["packets.seen"] == len(rig.frames))
        text = status(rig, expect=2)
        assert f"dropped {rig.status()['capture_drops']:,} packets" in text
        assert "Enlarge the capture ring" in text

        subprocess.run(
            [*rig.lab.sensor.enter, "ip", "link", "set", rig.lab.interface, "down"], check=True
        )
        assert status(rig, expect=2).startswith(f"CRITICAL: {rig.lab.interface} is down")


@pytest.mark.parametrize("capture", ["spillway", "af-packet"])
def test_it_answers_during_a_rule_reload_and_the_last_drain(tmp_path, capture):
    (rules := tmp_path / "slow.rules").write_text("")
    setup = behind(capture, ours={"drain-timeout": "45s"})
    with (
        running(replace(setup, rules=[*setup.rules, rules]), tmp_path) as rig,
        ThreadPoolExecutor() as pool,
    ):
        rules.unlink()
        os.mkfifo(rules)  # the reload lasts until it is closed
        reload = pool.submit(rig.sensor.command, "ruleset-reload-rules")
        with rules.open("w"):
            assert status(rig).startswith("OK")
            assert not reload.done()
        reload.result(PATIENCE)

        rig.overload(ballast(3))
        rig.sensor.send_signal(signal.SIGTERM)
        answer = json.loads(status(rig, "--json", expect=1))
        assert answer["state"] == "stopping"
        assert answer["packets"]["backlog"] > 0
        rig.sensor.throttle(None)
        rig.sensor.stop()
    assert not list(tmp_path.glob("*.spillway"))


@pytest.mark.parametrize("capture", ["spillway", "af-packet"])
def test_a_dry_run_ends_in_a_verdict(tmp_path, capture):
    frames = ballast(3)
    with running(behind(capture, ours={"dry-run": True}, ring_size=200), tmp_path) as rig:
        rig.send(Talk().frames)
        assert "None so far" in status(rig)
        rig.sensor.throttle(0.1)
        rig.offer(frames)
        rig.sensor.throttle(None)
        now = rig.until(lambda now: now["capture_drops"] + now["packets.seen"] == len(rig.frames))
        text = " ".join(status(rig, expect=2).split())
        log = rig.sensor.stop().log
    drops = now["capture_drops"]
    assert drops > len(frames) / 3
    assert drops / 2 < now["dry_run.packets.peak_backlog"] <= len(frames)
    for each in text, log:
        assert f"capture dropped {drops:,} of {len(rig.frames):,} packets" in each
        assert "every packet would have been inspected" in each
        assert "provide a spool.directory, spool.memory 256mb, spool.max-size 1024mb" in each


def test_it_warns_of_what_it_missed_a_moment_ago(tmp_path):
    (empty := tmp_path / "empty.rules").write_text("")
    setup = capturing("sample", settings={"stream.memcap": "64kb", "stream.prealloc-sessions": 0})
    with running(setup, tmp_path / "a") as rig:
        rig.overload(ballast(1.5))
        rig.drain()
        rig.send([frame for _ in range(600) for frame in Talk().ask(b"x").frames])
        rig.drain()
        text = status(rig, expect=1)
    assert "at a memcap lately" in text
    assert re.search(r"discarded [\d,]+ packets in the last", text)
    with running(capturing(rules=[empty]), tmp_path / "b") as rig:
        assert status(rig, expect=1).startswith("WARNING: no rule is loaded")
