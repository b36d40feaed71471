"""`auto` and `page` on a live interface: what has to wait is inspected all the same."""

import hashlib
import time
from random import Random

import pytest
from evidence import alerts, client_port, events_of, notices, seconds, sids
from overload import ballast, expensive, live_setup, running, steady
from probes import DATAGRAM, DOWNLOAD, STREAM, URI, download, request, response
from wire import Talk, filler, spread, tagged

# The fuller the memcap, the more often the flow manager looks at each flow.
SHORT_TIMEOUTS = {"flow.memcap": "10mb"} | {
    f"flow-timeouts.{protocol}.{state}": 2
    for protocol in ("tcp", "udp")
    for state in ("new", "established", "closed")
}


def deep_talks(number):
    talks = [Talk(80) for _ in range(number)]
    for talk in talks:
        download(talk, 60_000, b"probe-stream")
        download(talk, 3000, b"probe-download", b"/probe-uri").close()
    return talks


def under_load(talks, length=2):
    """The talks start once the ballast has built a backlog."""
    load = ballast(length)
    return load[:3000] + spread(load[3000:], *(talk.frames for talk in talks))


def hold_backlog(rig, age):
    """Starves the sensor until the oldest packet has waited that many seconds."""
    rig.sensor.throttle(0.05)
    return rig.until(lambda status: status["oldest_us"] > age * 1e6)


@pytest.mark.parametrize(
    ("mode", "runmode", "workers"),
    [("auto", "workers", 2), ("auto", "autofp", 2), ("page", "workers", 1), ("page", "autofp", 1)],
)
def test_flows_outlive_their_timeouts_while_they_wait(tmp_path, mode, runmode, workers):
    talks = deep_talks(10)
    setup = live_setup(
        runmode=runmode, workers=workers, eve=["alert", "flow", "http"], settings=SHORT_TIMEOUTS
    )
    with running(steady(setup, mode), tmp_path) as rig:
        start = time.time()
        rig.overload(under_load(talks))
        end = time.time()
        waiting = hold_backlog(rig, 5)
        assert start - 1 <= waiting["watermark"] <= end
        rig.recover()
        rig.until(lambda status: status["watermark"] > end)
        rig.until(lambda _: rig.sensor.counters()["flow.active"] == 0)
        result, truth = rig.stop(), rig.truth()

    assert sids(result, talks[0]) == [STREAM, URI, DOWNLOAD]
    assert alerts(result) == alerts(truth)
    flows = result.events("flow")
    assert len(flows) == len(truth.events("flow"))
    for flow in flows:
        assert start <= seconds(flow["flow"]["start"]) < seconds(flow["flow"]["end"]) <= end
        assert flow["flow"]["reason"] == "timeout"
        assert "spillway" not in flow
    for talk in talks:
        [flow] = events_of(result, "flow", talk)
        assert flow["flow"]["pkts_toserver"] + flow["flow"]["pkts_toclient"] == len(talk.frames)

    for event in [*result.alerts, *(e for e in result.events("http") if "probe" in str(e))]:
        sent, late = seconds(event["timestamp"]), event["spillway"]
        assert start <= sent <= end
        assert late["delay_ms"] / 1000 == pytest.approx(
            seconds(late["inspected_at"]) - sent, abs=0.1
        )

    [_], [ended] = notices(result, "overload_start"), notices(result, "overload_end")
    summary = ended["spillway"]
    assert 0 < summary["peak_backlog"]["packets"] <= summary["deferred"]["packets"]
    assert summary["peak_delay_ms"] >= 5000
    assert summary["discarded"] == summary["lost"] == {"packets": 0, "bytes": 0}


def test_rules_reload_over_a_backlog_on_disk(tmp_path):
    added, spool = tmp_path / "added.rules", tmp_path / "spool"
    added.write_text("")
    spool.mkdir()
    setup = live_setup(rules=[*live_setup().rules, added])
    talks = deep_talks(5)
    settings = {"spool.directory": spool, "spool.memory": "4mb", "spool.reserve": "1mb"}
    with running(steady(setup, **settings), tmp_path) as rig:
        rig.overload(under_load(talks, 3))
        added.write_text('alert udp any any -> any any (content:"probe-datagram"; sid:50;)\n')
        assert rig.sensor.command("ruleset-reload-rules") == "done"
        assert rig.status()["packets.backlog"] > 0
        result, truth = rig.stop(), rig.truth()
    assert result.stats["spillway.spool.bytes_written"] > 0
    assert alerts(result) == alerts(truth)


