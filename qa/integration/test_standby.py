"""Flows that began while the gate stood by, and are open when an overload begins."""

from dataclasses import replace

import pytest
from crowd import ONSET, crowd
from evidence import alerts, comparable, events_of, totals
from overload import ballast, behind, running
from probes import download, request, response, strict_rules
from simulated import Timeline, bulk, slow
from tunnels import ip, ip6, mirrored
from wire import ACK, IPV6, RST, SYN, Talk, filler, from_client, interleave, spread

from spillway.sensor import Setup

EVE = ["alert", "anomaly", "http", "flow"]
STOCK = Setup(rules=strict_rules(), eve=EVE)
FORMS = "plain", "vlan", "qinq", "vxlan", "gre"


def open_talks():
    """One of each kind, and at each stage."""
    return [
        download(Talk(80), 20_000),
        download(Talk(80, **IPV6), 3000),
        Talk(80).ask(request()),
        Talk(80),
        Talk(udp=True, mss=1000).ask(filler(5000)).answer(filler(700)),
        Talk(udp=True, **IPV6).ask(filler(100)),
    ]


def go_on(talks, size=40_000):
    talks[2].answer(response())
    for talk in talks[:4]:
        download(talk, size, b"probe-download", b"/probe-uri").close()
    for talk in talks[4:]:
        talk.ask(filler(size, b"probe-datagram"))


def timeline_of(talks, form="plain", size=40_000):
    """They go on from the middle of an overload."""
    timeline = Timeline().send(mirrored(interleave(*(talk.take() for talk in talks)), form), 500)
    go_on(talks, size)
    rest = mirrored(interleave(*(talk.take() for talk in talks)), form)
    return timeline.send(bulk(1)).send(interleave(rest, bulk(0.5)))


@pytest.mark.parametrize("form", FORMS)
def test_each_is_recalled_and_its_events_are_those_of_stock(play, form):
    timeline = timeline_of(open_talks(), form)
    ours, stock = play(slow(STOCK), timeline), play(STOCK, timeline)
    assert ours.stats["spillway.packets.deferred"] > 3000
    assert comparable(ours, ["reason", "timestamp"]) == comparable(stock, ["reason", "timestamp"])
    # One that was not recalled would count twice. A tunnel's own flow does not count.
    assert ours.stats["spillway.flows.seen"] == stock.stats["flow.total"] - (form == "vxlan")


def test_what_is_cut_from_them_is_reported_at_its_offset(play):
    talks = open_talks()
    timeline = timeline_of(talks, size=900_000)
    ours, stock = play(slow(STOCK, **{"max-delay": "200ms"}), timeline), play(STOCK, timeline)
    assert totals(ours) == totals(stock)
    download_start = len(request()) + len(response(filler(20_000)))
    second = len(request(b"/probe-uri")) + len(response(filler(900_000)))
    for talk, before, after in (talks[0], download_start, second), (talks[4], 5700, 900_000):
        [record] = events_of(ours, "flow", talk)
        lost = record["spillway"]
        assert before <= lost["offset"] <= before + after - lost["payload_bytes"]
        assert lost["payload_bytes"] > after / 2


def test_they_outlive_their_timeouts_while_they_wait(tmp_path):
    timeouts = {
        f"flow-timeouts.{kind}.{state}": 2
        for kind in ("tcp", "udp")
        for state in ("new", "established")
    }
    talks, load = open_talks(), ballast(3)
    with running(behind("af-packet", "page", settings=timeouts), tmp_path) as rig:
        rig.send(interleave(*(talk.take() for talk in talks)), 500)
        rig.sensor.throttle(0.05)
        go_on(talks)
        rest = interleave(*(talk.take() for talk in talks))
        rig.send(load[:4000] + rest + load[4000:])
        rig.until(lambda now: now["oldest_us"] > 5e6)
        result = rig.stop()
        truth = rig.truth()
    assert alerts(result) == alerts(truth)
    assert len(alerts(result)) >= 20


