"""Bursts, a link that goes down, a step of the clock and a reload leave nothing stuck."""

import re
import signal
import time
from pathlib import Path

import pytest
from evidence import alerts, comparable, notices
from overload import CALM, FRONT_ENDS, PATIENCE, QUOTA, RATE, ballast, behind, running
from probes import download, strict_rules
from wire import Talk, filler, interleave, spread, write_pcap

from spillway.lab import Lab
from spillway.sensor import Setup

each_front_end = pytest.mark.parametrize("front_end", FRONT_ENDS)


def fetches(number=5):
    talks = [download(Talk(80), 40_000, b"probe-download", b"/probe-uri") for _ in range(number)]
    return interleave(*(talk.close().frames for talk in talks))


def assert_unharmed(rig):
    status = rig.recover()
    result = rig.stop()

    assert status["limit"] == status["spool.memory_used"] == status["oldest_us"] == 0
    assert result.stats["spillway.packets.deferred"] > 0
    assert result.stats["spillway.packets.inspected"] == len(rig.frames)
    assert len(notices(result, "overload_start")) == len(notices(result, "overload_end")) > 0
    assert alerts(result) == alerts(rig.truth())
    return result


@each_front_end
def test_bursts_and_a_reload_in_one(front_end, tmp_path):
    with running(behind(front_end), tmp_path) as rig:
        for burst in range(3):
            rig.overload(spread(ballast(0.7), fetches()))
            if burst == 1:
                rig.sensor.command("ruleset-reload-nonblocking")
            rig.sensor.throttle(5 * QUOTA)
            rig.send(fetches(), rate=RATE / 10)
        rig.sensor.throttle(None)
        rig.until(lambda _: "rule reload complete" in rig.sensor.console)
        assert_unharmed(rig)


@each_front_end
def test_a_backlog_drains_while_its_link_is_down(front_end, tmp_path):
    """With TPACKET_V3, Suricata itself would not resume."""
    with running(behind(front_end, interface={"tpacket-v3": False}), tmp_path) as rig:
        rig.overload(spread(ballast(2), fetches()))
        rig.sensor.send_signal(signal.SIGSTOP)
        rig.lab.sensor.run(f"ip link set {Lab.interface} down")
        rig.sensor.send_signal(signal.SIGCONT)
        down = time.time()
        assert rig.status()["packets.backlog"] > 0
        rig.recover()
        rig.until(lambda status: status["watermark"] > down)
        rig.lab.sensor.run(f"ip link set {Lab.interface} up")
        rig.until(lambda _: re.search("is back up|is up; capturing", rig.sensor.console))
        rig.send(fetches())
        assert_unharmed(rig)


def test_with_no_ring_size_each_worker_can_outlast_a_pause(tmp_path):
    talk = Talk(udp=True, mss=1000).ask(filler(1_000_000))
    setup = behind("af-packet", workers=8, ring_size=None, interface={"block-size": 32768})
    with running(setup, tmp_path) as rig, rig.beside_stock() as stock:
        for sensor in rig.sensor, stock:
            sensor.send_signal(signal.SIGSTOP)
        rig.frames += talk.frames
        rig.lab.send(write_pcap(tmp_path / "burst.pcap", talk.frames), [(100_000, 1)])
        for sensor in rig.sensor, stock:
            sensor.send_signal(signal.SIGCONT)
        assert stock.kernel_drops(len(talk.frames), PATIENCE) > 0
        assert rig.sensor.kernel_drops(len(talk.frames), PATIENCE) == 0


@each_front_end
def test_the_clock_steps_back_and_forth_over_a_backlog(front_end, tmp_path):
    """Only the sensor's clock steps, so it also disagrees with the kernel's timestamps."""
    offset = tmp_path / "offset"
    offset.write_text("+0")
    [library] = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    env = {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    with running(behind(front_end, env=env), tmp_path / "run") as rig:
        rig.overload(spread(ballast(1), fetches()))
        uptimes = []
        for step in "-3600", "+0":
            offset.write_text(step)
            rig.overload(spread(ballast(2), fetches()))
            uptimes.append(rig.sensor.command("uptime"))
        assert rig.peak("step") > CALM
        result = assert_unharmed(rig)

    late = [alert["spillway"] for alert in result.alerts if "spillway" in alert]
    assert late and all(0 <= each["delay_ms"] < 60_000 for each in late)
    assert uptimes[1] - uptimes[0] > 3000


@pytest.mark.parametrize("step", [-3600, 3600, 60 * 86400])
def test_timestamps_step_in_a_file(read, tmp_path, step):
    before, after = fetches(), fetches()
    stock = Setup(rules=strict_rules(), eve=["alert", "http"])
    spool = {"spool.directory": tmp_path, "spool.reserve": "1mb", "debug.defer": "all"}

    def clock(index):
        return index * 1e-4 + step * (index >= len(before))

    ours = read(stock.with_plugin(**spool), before + after, gap=clock)
    assert len(ours.alerts) == 20
    assert comparable(ours) == comparable(read(stock, before + after, gap=clock))
