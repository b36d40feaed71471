"""The capture module gives flows to the workers that have room, and parks those it can spare."""

import time
from pathlib import Path

from evidence import sids
from overload import capturing, frozen, running
from probes import DOWNLOAD, STREAM, URI, download
from wire import Talk, filler, interleave


def fetches(number):
    return [
        download(Talk(80), 20_000, b"probe-download", b"/probe-uri").close() for _ in range(number)
    ]


def frames_of(talks):
    return interleave(*(talk.frames for talk in talks))


def alerts_so_far(rig):
    return (rig.sensor.folder / "eve.json").read_text().count('"event_type":"alert"')


def sleeps(thread):
    status = Path(f"/proc/{thread}/status").read_text()
    return int(status.partition("\nvoluntary_ctxt_switches:")[2].split()[0])


def test_a_stalled_worker_keeps_only_the_flows_that_it_was_sent(tmp_path):
    large = Talk().ask(filler(2_000_000, b"probe-stream")).close()
    waiting, late = fetches(40), fetches(40)
    # With so long a target, the first worker is behind only after a second.
    setup = capturing(workers=2, ours={"debug.skew": 1, "target-delay": "5s"})
    with running(setup, tmp_path) as rig:
        with frozen(rig.sensor.thread("W#01")):
            # The large flow fills the channel, so the others wait in the gate.
            rig.send(large.frames + frames_of(waiting), rate=50_000)
            rig.until(lambda status: status["oldest_us"] > 1.5e6)
            rig.send(frames_of(late), rate=50_000)
            rig.until(lambda _: alerts_so_far(rig) == 2 * len(waiting + late))
            status = rig.status()
        result = rig.stop()
    assert status["flows.moved"] > 0
    assert status["flows.steered"] >= len(late)
    assert status["flows.moved"] + status["flows.steered"] == len(waiting + late)
    assert all(sids(result, talk) == [URI, DOWNLOAD] for talk in waiting + late)
    assert sids(result, large) == [STREAM]
    assert result.stats["tcp.pkt_on_wrong_thread"] == 0


def test_a_parked_worker_sleeps_until_there_is_work_for_it(tmp_path):
    calm, urgent = fetches(20), fetches(20)
    ours = {"capture.park": True, "capture.park-after": "200ms", "target-delay": "2s"}
    setup = capturing(workers=2, ours=ours)
    with running(setup, tmp_path) as rig:
        spare = rig.sensor.thread("W#02")
        time.sleep(0.3)
        before = sleeps(spare)
        rig.send(frames_of(calm))
        rig.wait(1)
        assert sleeps(spare) - before <= 2  # it would be ten

        with frozen(rig.sensor.thread("W#01")):
            rig.send(Talk().frames)
            rig.until(lambda status: status["workers.active"] == 2)
            rig.wait(0.2)
            rig.send(frames_of(urgent))
            rig.until(lambda _: alerts_so_far(rig) == 2 * len(calm + urgent))
        rig.until(lambda status: status["workers.active"] == 1)
        rig.wait(0.3)
        rig.sensor.command("ruleset-reload-rules")
        result = rig.stop()
    assert all(sids(result, talk) == [URI, DOWNLOAD] for talk in calm + urgent)
    assert result.stats["tcp.pkt_on_wrong_thread"] == 0
