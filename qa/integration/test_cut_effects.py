"""A cut does no harm beyond the packets that it discards, and every record says what those were."""

from collections import Counter
from random import Random

import pytest
from evidence import events_of, sids, totals
from fragments import fragmented
from oddities import long_flow
from probes import DOWNLOAD, PROBES, URI, download, request, response, strict_rules
from simulated import Timeline, bulk, slow
from spool_tools import frames as frames_in
from tunnels import WRAPPERS, teredo, vxlan
from wire import ACK, FIN, IPV6, Talk, filler, interleave, spread

from spillway.sensor import Setup

ANY = "any any -> any any"


@pytest.fixture
def with_rules(tmp_path):
    def make(*rules, **options):
        (path := tmp_path / "local.rules").write_text("\n".join(rules) + "\n")
        return Setup(rules=[path], **options)

    return make


def cutting(setup, **settings):
    return setup.with_plugin("cutoff", **{"cutoff": "2kb", **settings})


def test_the_answer_to_a_cut_upload_is_parsed(read):
    talk = (
        Talk(80).ask(request(body=filler(8000))).answer(response(filler(1800, b"probe-download")))
    )
    setup = cutting(Setup(rules=strict_rules(), eve=["alert", "anomaly"]))
    result = read(setup, talk.close().frames)
    assert [alert["alert"]["signature_id"] for alert in result.alerts] == [DOWNLOAD]
    assert result.events("anomaly") == []


def test_a_request_that_its_answer_overtook_is_inspected(read):
    talk = download(Talk(80), 30_000, path=b"/probe-uri").close()
    client = talk.frames[0][26:30]
    late = sorted(
        enumerate(talk.frames), key=lambda pair: pair[0] + 8.5 * (pair[1][26:30] == client)
    )
    lenient = {"stream.midstream": True, "stream.async-oneside": True}
    result = read(cutting(Setup(rules=[PROBES], settings=lenient)), [frame for _, frame in late])
    assert sids(result, talk) == [URI]
    assert result.stats["spillway.packets.discarded"] > 30


@pytest.mark.parametrize("acked", [True, False])
@pytest.mark.parametrize("in_class", [False, True])
def test_each_direction_has_its_own_cutoff(read, acked, in_class):
    talk = Talk(80)
    for _ in range(30):
        talk.ask(request(b"/probe-uri"), acked=acked)
        talk.answer(response(filler(1400, b"probe-download")), acked=acked)
    limits = {"cutoff-toserver": "none", "cutoff-toclient": 4000}
    if in_class:
        limits = {
            f"classes.0.{key}": value for key, value in {"filter": "port 80", **limits}.items()
        }
    result = read(cutting(Setup(rules=strict_rules()), **limits), talk.close().frames)
    assert Counter(alert["alert"]["signature_id"] for alert in result.alerts) == {
        URI: 30,
        DOWNLOAD: 2,
    }


def test_a_flush_raises_what_protocol_detection_finds(read, with_rules):
    talk = Talk(80).ask(request(body=filler(9000)), acked=False).answer(response()).close()
    setup = with_rules(
        f"alert tcp {ANY} (flow:to_server; app-layer-protocol:http; sid:1;)",
        f"alert tcp {ANY} (flow:to_server; app-layer-protocol:!tls; sid:2;)",
    )
    assert sids(read(cutting(setup), talk.frames), talk) == [1, 2]


