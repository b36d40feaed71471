"""`spillway reload` on a running sensor."""

import json
from dataclasses import replace

import pytest
from command import spillway
from evidence import alerts, sids
from offline import folder, write_key
from overload import FRONT_ENDS, ballast, behind, running
from probes import DATAGRAM
from wire import Talk, filler

from spillway.sensor.config import OVERLAY


def reload(rig, section, status=0):
    overlay = rig.sensor.folder / OVERLAY
    sections = json.loads(overlay.read_text().partition("---")[2])
    overlay.write_text(f"%YAML 1.1\n---\n{json.dumps(sections | {'spillway': section})}\n")
    done = spillway("reload", "-s", rig.socket, status=status)
    return done.stdout + done.stderr


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_the_backlog_outlives_a_change_of_mode_and_triage(tmp_path, front_end):
    ours = {"spool.directory": folder(tmp_path, "spool"), "spool.memory": "16mb"}
    setup = replace(behind(front_end, ours=ours), sections={"spillway": {"mode": "page"}})
    frames = ballast(3)
    with running(setup, tmp_path) as rig:
        before = rig.overload(frames[: len(frames) // 2])
        assert before["packets.backlog"] > 0 == before["triage.rules"]
        said = reload(rig, {"mode": "auto", "max-delay": "1 hour", "flows": {"memory": "32M"}})
        assert said == "Applied: mode, max-delay\nNeeds a restart: flows.memory\n"
        assert rig.send(frames[len(frames) // 2 :])["mode"] == "auto"
        rig.drain()
        rig.until(lambda now: now["triage.rules"] > 0)
        result = rig.stop()
        truth = rig.truth()
    assert result.stats["spillway.packets.inspected"] == len(frames)
    assert alerts(result) == alerts(truth)


def test_limits_and_classes_apply_and_a_bad_file_changes_nothing(tmp_path):
    spared, cut, given = (Talk(port, udp=True).ask(filler(3000)) for port in (7, 9, 13))
    classes = [{"filter": "port 7", "cutoff": "none"}]
    good = {"mode": "cutoff", "cutoff": "4kb", "classes": classes, "min-head": "1mb"}
    ours = {"min-head": "1kb", "spool.key-file": write_key(tmp_path / "key")}
    with running(behind("spillway", ours=ours), tmp_path) as rig:
        (tmp_path / "key").unlink()  # as if Suricata had lost the right to read it
        rig.send(spared.take() + cut.take())
        # What --set gave still overrides the file.
        assert reload(rig, good) == "Applied: mode, cutoff, classes\n"
        assert "No setting" in reload(rig, good)
        for bad, cause in [
            ({"cutoff": "12 parsecs"}, 'spillway.cutoff: "12 parsecs" is not allowed'),
            ({"cutof": "1kb"}, "spillway.cutof: unknown setting"),
            ({"cutof": None}, "spillway.cutof: unknown setting"),
            ({"classes": [*classes, {"filter": "port or"}]}, "spillway.classes.1.filter"),
        ]:
            assert f"nothing was changed: {cause}" in reload(rig, {"mode": "page", **bad}, 1)
        for text, cause in [
            ("spillway:\n  mode: page\n cutoff: [", "line 5: not valid YAML"),
            (f"spillway: {{mode: page}}\ninclude: [{tmp_path / OVERLAY}]", "include itself"),
            ("spillway: {mode: page}\ninclude: absent.yaml", "absent.yaml: No such file"),
            ("spillway: {mode: page}\nspillway: {}", "a second `spillway:`"),
            ("spilway: {mode: page}", "section has gone"),
        ]:
            (tmp_path / OVERLAY).write_text(f"%YAML 1.1\n---\n{text}\n")
            assert cause in spillway("reload", "-s", rig.socket, status=1).stderr
        assert rig.status()["mode"] == "cutoff"

        for talk in spared, cut, given:
            rig.send(talk.ask(filler(9000, b"probe-datagram")).take())
        result = rig.stop()
    assert [sids(result, talk) for talk in (spared, cut, given)] == [[DATAGRAM], [], []]


def test_a_mode_that_the_running_sensor_cannot_have_is_refused(tmp_path):
    section = {"mode": "cutoff", "flows": {"tracker": "bloom"}}
    with running(replace(behind("af-packet"), sections={"spillway": section}), tmp_path) as rig:
        assert "needs a restart" in reload(rig, {"mode": "auto"}, 1)
        assert rig.status()["mode"] == "cutoff"
