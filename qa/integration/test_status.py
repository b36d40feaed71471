"""`spillway status`, `pass`, `resume` and `drop-backlog` on a running sensor."""

import json
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from command import COMMAND, spillway
from evidence import alerts, sids
from overload import PATIENCE, ballast, capturing, live_setup, running
from probes import DATAGRAM
from wire import Talk, filler, write_pcap

from spillway import paths

FRONT_ENDS = [("spillway", "workers"), ("af-packet", "workers"), ("af-packet", "autofp")]
ALARMS = Path(__file__).parents[2] / "configs/prometheus-alerts.yml"


def socket_of(rig):
    return f"/proc/{rig.sensor.pid}/cwd/command.socket"


def status(rig, *options, expect=0):
    return spillway(
        "status", "-s", socket_of(rig), "--interval", 0.3, *options, status=expect
    ).stdout


def test_no_answer_and_no_plugin_are_told_apart(tmp_path):
    assert "UNKNOWN" in spillway("status", "-s", tmp_path / "absent", status=3).stdout
    with running(live_setup(), tmp_path) as rig:
        assert "without Spillway" in status(rig, expect=2)
        assert "\nspillway_up 0\n" in status(rig, "--prometheus", expect=2)
        assert "without Spillway" in spillway("pass", "-s", socket_of(rig), status=1).stderr


def test_a_calm_sensor_in_every_form(tmp_path):
    with running(capturing(), tmp_path) as rig:
        rig.send(Talk(udp=True).ask(filler(3000)).frames)
        assert status(rig).startswith("OK: calm\n")
        assert json.loads(status(rig, "--json"))["packets"]["seen"] == 3
        metrics = dict(re.findall(r"(?m)^(\w+) ([\d.e+-]+)$", status(rig, "--prometheus")))
        watch = [*COMMAND, "status", "-s", socket_of(rig), "--watch", "--json", "--interval", "0.1"]
        with subprocess.Popen(watch, stdout=subprocess.PIPE) as child:
            assert [json.loads(child.stdout.readline())["health"] for _ in range(3)] == ["ok"] * 3
            child.send_signal(signal.SIGINT)
    assert metrics["spillway_packets_seen_total"] == "3"
    assert "spillway_engine_memory_percent" in metrics
    assert set(re.findall(r"spillway_\w+", ALARMS.read_text())) <= set(metrics)


def test_a_degraded_sensor_warns(tmp_path):
    setup = capturing(ours={"colour": "red", "spool.directory": tmp_path / "absent"})
    with running(setup, tmp_path) as rig:
        assert len(json.loads(status(rig, "--json", expect=1))["reasons"]) == 2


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
        spillway("pass", "-s", socket_of(rig))
        assert status(rig, expect=1).startswith("WARNING: passing")
        rig.wait(1.5)  # the kernel lets go of a silent flow
        rig.send(during.frames + before.ask(b"probe-datagram").take())
        subprocess.run(
            [suricatasc, "-c", "spillway-resume", socket_of(rig)], check=True, timeout=PATIENCE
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
        assert "discarding a backlog" in spillway("drop-backlog", "-s", socket_of(rig)).stdout
        rig.until(lambda now: now["packets.backlog"] == now["spool.disk_used"] == 0)
        rig.send(later.frames)
        result = rig.stop()
    assert result.stats["spillway.reason.command"] == result.stats["spillway.packets.discarded"] > 0
    assert alerts(result) == {(later.port, DATAGRAM): 1}
