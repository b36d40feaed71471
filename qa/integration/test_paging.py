"""`auto` and `page` under an overload: what has to wait is inspected all the same."""

import hashlib
from dataclasses import replace
from random import Random

import pytest
from evidence import alerts, client_port, comparable, events_of, notices, seconds, sids
from probes import (
    DATAGRAM,
    DOWNLOAD,
    STREAM,
    URI,
    deep_talks,
    request,
    response,
    strict_rules,
)
from simulated import Timeline, bulk, slow
from wire import Talk, filler, spread, tagged

from spillway.sensor import Setup

STOCK = Setup(rules=strict_rules(), eve=["alert", "flow"])


def under_load(talks, length=2):
    """The talks start once the bulk has built a backlog."""
    load = bulk(length)
    return Timeline().send(load[:3000] + spread(load[3000:], *(talk.frames for talk in talks)))


@pytest.mark.parametrize("runmode", ["single", "autofp"])
@pytest.mark.parametrize("mode", ["auto", "page"])
def test_flows_outlive_their_timeouts_while_they_wait(play, mode, runmode):
    """With one bucket, every packet checks every flow for its timeout."""
    talks = deep_talks(10)
    timeouts = {"flow.hash-size": 1} | {
        f"flow-timeouts.{protocol}.{state}": 2
        for protocol in ("tcp", "udp")
        for state in ("new", "established", "closed")
    }
    stock = replace(STOCK, runmode=runmode, eve=["alert", "flow", "http"], settings=timeouts)
    timeline = under_load(talks)
    timeline.send([Talk(udp=True).ask(b"tick").frames[0] for _ in range(100)], rate=10)
    result, truth = play(slow(stock, mode), timeline), play(stock, timeline)

    assert sids(result, talks[0]) == [STREAM, URI, DOWNLOAD]
    # A flow's record bears the time at which it was noticed to have ended.
    noticed = "timestamp", "reason"
    assert comparable(result, noticed) == comparable(truth, noticed)
    assert not any("spillway" in flow for flow in result.events("flow"))
    for event in result.alerts:
        late = event["spillway"]
        waited = seconds(late["inspected_at"]) - seconds(event["timestamp"])
        assert late["delay_ms"] / 1000 == pytest.approx(waited, abs=0.001)

    [_], [ended] = notices(result, "overload_start"), notices(result, "overload_end")
    summary = ended["spillway"]
    assert 0 < summary["peak_backlog"]["packets"] <= summary["deferred"]["packets"]
    assert summary["peak_delay_ms"] >= 4000
    assert summary["discarded"] == summary["lost"] == {"packets": 0, "bytes": 0}


@pytest.mark.parametrize("triage", [False, True])
def test_a_head_alert_does_not_wait_for_the_tail(play, triage):
    """The client's ACK, which raises it, comes only after a first flight of ten segments."""
    talks = [Talk(80).ask(request(b"/probe-uri"), acked=False) for _ in range(20)]
    for talk in talks:
        message = response(filler(100_000))
        talk.answer(message[:14_000], acked=False).answer(message[14_000:]).close()
    load = bulk(3)
    one_by_one = [frame for talk in talks for frame in talk.frames]
    timeline = Timeline().send(load[:8000] + spread(load[8000:], one_by_one))
    result = play(slow(STOCK, **{"debug.engine-rate": 400, "triage.enabled": triage}), timeline)

    delays = {sid: [] for sid in (URI, DATAGRAM)}
    for alert in result.alerts:
        delays[alert["alert"]["signature_id"]].append(alert.get("spillway", {}).get("delay_ms", 0))
    assert len(delays[URI]) == len(talks)
    assert max(delays[URI]) < 1000
    assert (min(delays[DATAGRAM]) > 20_000) != triage  # which promotes the ends of the bulk


def test_stored_files_keep_their_hashes_and_vlans_their_tags(play):
    content = Random(1).randbytes(90_000)  # within the stock response-body-limit
    talk = Talk(80).ask(request()).answer(response(content)).close()
    talk.frames = tagged(talk.frames, 77)
    eve = {"enabled": True, "filename": "eve.json", "types": ["files", "flow", "stats"]}
    store = {"version": 2, "enabled": True, "force-filestore": True, "stream-depth": 0}
    setup = replace(STOCK, sections={"outputs": [{"eve-log": eve}, {"file-store": store}]})
    result = play(slow(setup, "page"), under_load([talk]))

    digest = hashlib.sha256(content).hexdigest()
    assert (result.folder / "filestore" / digest[:2] / digest).read_bytes() == content
    [file], [flow] = events_of(result, "fileinfo", talk), events_of(result, "flow", talk)
    assert file["spillway"]["delay_ms"] > 0
    assert file["vlan"] == flow["vlan"] == [77]


