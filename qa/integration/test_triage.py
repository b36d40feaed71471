"""Triage finds the flows that rules care about, and the engine gets those first."""

from dataclasses import replace
from random import Random

import pytest
import quic
from crowd import STOCK, amid_crowd, counter, delay, in_turn, is_promoted, triaging
from evidence import alerts, comparable, events_of, sids
from probes import download, response
from simulated import ENGINE_RATE, Timeline, bulk
from wire import IPV6, Talk, filler, spread, tagged, write_pcap

from spillway.sensor import run_offline
from spillway.traffic import messages

CRAMPED = {"spool.memory": "4mb"}


def asking(path=b"/", host=b"example.test", headers=b""):
    message = b"GET %s HTTP/1.1\r\nHost: %s\r\n%s\r\n" % (path, host, headers)
    return Talk(80).ask(message).answer(response()).close()


def query(name=b"a.suspect-name.test"):
    return messages.dns_exchange(1, name, bytes(4))[0]


def hello(name):
    return messages.tls_hellos(Random(1), name)[0]


def over_quic(version):
    message = hello(b"suspect-quic.test")[5:]
    return Talk(443, udp=True).ask(quic.initial(version, message, message.index(b"quic.test")))


def streaming(depth, service=9100):
    return Talk(service).ask(filler(depth) + b"suspect-in-a-stream" + filler(4000)).close()


def suspects():
    """By name: the sid that each raises, and its talk."""
    return {
        "uri": (101, asking(b"/rare-part-of-uri/suspect%20uri/of%20a%20request")),
        "agent": (102, asking(headers=b"user-agent: Bot\r\n")),
        "host": (103, asking(host=b"WWW.Suspect-Host.TEST")),
        "header": (104, asking(headers=b"X-Suspect-Header: 1\r\n")),
        "long head": (104, asking(headers=b"A: %s\r\nX-Suspect-Header: 1\r\n" % filler(3000))),
        "later request": (103, download(Talk(80), 20_000).ask(asking_again()).answer(response())),
        "dns": (105, Talk(53, udp=True).ask(query(b"suspect-name.test"))),
        "dns over tcp": (105, Talk(53).ask(len(query()).to_bytes(2) + query()).close()),
        "tls": (106, Talk(443).ask(hello(b"Suspect-Server.test")).close()),
        "quic 1": (107, over_quic(1)),
        "quic 2": (107, over_quic(2)),
        "deep stream": (108, streaming(20_000)),
        "two segments": (108, streaming(5 * 1460 - 9)),
        "tiny segments": (108, Talk(mss=7).ask(b"..suspect-in-a-stream").close()),
        "body": (109, download(Talk(80), 9000, b"suspect-in-a-body").close()),
        "short": (110, Talk(udp=True).ask(filler(5000)).ask(b"....\x21\x12\xa4\x42....")),
        "address": (111, Talk(client="198.19.7.7")),
        "address 6": (111, Talk(**{**IPV6, "client": "2001:2:0:1::77"})),
        "port": (112, Talk(1433)),
        "after zeros": (108, Talk().ask(bytes(1200) + b"suspect-in-a-stream").close()),
        "both ways": (119, download(Talk(8080), 100, b"suspect-in-the-answer").close()),
        "offset": (120, Talk(udp=True).ask(b"\x20".ljust(32, b".") + b"suspect-at")),
        "flowbit": (114, asking(b"/suspect-setter")),
    }


def asking_again():
    return b"GET / HTTP/1.1\r\nHost: a.suspect-host.test\r\n\r\n"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder, cases = tmp_path_factory.mktemp("triage"), suspects()
    timeline = amid_crowd(in_turn(talk for _, talk in cases.values()))
    pcap = write_pcap(folder / "crowd.pcap", timeline.frames, timeline.times.__getitem__)
    setups = {
        "stock": STOCK,
        "on": triaging(),
        "off": triaging(**{"triage.enabled": False}),
        "cramped": triaging(**CRAMPED),
        "cramped, off": triaging(**CRAMPED, **{"triage.enabled": False}),
        "dry": triaging(dry_run=True),
    }
    return cases, {name: run_offline(setup, pcap, folder / name) for name, setup in setups.items()}


def test_each_form_of_rule_is_prompt_and_says_why(runs):
    cases, results = runs
    found = {
        name: [
            (alert["alert"]["signature_id"], is_promoted(alert), delay(alert) < 1)
            for alert in events_of(results["on"], "alert", talk)
        ]
        for name, (_, talk) in cases.items()
    }
    assert found == {name: [(sid, True, True)] for name, (sid, _) in cases.items()}
    assert sum(delay(alert) > 1 for alert in results["off"].alerts) > 0.75 * len(cases)
    assert counter(results["on"], "flows_promoted") == len(cases)
    assert counter(results["on"], "flows_confirmed") == len(cases)
    assert counter(results["off"], "packets_scanned") == 0


def test_promotion_changes_no_event(runs):
    stock, ours = (comparable(runs[1][name], ("timestamp", "reason")) for name in ("stock", "on"))
    assert ours == stock