def test_a_flush_matches_no_rule_that_it_would_mislead(read, with_rules):
    """Each would use up the threshold, or pass the flow, that a later and true match needs."""
    cut = Talk(80).ask(request(b"/a"))
    cut.answer(response(b"<begin>" + b"a" * 3000 + Random(1).randbytes(9000) + b"<end>")).close()
    whole = Talk(80).ask(request(b"/a")).answer(response(b"<begin>" + b"a" * 500)).close()
    once = "threshold:type limit,track by_dst,count 1,seconds 600;"
    body = "flow:to_client; file.data;"
    setup = with_rules(
        f'alert http {ANY} ({body} content:"<begin>"; content:!"<end>"; {once} sid:1;)',
        f"alert http {ANY} ({body} entropy: value <1; {once} sid:2;)",
        f'alert http {ANY} (http.stat_code; content:"200"; fast_pattern; '
        f"{body} bsize:<5000; {once} sid:3;)",
        f'pass http {ANY} ({body} content:"<begin>"; bsize:>1000; content:!"<end>"; sid:4;)',
        f'alert http {ANY} ({body} content:"aaaa"; sid:5;)',
        f"alert tcp {ANY} (flow:established; flowint:packets,+,1; noalert; sid:6;)",
        f'alert http {ANY} ({body} content:"aaaa"; flowint:packets,>,9; sid:7;)',
    )
    result = read(cutting(setup), cut.frames + whole.frames)
    assert (sids(result, cut), sids(result, whole)) == ([5], [1, 2, 3, 5])
    assert result.stats["spillway.alerts_removed"] == 0


def test_an_alert_that_is_removed_is_counted(read, with_rules):
    """Its fast pattern is in the stream, so no prefilter of transactions sees it."""
    talk = Talk(80).ask(request()).answer(response(b"<begin>" + filler(9000, b"<end>"))).close()
    rule = f'alert http {ANY} (flow:to_client; content:"<begin>"; fast_pattern; '
    rule += 'file.data; content:!"<end>"; sid:1;)'
    result = read(cutting(with_rules(rule)), talk.frames)
    assert (result.alerts, result.stats["spillway.alerts_removed"]) == ([], 1)


@pytest.mark.parametrize("guess", [False, True])
def test_a_flush_alert_comes_once_and_with_its_payload(read, with_rules, guess):
    talk = Talk(80).ask(request()).answer(response(b"needle" + filler(9000)), acked=False)
    setup = with_rules(
        f'alert tcp {ANY} (flow:to_client,established; content:"needle"; sid:1;)',
        eve=[{"alert": {"payload-printable": True}}],
        settings={"detect.guess-applayer-tx": guess},
    )
    [alert] = read(cutting(setup), talk.ask(request()).close().frames).alerts
    assert "needle" in alert["payload_printable"]


@pytest.mark.parametrize("conditional", ["all", "alerts", "tag"])
def test_pcap_log_and_tags_get_only_real_frames(read, with_rules, conditional):
    talks = [download(Talk(80), 30_000, path=b"/probe-uri") for _ in range(4)]
    talks[1] = (
        Talk(80)
        .ask(request(b"/probe-uri"), acked=False)
        .answer(response(filler(9000)), acked=False)
    )
    frames = talks[0].frames + [frame for talk in talks[1:] for frame in talk.close().frames]
    types = [{"alert": {"tagged-packets": True}}, "stats"]
    outputs = [
        {"eve-log": {"enabled": True, "filename": "eve.json", "types": types}},
        {"pcap-log": {"enabled": True, "filename": "log.pcap", "conditional": conditional}},
    ]
    rule = f'alert http {ANY} (http.uri; content:"probe-uri"; tag:session; sid:1;)'
    result = read(cutting(with_rules(rule, sections={"outputs": outputs})), frames)

    logged = Counter(frame for path in result.folder.glob("log.pcap*") for frame in frames_in(path))
    assert len(result.alerts) == len(talks)
    assert logged and not logged - Counter(frames)
    assert {event["pkt_src"] for event in result.events("packet")} == {"wire/pcap"}


def carried_flows():
    def flows():
        return [
            long_flow(**kind).answer(filler(9000))
            for kind in ({"udp": True}, {"udp": True, **IPV6})
        ] + [download(Talk(80, **kind), 30_000).close() for kind in ({}, IPV6)]

    wrappers = [wrap for name, wrap in WRAPPERS.items() if name != "erspan3"]
    wrappers.append(lambda frame: vxlan(vxlan(frame)))
    sequences = [[*map(wrap, talk.frames)] for wrap in wrappers for talk in flows()]
    sequences += [[*map(teredo, talk.frames)] for talk in flows()[1::2]]
    sequences += [fragmented(talk.frames) for talk in flows()[::2]]
    return interleave(*sequences)