@pytest.mark.parametrize("runmode", ["single", "autofp"])
def test_the_counters_are_those_of_a_gate_that_follows_every_flow(read, runmode):
    arp = bytes.fromhex("ffffffffffff 020000000001 0806 0001 0800 0604 0001") + bytes(20)
    talks = [download(Talk(80), 9000).close().frames for _ in range(30)]
    frames = interleave(*talks, [arp] * 9, mirrored(Talk().close().frames, "vlan"))
    setup = Setup(runmode=runmode, workers=2)
    standby, tracked = (
        read(setup.with_plugin(mode, cutoff="none"), frames).stats for mode in ("auto", "cutoff")
    )
    for name in "bytes.seen", "bytes.inspected", "flows.seen", "packets.unparsed":
        assert standby[f"spillway.{name}"] == tracked[f"spillway.{name}"] > 0
    assert standby["spillway.engine_time_us"] > 0


def test_flows_without_ports_are_recalled_too(play):
    def packet(protocol, payload, v6):
        return (ip6 if v6 else ip)(protocol, payload + filler(100))

    frames = [
        packet(50, spi.to_bytes(4) + bytes(4), v6)
        for spi in (1, 0x9000_0001)
        for v6 in (False, True)
    ]
    frames += [packet(1, bytes([8]) + bytes(7), False), packet(58, bytes([128]) + bytes(7), True)]
    timeline = Timeline().send(frames, 500).send(bulk(1)).send(frames)
    ours, stock = play(slow(STOCK), timeline), play(STOCK, timeline)
    assert ours.stats["spillway.flows.seen"] == stock.stats["flow.total"] == len(frames) + 10


def test_a_class_holds_for_a_flow_whose_matching_side_falls_silent(play):
    talk = Talk(7777, udp=True, mss=1000).ask(filler(20_000))
    timeline = Timeline().send(talk.take(), 500).send(bulk(1))
    timeline.send(interleave(talk.answer(filler(300_000)).take(), bulk(0.3)))
    classes = [{"filter": "udp dst port 7777", "priority": "high"}]
    result = play(
        slow(replace(STOCK, sections={"spillway": {"classes": classes}}), "sample"), timeline
    )
    assert result.stats["spillway.packets.discarded"] > 0
    assert "spillway" not in events_of(result, "flow", talk)[0]


def followed(setup):
    """A class, even one that matches nothing, makes the gate follow every flow."""
    classes = [{"filter": "udp port 1", "priority": "high"}]
    return replace(setup, sections={"spillway": {"classes": classes}})


def misplace(talk, flags, data=b""):
    sequence = talk.client.sequence
    talk.client.sequence = (sequence + 2**29) % 2**32
    talk.segment(talk.client, flags, data)
    talk.client.sequence = sequence


def test_a_repeated_syn_does_not_make_an_open_connection_new(play):
    talks = [Talk(80) for _ in range(20)]
    syns = [talk.frames[0] for talk in talks]
    timeline = Timeline().send(interleave(*(download(talk, 300).take() for talk in talks)), 500)
    for talk in talks:
        download(talk, 300, b"probe-download", b"/probe-uri").close()
    rest = interleave(*(talk.take() for talk in talks))
    clients = (
        Talk(80, client=f"198.18.{1 + n // 250}.{1 + n % 250}", port=1000) for n in range(2000)
    )
    load = [frame for talk in clients for frame in download(talk, 300).close().frames]
    timeline.send(load[:10_000] + spread(syns, load[10_000:11_000]) + spread(rest, load[11_000:]))
    ours = play(slow(STOCK, **{"max-delay": "1s"}), timeline)
    assert ours.stats["spillway.flows.refused"] > 100
    stock = play(STOCK, timeline)
    for talk in talks:
        assert len(events_of(ours, "alert", talk)) == len(events_of(stock, "alert", talk)) > 0


def test_an_odd_first_packet_delays_a_flow_no_more_than_if_it_had_been_followed(play):
    talks = [download(Talk(80), 300) for _ in range(3)]
    silent = Talk(udp=True, mss=1000).ask(filler(300_000)).answer(b"x")
    timeline = Timeline().send(interleave(*(talk.take() for talk in [*talks, silent])), 500)
    for talk, flags in zip(talks, (ACK, RST, SYN), strict=True):
        misplace(talk, flags, b"x" * (flags == ACK))
    timeline.pause(40).send(bulk(0.5)).send([frame for talk in talks for frame in talk.take()])
    for talk in talks:
        download(talk, 300, b"probe-download", b"/probe-uri").close()
    silent.ask(filler(100)).ask(b"probe-datagram")
    rest = interleave(*(talk.take() for talk in [*talks, silent]))
    timeline.send(bulk(2)).send(spread(rest, bulk(1))).send(bulk(0.5))

    def delays(setup):
        result = play(slow(setup), timeline)
        return [
            max(event.get("spillway", {}).get("delay_ms", 0) for event in found)
            for found in (events_of(result, "alert", talk) for talk in [*talks, silent])
        ]

    for recalled, usual in zip(delays(STOCK), delays(followed(STOCK)), strict=True):
        assert recalled <= usual + 50


