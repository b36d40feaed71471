"""`debug.engine-rate`, and the gate's clock under -r."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
from evidence import alerts, notices, seconds
from probes import DATAGRAM, PROBES, download
from simulated import ENGINE_RATE, RATE, Timeline, bulk, slow
from wire import EPOCH, Talk, filler, write_pcap

from spillway import rules
from spillway.sensor import Setup, run_offline
from spillway.traffic import Workload, generate


def everything(result):
    """Even Spillway's own fields, events and counters. Only ids are random."""
    events = (e for e in result.events() if e["event_type"] != "stats")
    lines = sorted(json.dumps({**event, "flow_id": 0}, sort_keys=True) for event in events)
    # The engine's memory is freed on the wall clock, and the disk is emptied after the last packet.
    varying = "engine_memory_percent", "spool.disk_used"
    counters = {
        k: v
        for k, v in result.stats.items()
        if k.startswith("spillway.") and not k.endswith(varying)
    }
    return lines, counters


@pytest.mark.parametrize(
    ("mode", "runmode"),
    [
        ("auto", "single"),
        ("auto", "autofp"),
        ("page", "single"),
        ("sample", "single"),
        ("discard", "single"),
    ],
)
def test_an_overload_repeats_exactly(tmp_path, mode, runmode):
    trace = generate(tmp_path / "trace.pcap", 25_000, Workload(rate=RATE, marked=0.3))
    (spool := tmp_path / "spool").mkdir()
    cramped = {
        "spool.directory": spool,
        "spool.memory": "2mb",
        "spool.max-size": "3mb",
        "spool.reserve": "1mb",
    }
    setup = slow(Setup(rules=[rules.MARKERS], runmode=runmode, workers=2), mode, **cramped)
    first, second = (run_offline(setup, trace.path, tmp_path / name) for name in "ab")

    assert first.stats["spillway.packets.discarded"] > 0
    assert (first.stats["spillway.spool.bytes_written"] > 0) == (mode in ("auto", "page"))
    assert everything(first) == everything(second)


def test_the_engine_takes_its_rate_in_capture_time(play):
    frames = bulk(2, flows=1)
    result = play(slow(Setup(rules=[PROBES]), "page"), Timeline().send(frames))
    [alert], [end] = result.alerts, notices(result, "overload_end")

    done = len(frames) / ENGINE_RATE
    assert alert["spillway"]["delay_ms"] / 1000 == pytest.approx(done - 2, abs=0.05)
    assert seconds(alert["spillway"]["inspected_at"]) - EPOCH == pytest.approx(done, abs=0.05)
    assert done < seconds(end["timestamp"]) - EPOCH < done + 4


def test_an_engine_that_keeps_up_defers_nothing(play):
    result = play(slow(Setup(rules=[PROBES])), Timeline().send(bulk(0.5), rate=0.9 * ENGINE_RATE))
    assert result.stats["spillway.packets.deferred"] == 0


@pytest.mark.parametrize("simulated", [False, True])
def test_one_packet_from_the_future_does_not_stop_the_clock(read, simulated):
    talk = Talk(udp=True, mss=400)
    for _ in range(5):
        talk.ask(b"probe-datagram").ask(b"".join(filler(400, b"%d" % n) for n in range(19)))
    frames = Talk(udp=True).ask(b"early").frames + talk.frames

    def clock(index):
        return 1000 * ((index - 1) // 20) + index / 100 if index else 86_400

    setup = Setup(rules=[PROBES]).with_plugin("cutoff", cutoff="2kb")
    result = read(slow(setup) if simulated else setup, frames, gap=clock)
    assert alerts(result) == {(talk.port, DATAGRAM): 5}


@pytest.mark.parametrize("how", [{"debug.defer": "all"}, {"debug.engine-rate": 10}], ids=str)
def test_an_event_names_its_own_file(tmp_path, how):
    (folder := tmp_path / "captures").mkdir()
    talks = [download(Talk(80), 9000, path=b"/probe-uri").close() for _ in range(3)]
    for number, talk in enumerate(talks):
        path = write_pcap(
            folder / f"{number}.pcap", talk.frames, gap=lambda i, n=number: n / 10 + i / 1000
        )
        os.utime(path, (EPOCH + number,) * 2)
    eve = {"enabled": True, "filename": "eve.json", "pcap-file": True, "types": ["alert"]}
    setup = replace(Setup(rules=[PROBES]), sections={"outputs": [{"eve-log": eve}]})
    result = run_offline(setup.with_plugin(**how), folder, tmp_path / "run")
    named = [(alert["src_port"], Path(alert["pcap_filename"]).stem) for alert in result.alerts]
    assert sorted(named) == sorted((talk.port, str(number)) for number, talk in enumerate(talks))