def test_stored_files_keep_their_hashes_and_vlans_their_tags(tmp_path):
    content = Random(1).randbytes(90_000)  # within the stock response-body-limit
    talk = Talk(80).ask(request()).answer(response(content)).close()
    talk.frames = tagged(talk.frames, 77)
    eve = {"enabled": True, "filename": "eve.json", "types": ["files", "flow", "stats"]}
    store = {"version": 2, "enabled": True, "force-filestore": True, "stream-depth": 0}
    setup = live_setup(sections={"outputs": [{"eve-log": eve}, {"file-store": store}]})
    with running(steady(setup), tmp_path) as rig:
        rig.overload(under_load([talk]))
        result = rig.stop()

    digest = hashlib.sha256(content).hexdigest()
    assert (tmp_path / "filestore" / digest[:2] / digest).read_bytes() == content
    [file], [flow] = events_of(result, "fileinfo", talk), events_of(result, "flow", talk)
    assert file["spillway"]["delay_ms"] > 0
    assert file["vlan"] == flow["vlan"] == [77]


def test_a_full_spool_discards_by_priority_and_says_so(tmp_path):
    classes = [
        {"filter": "port 9001", "priority": "high"},
        {"filter": "port 9002", "priority": "low"},
    ]
    high, low = (
        Talk(port, udp=True).ask(filler(60_000, b"probe-datagram")) for port in (9001, 9002)
    )
    # Heads alone must be too much, or no flow would be refused.
    crowd = [Talk(udp=True, mss=1000).ask(expensive(16) * 2) for _ in range(5000)]
    frames = [frame for talk in crowd for frame in talk.frames]
    setup = live_setup(sections={"spillway": {"classes": classes}}, eve=["alert", "flow"])
    with running(steady(setup, **{"spool.memory": "2mb"}), tmp_path) as rig:
        rig.overload(frames[:5000] + spread(frames[5000:], high.frames, low.frames))
        result = rig.stop()

    assert 0 < rig.peak("spool.memory_used") <= 2 << 20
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
def test_nothing_waits_longer_than_max_delay(tmp_path, mode):
    talks = deep_talks(5)
    setup = live_setup(eve=["alert", "flow"])
    with running(steady(setup, mode, max_delay="1s"), tmp_path) as rig:
        rig.overload(under_load(talks, 3))
        rig.until(lambda status: status["packets.backlog"] == 0)
        result, truth = rig.stop(), rig.truth()
    assert result.stats["spillway.reason.max_delay"] > 0
    assert rig.peak("oldest_us") < 2e6  # the rest is for a machine that stalls
    assert not alerts(result) - alerts(truth)
    assert "max_delay" in {flow.get("spillway", {}).get("reason") for flow in result.events("flow")}


@pytest.mark.parametrize(("mode", "runmode"), [("auto", "workers"), ("page", "autofp")])
def test_costly_flows_and_their_source_wait_and_lose_nothing(tmp_path, mode, runmode):
    def costly():
        talk = Talk(udp=True, client="198.18.6.6", mss=1000)
        return talk.ask(expensive(23) * 3).ask(b"probe-datagram")

    first, second = costly(), costly()
    suspect = Talk(udp=True, client="198.18.6.6").ask(b"probe-datagram")
    bystander = Talk(udp=True).ask(b"probe-datagram")
    # Far above what a page fault or a cold cache costs.
    setup = live_setup(runmode=runmode).with_plugin(
        mode, **{"quarantine.low": "10ms", "quarantine.high": "12ms", "spool.memory": "8mb"}
    )
    with running(setup, tmp_path) as rig:
        rig.send(first.frames[:1] + second.frames[:1])
        assert rig.sensor.catch_up()
        rig.send(first.frames[1:] + second.frames[1:] + suspect.frames + bystander.frames)
        result = rig.stop()

    events = notices(result, "flow_quarantined")
    assert sorted((event["src_port"], event["spillway"]["reason"]) for event in events) == [
        (first.port, "costly_packet"),
        (second.port, "costly_packet"),
        (suspect.port, "costly_source"),
    ]
    held = {client_port(a): a.get("spillway", {}).get("quarantined") for a in result.alerts}
    assert held == {first.port: True, second.port: True, suspect.port: True, bystander.port: None}