@pytest.mark.parametrize("connected", ["on standby", "before its command", "after it"])
def test_an_ftp_transfer_that_was_announced_on_standby_waits_for_its_command(play, connected):
    early, rest = [], []
    for number in range(1, 5):
        control = Talk(21, client=f"198.18.0.{number}").answer(b"220 ready\r\n")
        control.ask(b"USER test\r\n").answer(b"230 in\r\n")
        for _ in range(12 * number):
            control.ask(b"STAT\r\n").answer(b"211 " + filler(800) + b"\r\n")
        data = Talk(30_000 + number, client=f"198.18.0.{number}")
        port = b"%d,%d" % divmod(30_000 + number, 256)
        control.ask(b"PASV\r\n").answer(b"227 Entering Passive Mode (198,19,0,10,%s)\r\n" % port)
        early += control.take() + (data.take() if connected == "on standby" else [])
        rest += data.take() if connected == "before its command" else []
        rest += control.ask(b"RETR file.txt\r\n").answer(b"150 opening\r\n").take()
        rest += data.answer(filler(9000)).close().take()
        rest += control.answer(b"226 done\r\n").close().take()
    load = bulk(2)
    timeline = Timeline().send(early, 200).send(load[:8000] + spread(load[8000:9000], rest))
    stock = Setup(eve=["files"])
    for setup in stock, slow(stock, **{"debug.engine-rate": 300}):
        files = play(setup, timeline).events("fileinfo")
        assert [event["fileinfo"]["filename"] for event in files] == ["file.txt"] * 4


@pytest.mark.parametrize("second", [b"NOOP\r\n", b"PORT 198,18,0,10,200,1\r\n"])
def test_ftp_sessions_between_the_same_hosts_do_not_take_each_others_transfers(play, second):
    deep, other = (
        Talk(21).answer(b"220 ready\r\n").ask(b"USER test\r\n").answer(b"230 in\r\n")
        for _ in range(2)
    )
    for _ in range(400):
        deep.ask(b"STAT " + filler(100) + b"\r\n").answer(b"211 " + filler(800) + b"\r\n")
    deep.ask(b"PASV\r\n").answer(b"227 Entering Passive Mode (198,19,0,10,117,49)\r\n")
    timeline = Timeline().send(deep.take() + other.take(), 200)
    rest = deep.ask(b"RETR file.txt\r\n").answer(b"150 opening\r\n").take()
    rest += other.ask(second).answer(b"200 good\r\n").take()
    rest += Talk(117 * 256 + 49).answer(filler(900)).close().frames
    rest += deep.answer(b"226 done\r\n").close().take()
    load = bulk(2, flows=200)  # shallow flows, so that the limit falls below the session's depth
    timeline.send(load[:8000] + spread(load[8000:9000], rest))
    [file] = play(slow(Setup(eve=["files"])), timeline).events("fileinfo")
    assert file["fileinfo"]["filename"] == "file.txt"
    assert file["spillway"]["delay_ms"] > 1000


def test_a_connection_seen_from_one_side_is_still_scanned_after_a_gap(play):
    talk = Talk().ask(filler(30_000))
    timeline = Timeline().send(from_client(talk.take()), 500).send(crowd(ONSET))
    timeline.send(from_client(talk.ask(filler(100)).take()))
    talk.client.sequence += 200_000
    rest = from_client(talk.ask(filler(3000)).ask(b"probe-packet").take())
    timeline.send(spread(rest, crowd(1)))
    setup = slow(replace(STOCK, settings={"stream.async-oneside": True}))
    [alert] = events_of(play(setup, timeline), "alert", talk)
    assert alert["spillway"]["promoted"]
