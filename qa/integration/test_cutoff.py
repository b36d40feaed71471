"""`cutoff`: where it cuts, what it reports, and what becomes of the head."""

from collections import Counter
from dataclasses import replace

import pytest
from evidence import alerts, client_port, events_of, seconds, sids
from probes import DOWNLOAD, STREAM, UPLOAD, request, response, strict_rules
from wire import EPOCH, Talk, filler, interleave, tagged

from spillway import rules
from spillway.measure import alert_key
from spillway.sensor import Setup, run_offline
from spillway.traffic import Workload, generate

STOCK = Setup(rules=strict_rules(), eve=["alert", "flow"])
REFUSED = "tcp.insert_data_normal_fail"  # segments for which the memcap left no room


def probing(service=9100):
    """Ten datagrams of 1000 bytes, turn about. Each one that is inspected raises an alert."""
    talk = Talk(service, udp=True)
    for turn in range(5):
        text = filler(1000, b"%d probe-datagram" % turn)  # or it would pass for a mirror's copy
        talk.ask(text).answer(text)
    return talk


@pytest.mark.parametrize(
    ("limit", "passed"),
    [
        ({"cutoff": 3000}, 3),
        ({"cutoff": 3001}, 4),
        ({"cutoff-packets": 5}, 5),
        ({"cutoff": 9000, "cutoff-packets": 2}, 2),
    ],
    ids=str,
)
def test_the_flow_record_gives_exactly_what_was_cut(read, limit, passed):
    talk = probing()
    result = read(STOCK.with_plugin("cutoff", **limit), talk.frames)
    assert len(result.alerts) == passed
    [flow] = result.events("flow")
    assert flow["spillway"] == {
        "packets": 10 - passed,
        "bytes": sum(map(len, talk.frames[passed:])),
        "payload_bytes": 1000 * (10 - passed),
        "offset": 1000 * passed,
        "reason": "cutoff",
    }
    assert result.stats["spillway.bytes.discarded"] == flow["spillway"]["bytes"]


def test_a_connections_record_adds_up_to_what_was_sent(read):
    cut = Talk(mss=1000).ask(filler(500)).answer(filler(20_000)).close()
    short = Talk().ask(filler(500)).close()
    result = read(STOCK.with_plugin("cutoff", cutoff=2000), cut.frames + short.frames)
    [record] = events_of(result, "flow", cut)
    seen, missed = record["flow"], record["spillway"]
    assert (missed["offset"], missed["payload_bytes"]) == (2500, 18_000)
    assert seen["pkts_toserver"] + seen["pkts_toclient"] + missed["packets"] == len(cut.frames)
    size = seen["bytes_toserver"] + seen["bytes_toclient"] + missed["bytes"]
    assert size == sum(map(len, cut.frames))
    assert "spillway" not in events_of(result, "flow", short)[0]


@pytest.mark.parametrize("written", ["yaml", "set"])
def test_each_class_has_its_own_limit(read, written):
    classes = [
        {"name": "all of it", "filter": "dst port 9001", "cutoff": "none"},
        {"filter": "port 9001 or port 9002", "cutoff-packets": 7},
        {"filter": "vlan 12", "cutoff": 5000},
    ]
    setup = STOCK.with_plugin("cutoff", cutoff=2000)
    if written == "yaml":
        setup = replace(setup, sections={"spillway": {"classes": classes}})
    else:
        for index, entry in enumerate(classes):
            setup = setup.with_plugin(**{f"classes.{index}.{k}": v for k, v in entry.items()})
    talks = probing(9001), probing(9002), probing(), probing()
    talks[2].frames = tagged(talks[2].frames, 12)
    talks[3].frames = tagged(talks[3].frames, 13)
    result = read(setup, interleave(*(talk.frames for talk in talks)))
    assert [len(sids(result, talk)) for talk in talks] == [10, 7, 5, 2]


@pytest.mark.parametrize("tracker", ["exact", "bloom"])
def test_a_dry_run_names_the_alerts_that_a_real_one_misses(tmp_path, tracker):
    trace = generate(tmp_path / "trace.pcap", 20_000, Workload(largest=300_000, marked=0.3))
    trace.finish()
    stock = Setup(rules=[rules.MARKERS])
    cut = stock.with_plugin("cutoff", cutoff="4kb", **{"flows.tracker": tracker})
    whole = run_offline(stock, trace.path, tmp_path / "whole")
    real = run_offline(cut, trace.path, tmp_path / "real")
    dry = run_offline(cut.with_plugin(dry_run=True), trace.path, tmp_path / "dry")

    assert alerts(dry) == alerts(whole)
    assert dry.stats["spillway.packets.inspected"] == trace.packets
    for unit in "packets", "bytes":
        expected = real.stats[f"spillway.{unit}.discarded"]
        assert dry.stats[f"spillway.dry_run.{unit}.discarded"] == expected
    kept = [alert for alert in dry.alerts if not alert["spillway"]["would_miss"]]
    assert 0 < len(kept) < len(dry.alerts)
    assert Counter(map(alert_key, kept)) == Counter(map(alert_key, real.alerts))


@pytest.mark.parametrize("tracker", ["exact", "bloom"])
@pytest.mark.parametrize("acked", [True, False], ids=["acked", "in-flight"])
def test_the_head_is_inspected_at_the_cut(read, tracker, acked):
    """Left alone, the engine would hold these back until the flows time out."""
    raw = Talk(mss=500).ask(b"hello\n").answer(b"probe-stream" + filler(9000), acked=acked)
    down = Talk(80, mss=500).ask(request())
    down.answer(response(b"probe-download" + filler(9000)), acked=acked)
    up = Talk(80, mss=500).ask(request(body=b"probe-upload" + filler(9000)), acked=acked)
    setup = STOCK.with_plugin("cutoff", cutoff=1000, **{"flows.tracker": tracker})
    result = read(setup, raw.frames + down.frames + up.frames)
    assert [sids(result, talk) for talk in (raw, down, up)] == [[STREAM], [DOWNLOAD], [UPLOAD]]
    assert all("timeout" not in alert["pkt_src"] for alert in result.alerts)


def test_a_cut_connection_gives_up_its_buffers(read):
    """Their heads together are far beyond the memcap, and none of them ends."""
    talks = [Talk().ask(filler(30_000), acked=False) for _ in range(500)]
    frames = [frame for talk in talks for frame in talk.frames]
    stock = replace(STOCK, settings={"stream.reassembly.memcap": "4mb"})
    assert read(stock, frames).stats[REFUSED] > 0
    assert read(stock.with_plugin("cutoff", cutoff="25kb"), frames).stats[REFUSED] == 0


@pytest.mark.parametrize("udp", [False, True], ids=["tcp", "udp"])
def test_a_cut_flow_that_outlasts_the_timeouts_stays_one_flow(read, udp):
    talk = Talk(udp=udp, mss=500).ask(b"hello\n").answer(filler(100_000)).close()
    timeouts = {
        f"flow-timeouts.{protocol}.{state}": 2
        for protocol in ("tcp", "udp")
        for state in ("new", "established")
    }
    setup = replace(STOCK, settings=timeouts).with_plugin("cutoff", cutoff=1000)
    result = read(setup, talk.frames, gap=0.1)
    [flow] = result.events("flow")
    assert client_port(flow) == talk.port
    assert seconds(flow["flow"]["end"]) - EPOCH == pytest.approx(len(talk.frames) / 10, abs=0.5)
    assert result.alerts == []
