"""What waiting needs of a live interface: the wall clock, a rule reload, and real CPU time."""

import time

import pytest
from evidence import alerts, client_port, events_of, notices, seconds, sids
from overload import ballast, expensive, frozen, live_setup, running, steady
from probes import DOWNLOAD, PROBES, STREAM, URI, deep_talks, download
from wire import Talk, spread

from spillway.rules import COSTLY

# The fuller the memcap, the more often the flow manager looks at each flow.
SHORT_TIMEOUTS = {"flow.memcap": "10mb"} | {
    f"flow-timeouts.{protocol}.{state}": 2
    for protocol in ("tcp", "udp")
    for state in ("new", "established", "closed")
}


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
    [("auto", "workers", 2), ("page", "autofp", 1)],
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


def test_a_reload_over_a_backlog_on_disk_keeps_flowbits(tmp_path):
    local, spool = tmp_path / "local.rules", tmp_path / "spool"
    local.write_text(
        'alert udp any any -> any any (content:"first"; flowbits:set,begun; noalert; sid:51;)\n'
        'alert udp any any -> any any (content:"last"; flowbits:isset,begun; sid:52;)\n'
    )
    spool.mkdir()
    talk = Talk(udp=True)
    setup = live_setup(rules=[PROBES, COSTLY, local])
    settings = {"spool.directory": spool, "spool.memory": "16mb", "spool.reserve": "1mb"}
    with running(steady(setup, "page", **settings), tmp_path) as rig:
        rig.send(talk.ask(b"first").take())
        rig.overload(ballast(2.2) + talk.ask(b"last").take())
        added = 'alert udp any any -> any any (content:"probe-datagram"; sid:50;)\n'
        local.write_text(added + local.read_text())
        assert rig.sensor.command("ruleset-reload-rules") == "done"
        assert rig.status()["packets.backlog"] > 0
        result, truth = rig.stop(), rig.truth()
    assert result.stats["spillway.spool.bytes_written"] > 0
    assert result.stats["spillway.flows.reloaded"] > 0
    assert sids(result, talk) == [52]
    assert alerts(result) == alerts(truth)


def test_windows_stay_in_packet_time_under_a_backlog(tmp_path):
    """The second packet waits for longer than the windows that the first one opens."""
    local = tmp_path / "local.rules"
    match = 'alert udp any any -> any any (content:"{}"; {} sid:{};)\n'.format
    local.write_text(
        match("first", "xbits:set,seen,track ip_src,expire 4; noalert;", 51)
        + match("second", "xbits:isset,seen,track ip_src;", 52)
        + match("either", "threshold:type threshold,track by_src,count 2,seconds 4;", 53)
    )
    first, second = (Talk(udp=True).ask(word + b" either") for word in (b"first", b"second"))
    with running(steady(live_setup(rules=[COSTLY, local]), "page"), tmp_path) as rig:
        rig.sensor.throttle(0.05)
        rig.send(first.frames + ballast(1) + second.frames, rate=50_000)
        hold_backlog(rig, 7)
        result = rig.stop()
    assert sids(result, second) == [52, 53]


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
        # A calm sensor times its first packet and then a sample; after a quarantine, all.
        for frames in first.frames[:1], [first.frames[1], second.frames[0]]:
            rig.send(frames)
            assert rig.sensor.catch_up()
        rig.send(first.frames[2:] + second.frames[1:] + suspect.frames + bystander.frames)
        result = rig.stop()

    events = notices(result, "flow_quarantined")
    assert sorted((event["src_port"], event["spillway"]["reason"]) for event in events) == [
        (first.port, "costly_packet"),
        (second.port, "costly_packet"),
        (suspect.port, "costly_source"),
    ]
    held = {client_port(a): a.get("spillway", {}).get("quarantined") for a in result.alerts}
    assert held == {first.port: True, second.port: True, suspect.port: True, bystander.port: None}


@pytest.mark.parametrize("mode", ["auto", "page"])
def test_new_traffic_is_inspected_while_the_disk_hangs(tmp_path, mode):
    (spool := tmp_path / "spool").mkdir()
    settings = {"spool.directory": spool, "spool.memory": "24mb"}
    fresh = [
        download(Talk(80), 60_000, b"probe-download", b"/probe-uri").close() for _ in range(10)
    ]
    with running(steady(live_setup(), mode, **settings), tmp_path / "run") as rig:
        rig.overload(ballast(3))
        rig.until(lambda status: status["spool.disk_used"] > 1 << 20)
        with frozen(rig.sensor.thread("SpillwayDisk")):
            rig.sensor.throttle(None)
            stuck = rig.until(lambda status: "does not answer" in str(status["problems"]))
            rig.send(spread(*(talk.frames for talk in fresh)))
            log = rig.sensor.folder / "eve.json"
            rig.until(lambda _: log.read_text().count(f'"signature_id":{DOWNLOAD},') == len(fresh))
            assert stuck["spool.disk_errors"] == 1
            assert rig.status()["packets.backlog"] > 0
        result = rig.stop()
    assert result.log.count("disk does not answer") == result.log.count("disk answers again") == 1
    assert alerts(result) == alerts(rig.truth())