def test_a_full_spool_discards_by_priority_and_says_so(play):
    classes = [
        {"filter": "port 9001", "priority": "high"},
        {"filter": "port 9002", "priority": "low"},
    ]
    high, low = (
        Talk(port, udp=True).ask(filler(60_000, b"probe-datagram")) for port in (9001, 9002)
    )
    # Heads alone must be too much, or no flow would be refused.
    crowd = [Talk(udp=True, mss=1000).ask(filler(1999)) for _ in range(5000)]
    frames = [frame for talk in crowd for frame in talk.frames]
    setup = replace(STOCK, sections={"spillway": {"classes": classes}})
    timeline = Timeline().send(frames[:5000] + spread(frames[5000:], high.frames, low.frames))
    # Triage would save the marker of any class.
    result = play(slow(setup, **{"spool.memory": "2mb", "triage.enabled": False}), timeline)

    assert (sids(result, high), sids(result, low)) == ([DATAGRAM], [])
    refused = notices(result, "flow_discarded")
    assert 0 < len(refused) < result.stats["spillway.flows.refused"]
    assert any(event["spillway"]["suppressed"] for event in refused)
    inspected = {client_port(flow) for flow in result.events("flow")}
    for event in refused:
        details = event["spillway"]
        assert event["src_port"] not in inspected
        assert (event["src_ip"], event["proto"]) == ("198.18.0.10", "UDP")
        assert details["reason"] == "spool_full"
        assert details["start"] <= details["end"]


@pytest.mark.parametrize("mode", ["auto", "page"])
def test_nothing_waits_longer_than_max_delay(play, mode):
    timeline = under_load(deep_talks(5), 3)
    result, truth = play(slow(STOCK, mode, max_delay="1s"), timeline), play(STOCK, timeline)

    assert result.stats["spillway.reason.max_delay"] > 0
    assert all(end["spillway"]["peak_delay_ms"] <= 1000 for end in notices(result, "overload_end"))
    assert not alerts(result) - alerts(truth)
    assert "max_delay" in {flow.get("spillway", {}).get("reason") for flow in result.events("flow")}


def test_held_flows_leave_the_engine_memory_for_new_ones(play):
    """The stock cap on reassembly, scaled down. A stream gives its memory back at the depth."""
    talks = [Talk().ask(filler(1000, b"probe-stream")).ask(filler(29_000)) for _ in range(1000)]
    settings = {"stream.reassembly.memcap": "4mb", "stream.reassembly.depth": "20kb"}
    timeline = Timeline().send([frame for talk in talks for frame in talk.close().frames])
    result = play(slow(replace(STOCK, settings=settings)), timeline)

    assert result.memcap_drops == result.stats["spillway.packets.discarded"] == 0
    assert result.stats["spillway.packets.deferred"] > len(timeline.frames) / 2
    assert all(sids(result, talk) == [STREAM] for talk in talks)


def on_disk(tmp_path, memory, size):
    (spool := tmp_path / "spool").mkdir()
    return {"spool.directory": spool, "spool.memory": memory, "spool.max-size": size}


def test_flows_of_one_small_packet_can_fill_the_disk(play, tmp_path):
    frames = [Talk(udp=True).ask(b"probe-datagram").frames[0] for _ in range(20_000)]
    settings = {**on_disk(tmp_path, "1mb", "8mb"), "debug.engine-rate": 500}
    result = play(slow(STOCK, **settings), Timeline().send(frames))
    assert len(result.alerts) == len(frames)


def test_tails_on_a_full_disk_make_way_for_new_flows(play, tmp_path):
    crowd = [Talk(udp=True).ask(filler(1000, b"probe-datagram")) for _ in range(8000)]
    timeline = Timeline().send(bulk(6)).send([talk.frames[0] for talk in crowd])
    result = play(slow(STOCK, **on_disk(tmp_path, "4mb", "16mb")), timeline)
    assert result.stats["spillway.reason.spool_full"] > result.stats["spillway.flows.refused"] == 0
    assert {talk.port for talk in crowd} <= set(map(client_port, result.alerts))