@pytest.mark.parametrize("runmode", ["single", "autofp"])
@pytest.mark.parametrize("way", ["cutoff", "sample", "expiry"])
def test_every_record_adds_up(play, way, runmode):
    stock = Setup(rules=[PROBES], eve=["flow", "netflow"], runmode=runmode, workers=2)
    timeline = Timeline().send(spread(carried_flows(), bulk(1)))
    setup = {
        "cutoff": cutting(stock),
        "sample": slow(stock, "sample"),
        "expiry": slow(stock, "page", max_delay="1s"),
    }[way]
    result = play(setup, timeline)

    tunnels = [flow for flow in result.events("flow") if flow["src_ip"] == "198.18.9.1"]
    assert tunnels and all(flow["spillway"]["packets"] > 0 for flow in tunnels)
    assert totals(result) == totals(play(stock, timeline))


def test_an_alert_adds_up_too(read):
    talk = download(Talk(80), 30_000).ask(request(b"/probe-uri"), acked=False)
    sent = len(talk.frames)
    result = read(cutting(Setup(rules=[PROBES])), talk.answer(response()).close().frames)
    [alert] = events_of(result, "alert", talk)
    flow, missed = alert["flow"], alert["spillway"]
    assert flow["pkts_toserver"] + flow["pkts_toclient"] + missed["packets"] == sent


@pytest.mark.parametrize(("pause", "records"), [(1, 1), (9, 2)])
def test_a_tunnel_times_out_only_by_its_own_pauses_while_flows_in_it_wait(play, pause, records):
    inner = [*map(vxlan, Talk(udp=True, mss=1000).ask(filler(6000)).frames)]
    others = [Talk(udp=True).ask(b"tick").frames[0] for _ in range(50)]
    stock = Setup(eve=["flow"], settings={"flow.hash-size": 1, "flow-timeouts.udp.new": 5})
    deferring = stock.with_plugin(cutoff="1kb", **{"debug.defer": "tails"})
    timeline = Timeline().send(inner[:3], rate=1).pause(pause).send(inner[3:] + others, rate=1)
    tunnels = [
        flow for flow in play(deferring, timeline).events("flow") if flow["dest_port"] == 4789
    ]
    assert [flow["flow"]["pkts_toserver"] for flow in tunnels] == [len(inner) // records] * records


def test_a_direction_with_its_own_limit_uses_none_of_the_shared_one(read):
    talk = download(Talk(80), 70_000).ask(request(body=filler(2500))).answer(response())
    download(talk, 100, path=b"/probe-uri").close()
    setup = cutting(Setup(rules=strict_rules()), cutoff="64kb", cutoff_toclient="none")
    assert sids(read(setup, talk.frames), talk) == [URI]


def test_a_cut_side_may_close_before_the_other_answers(read):
    talk = Talk(80).ask(request(body=filler(8000)))
    talk.segment(talk.client, FIN | ACK).segment(talk.server, ACK)
    talk.answer(response(filler(5000, b"probe-download")))
    setup = cutting(Setup(rules=strict_rules(), eve=["alert", "anomaly"]), cutoff_toclient="none")
    result = read(setup, talk.frames)
    assert (sids(result, talk), result.events("anomaly")) == ([DOWNLOAD], [])


def test_two_hosts_that_swap_ports_have_two_flows(read):
    """Suricata gives both the same hash."""
    talk = Talk(udp=True, mss=1000).ask(filler(9000))
    first = talk.frames[0]
    mirrored = first[:26] + first[30:34] + first[26:30] + first[34:]
    stock, frames = Setup(eve=["flow"]), [first, mirrored, *talk.frames[1:]]
    assert totals(read(cutting(stock), frames)) == totals(read(stock, frames))
