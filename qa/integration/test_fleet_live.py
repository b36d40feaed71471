"""A live sensor with an outbox: its counters and its watermark wait for the results."""

import os
import signal
from contextlib import ExitStack

import pytest
from evidence import alerts, assert_balanced, notices, seconds
from offline import ENGINE, RULES, folder
from overload import FRONT_ENDS, behind, expensive, running
from wire import Talk, interleave

from fleet import engine_of, write_config
from spillway import rules
from spillway.control import flatten
from spillway.lab.broker import SENSOR, Broker
from spillway.lab.daemon import Daemon


def costly_talks(groups):
    """The sensor has a rule that finds them expensive, which raises no alert."""
    frames = []
    for _ in range(groups):
        talks = [Talk(udp=True).ask(expensive(18)).answer(b"probe-datagram") for _ in range(50)]
        frames += interleave(*(talk.frames for talk in talks))
    return frames


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_shipped_packets_are_backlog_until_their_result_is_logged(tmp_path, front_end):
    outbox = folder(tmp_path, "outbox")
    ours = {"outbox.directory": outbox, "outbox.delay": "300ms", "triage.enabled": False}
    setup = behind(front_end, ours=ours, rules=[*RULES, rules.COSTLY], eve=["alert", "spillway"])
    engine = *ENGINE, "-c", write_config(tmp_path / "suricata.yaml")
    with running(setup, tmp_path / "sensor") as rig, ExitStack() as stack:
        assert "no helper is at work" in rig.status()["problems"][0]
        broker = stack.enter_context(Broker(rig.lab.sensor, tmp_path / "broker"))
        words = "assist", *broker.options("helper"), *engine
        helper = stack.enter_context(Daemon(broker.namespace, tmp_path / "helper.log", *words))
        helper.await_line("assisting")
        words = "ship", f"--name={SENSOR}", *broker.options(SENSOR), *engine, f"--outbox={outbox}"
        words += (f"--append={rig.sensor.folder / 'eve.json'}",)
        ship = stack.enter_context(Daemon(rig.lab.sensor, tmp_path / "ship.log", *words))
        rig.until(lambda status: not status["problems"])

        os.kill(stalled := engine_of(helper), signal.SIGSTOP)
        rig.overload(costly_talks(100))
        rig.until(lambda status: status["outbox.jobs"])
        rig.sensor.throttle(None)
        waiting = rig.until(lambda s: s["packets.backlog"] == s["outbox.packets_waiting"])
        rig.wait(1.2)  # the watermark counts whole seconds
        watermark = rig.status()["watermark"]
        assert waiting["packets.backlog"] > 0 == waiting["packets.inspected_elsewhere"]

        os.kill(stalled, signal.SIGCONT)
        rig.drain()
        rig.until(lambda status: status["watermark"] > watermark and not status["outbox.disk_used"])
        result = rig.sensor.stop()
        assert "warning" not in ship.output.replace("warning: no helper is asking", "")
        truth = rig.truth()

    for record in result.events("stats"):
        assert_balanced(flatten(record["stats"]))
    elsewhere = result.stats["spillway.packets.inspected_elsewhere"]
    assert elsewhere == result.stats["spillway.outbox.packets"] >= waiting["packets.backlog"]
    assert result.stats["decoder.pkts"] + elsewhere == len(rig.frames)
    assert alerts(result) == alerts(truth)
    shipped = [alert for alert in result.alerts if "helper" in alert.get("spillway", {})]
    assert watermark <= min(seconds(alert["timestamp"]) for alert in shipped)
    assert {alert["in_iface"] for alert in result.alerts} == {rig.lab.interface}
    assert not notices(result, "gaps")
    assert {path.name for path in outbox.iterdir()} == {"lock", "ready"}
