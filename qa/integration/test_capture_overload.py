"""What the capture module can do and the preprocessor cannot."""

import time
from dataclasses import replace

import pytest
from evidence import alerts, assert_accounted, events_of, sids
from overload import ballast, capturing, frozen, running
from probes import DATAGRAM, DOWNLOAD, STREAM, URI, download
from wire import Talk, filler, interleave, spread, write_pcap

from spillway.lab import Lab
from spillway.sensor import Sensor

SMALL_RING = 2048


def fetches(number, size=60_000):
    return [
        download(Talk(80), size, b"probe-download", b"/probe-uri").close() for _ in range(number)
    ]


def test_a_worker_stalled_for_five_seconds_loses_nothing(tmp_path):
    talks = fetches(250)
    frames = interleave(*(talk.frames for talk in talks))
    timeouts = {f"flow-timeouts.tcp.{state}": 2 for state in ("new", "established", "closed")}
    with running(capturing(ring_size=SMALL_RING, settings=timeouts), tmp_path) as rig:
        with frozen(rig.sensor.thread("W#01")):
            rig.send(frames, rate=len(frames) / 5)
            assert rig.status()["packets.backlog"] > 5 * SMALL_RING
        result = rig.stop()
    assert result.stats["capture.kernel_drops"] == 0
    assert all(sids(result, talk) == [URI, DOWNLOAD] for talk in talks)


def test_traffic_during_the_rule_load_is_inspected(tmp_path):
    talks = fetches(250)
    frames = interleave(*(talk.frames for talk in talks))
    spool = tmp_path / "spool"
    spool.mkdir()
    ours = {"spool.directory": spool, "spool.memory": "16mb", "spool.reserve": "1mb"}
    setup = capturing(ring_size=SMALL_RING, ours=ours)
    slow = tmp_path / "slow.rules"
    slow.write_text(
        "".join(
            f'alert tcp any any -> any {port} (content:"absent-{port}"; sid:{port}000;)\n'
            for port in range(1000, 1300)
        )
    )
    setup = replace(setup, rules=[*setup.rules, slow])
    with Lab() as lab, Sensor(setup, lab, tmp_path, early=True) as sensor:
        with frozen(sensor.pid):  # the main thread, which loads the rules
            lab.send(write_pcap(tmp_path / "sent.pcap", frames), [(5000, 10)])
            assert "Engine started" not in sensor.console
        sensor.await_engine()
        assert sensor.catch_up()
        result = sensor.stop()
    assert_accounted(result)
    assert result.stats["spillway.spool.bytes_written"] > 0
    assert all(sids(result, talk) == [URI, DOWNLOAD] for talk in talks)


@pytest.mark.parametrize("mode", ["auto", "page"])
def test_paging_keeps_every_alert(tmp_path, mode):
    talks = fetches(10)
    timeouts = {f"flow-timeouts.{kind}.established": 2 for kind in ("tcp", "udp")}
    with running(capturing(mode, workers=2, settings=timeouts), tmp_path) as rig:
        rig.overload(spread(ballast(2), *(talk.frames for talk in talks)))
        rig.until(lambda status: status["oldest_us"] > 4e6)
        result, truth = rig.stop(), rig.truth()
    assert sids(result, talks[0]) == [URI, DOWNLOAD]
    assert alerts(result) == alerts(truth)


@pytest.mark.parametrize("mode", ["discard", "sample"])
def test_a_flow_shed_in_the_kernel_resumes(tmp_path, mode):
    talk = Talk().ask(filler(2_000_000))
    with running(capturing(mode, eve=["alert", "flow"]), tmp_path) as rig:
        rig.overload(spread(ballast(2), talk.take()))
        assert rig.status()["packets.discarded_in_kernel"] > 0
        rig.recover()
        rig.send(talk.ask(filler(6000, b"probe-stream")).ask(filler(6000)).close().take())
        result = rig.stop()
    assert sids(result, talk) == [STREAM]
    [flow] = events_of(result, "flow", talk)
    assert flow["spillway"]["reason"] == "overload"
    assert flow["flow"]["state"] == "closed"


def test_each_worker_has_its_own_limit(tmp_path):
    # Well over the megabyte that waits on the way to a worker, however the hash divides them.
    others = [Talk(udp=True).ask(filler(50_000, b"probe-datagram")) for _ in range(120)]
    setup = capturing("sample", workers=2, eve=["alert", "flow"], ours={"capture.balance": False})
    with running(setup, tmp_path) as rig:
        with frozen(rig.sensor.thread("W#01")):
            rig.send(interleave(*(talk.frames for talk in others)))
            rig.until(lambda status: status["limit"] > 0)
            late = [Talk(udp=True).ask(filler(50_000, b"probe-datagram")) for _ in range(40)]
            rig.send(interleave(*(talk.frames for talk in late)), rate=1000)
        result = rig.stop()
    whole = sum(sids(result, talk) == [DATAGRAM] for talk in late)
    assert 0 < whole < len(late)


def test_a_backlog_is_saved_at_shutdown(tmp_path):
    spool = tmp_path / "spool"
    spool.mkdir()
    ours = {"spool.directory": spool, "spool.reserve": "1mb", "drain-timeout": "0s"}
    with running(capturing(ours=ours), tmp_path) as rig:
        rig.overload(ballast(2))
        time.sleep(0.2)
        result = rig.sensor.stop()
    assert_accounted(result)
    assert result.stats["spillway.packets.backlog"] > 0
    assert result.stats["spillway.packets.lost"] == 0
    assert "saved in the spool" in result.log