def test_suspects_survive_a_full_spool(runs):
    cases, results = runs
    assert results["cramped"].stats["spillway.flows.refused"] > 100
    assert alerts(results["cramped"]) == alerts(results["stock"])
    assert len(results["cramped, off"].alerts) < len(cases)


def test_a_dry_run_includes_triage(runs):
    cases, results = runs
    assert [(is_promoted(a), a["spillway"]["would_be_late"]) for a in results["dry"].alerts] == [
        (True, False)
    ] * len(cases)


def test_the_rules_that_it_cannot_see_are_counted(runs):
    result = runs[1]["on"]
    assert (counter(result, "rules"), counter(result, "rules_unseen")) == (21, 3)
    assert "triage can see 18 of 21 rules" in result.log


def test_near_misses_are_not_promoted(play):
    secret = messages.tls_record_header(messages.TLS_DATA, 19) + b"suspect-in-a-stream"
    talks = [
        streaming(100, service=9101),
        Talk().answer(b"suspect-in-a-stream").close(),
        asking(headers=b"User-Agent: Botany\r\n"),
        asking(headers=b"X-Suspect-Header: 1\r\nReferer: a\r\n"),
        asking(b"/suspect"),
        Talk(53, udp=True).ask(query(b"suspect-name.test.example")),
        Talk(udp=True).ask(b".....\x21\x12\xa4\x42"),
        Talk().ask(hello(b"a.test")).answer(messages.TLS_CHANGE_CIPHER).ask(secret),
    ]
    result = play(triaging(), amid_crowd(in_turn(talks)))
    assert counter(result, "packets_scanned") > 1000
    assert counter(result, "flows_promoted") == 0


def test_nothing_is_scanned_while_calm(play):
    timeline = Timeline().send(in_turn(talk for _, talk in suspects().values()), ENGINE_RATE / 2)
    result = play(triaging(), timeline)
    assert counter(result, "packets_scanned") == 0
    assert len(result.alerts) == len(suspects())


def test_a_suspect_comes_back_from_the_disk(play, tmp_path):
    talk = Talk().ask(filler(600_000))
    early = talk.take()
    talk.ask(b"suspect-in-a-stream").close()
    timeline = Timeline().send(bulk(1)).send(early).send(bulk(2)).send(talk.frames).send(bulk(1))
    spool = {"spool.directory": tmp_path, "spool.reserve": "1mb", "spool.memory": "8mb"}
    result = play(triaging(**spool), timeline)
    [alert], [flow] = result.alerts, events_of(result, "flow", talk)

    assert result.stats["spillway.spool.bytes_written"] > 8 << 20
    assert is_promoted(alert) and delay(alert) < 1
    assert "spillway" not in flow


def test_a_hit_resumes_a_flow_that_was_cut(play):
    talk = streaming(900_000)
    timeline = Timeline().send(bulk(2, 100)).send(spread(bulk(1, 100), talk.frames))
    result = play(triaging(**CRAMPED), timeline)
    [flow] = events_of(result, "flow", talk)
    assert flow["spillway"]["packets"] > 100
    assert sids(result, talk) == [108]


def test_a_flow_that_tests_a_bit_does_not_overtake_the_one_that_sets_it(play):
    stages = [
        Talk(udp=True, client=f"198.18.3.{host}").ask(b"the-%s-stage" % stage)
        for stage in (b"first", b"second")
        for host in range(10)
    ]
    assert len(play(triaging(), amid_crowd(in_turn(stages))).alerts) == 10


def test_the_rules_of_all_tenants_are_read(play, tmp_path):
    (rules := tmp_path / "tenant.rules").write_text(
        'alert udp any any -> any any (content:"only-a-tenant-has-this"; sid:1;)\n'
    )
    (config := tmp_path / "tenant.yaml").write_text(f"%YAML 1.1\n---\nrule-files: [{rules}]\n")
    tenants = {
        "enabled": True,
        "selector": "vlan",
        "tenants": [{"id": 1, "yaml": str(config)}],
        "mappings": [{"vlan-id": 7, "tenant-id": 1}],
    }
    frames = tagged(Talk(udp=True).ask(b"only-a-tenant-has-this").frames, 7)
    result = play(replace(triaging(), sections={"multi-detect": tenants}), amid_crowd(frames))
    [alert] = result.alerts
    assert is_promoted(alert)


@pytest.mark.parametrize("mode", ["auto", "sample"])
def test_a_rule_can_ask_that_its_flow_be_kept(play, mode):
    kept, other = (
        Talk(udp=True, mss=1000).ask(first).ask(filler(1_000_000)).ask(b"hidden1")
        for first in (b"keep-this-flow", b"anything")
    )
    timeline = Timeline().send(bulk(2, 100)).send(spread(bulk(4, 100), kept.frames, other.frames))
    result = play(triaging(mode, **CRAMPED), timeline)
    [whole], [cut] = (events_of(result, "flow", talk) for talk in (kept, other))
    assert sids(result, kept) == [117]
    assert "spillway" not in whole and cut["spillway"]["packets"] > 100
