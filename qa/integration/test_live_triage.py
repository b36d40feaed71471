"""Triage on a live sensor: both front ends, a reload, and what an operator sees."""

import pytest
from command import spillway
from crowd import is_promoted
from evidence import events_of
from overload import FRONT_ENDS, ballast, behind, running
from wire import Talk, filler, spread

from spillway.rules import COSTLY

RULE = 'alert udp any any -> any any (content:"{}"; sid:{};)\n'


def deep(marker):
    return Talk(udp=True, mss=1000).ask(filler(5000)).ask(marker)


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_suspects_overtake_the_backlog_under_the_rules_of_the_moment(front_end, tmp_path):
    (rules := tmp_path / "own.rules").write_text(RULE.format("the-first-literal", 1))
    first, second = deep(b"the-first-literal"), deep(b"the-second-literal")
    talks = [Talk(udp=True, mss=1000).ask(b"x") for _ in range(100)]
    setup = behind(front_end, rules=[rules, COSTLY])
    with running(setup, tmp_path / "run") as rig:
        loaded = rig.status()["triage.rules"]
        rig.overload(ballast(1, flows=2))
        rig.until(lambda status: status["step"] > 1)
        rig.send(spread(ballast(0.2, flows=2), first.frames))
        status = rig.until(lambda status: status["triage.flows_confirmed"] == 1)
        assert status["packets.backlog"] > 1000
        socket = f"/proc/{rig.sensor.pid}/cwd/command.socket"
        assert "1 of them alerted" in spillway("status", "-s", socket, "--interval", 0.1).stdout

        rig.recover()
        rules.write_text(RULE.format("the-second-literal", 2) + RULE.format("a-third-one", 3))
        rig.sensor.command("ruleset-reload-rules")
        rig.send([frame for talk in talks for frame in talk.frames])
        rig.until(lambda status: status["triage.rules"] == loaded + 1)
        rig.overload(ballast(1, flows=2))
        rig.until(lambda status: status["step"] > 1)
        rig.send(spread(ballast(0.2, flows=2), second.frames))
        rig.until(lambda status: status["triage.flows_confirmed"] == 2)
        result = rig.stop()

    for talk in first, second:
        assert [is_promoted(alert) for alert in events_of(result, "alert", talk)] == [True]
    assert result.stats["spillway.triage.scan_time_us"] > 0
