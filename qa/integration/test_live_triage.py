"""Triage on a live sensor: both front ends, a reload, and what an operator sees."""

import pytest
from command import spillway
from crowd import is_promoted
from overload import FRONT_ENDS, ballast, behind, running
from wire import Talk, filler, spread

from spillway.rules import COSTLY

RULE = 'alert udp any any -> any any (content:"{}"; sid:{};)\n'


def flag_until_confirmed(rig, marker):
    """A flow that the limit of the moment leaves whole does not wait, and so is not scanned."""
    before = rig.status()["triage.flows_confirmed"]
    for _ in range(20):
        talk = Talk(udp=True, mss=1000).ask(filler(5000)).ask(marker)
        rig.send(spread(ballast(0.2), talk.frames))
        rig.wait(0.5)
        if rig.status()["triage.flows_confirmed"] > before:
            return rig.status()
    pytest.fail("no suspect was confirmed")


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_suspects_overtake_the_backlog_under_the_rules_of_the_moment(front_end, tmp_path):
    (rules := tmp_path / "own.rules").write_text(RULE.format("the-first-literal", 1))
    talks = [Talk(udp=True, mss=1000).ask(b"x") for _ in range(100)]
    setup = behind(front_end, rules=[rules, COSTLY])
    with running(setup, tmp_path / "run") as rig:
        loaded = rig.status()["triage.rules"]
        rig.overload(ballast(1, flows=2))
        rig.until(lambda status: status["step"] > 1)
        status = flag_until_confirmed(rig, b"the-first-literal")
        assert status["packets.backlog"] > 1000
        socket = f"/proc/{rig.sensor.pid}/cwd/command.socket"
        assert " of them alerted" in spillway("status", "-s", socket, "--interval", 0.1).stdout

        rig.recover()
        rules.write_text(RULE.format("the-second-literal", 2) + RULE.format("a-third-one", 3))
        rig.sensor.command("ruleset-reload-rules")
        rig.send([frame for talk in talks for frame in talk.frames])
        rig.until(lambda status: status["triage.rules"] == loaded + 1)
        rig.overload(ballast(1, flows=2))
        rig.until(lambda status: status["step"] > 1)
        flag_until_confirmed(rig, b"the-second-literal")
        result = rig.stop()

    assert {a["alert"]["signature_id"] for a in result.alerts if is_promoted(a)} == {1, 2}
    assert result.stats["spillway.triage.scan_time_us"] > 0
