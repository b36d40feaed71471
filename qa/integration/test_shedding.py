"""`discard` and `sample` under an overload, and dry runs of every adaptive mode."""

from dataclasses import replace
from random import Random

import pytest
from evidence import alerts, anomalies, client_port, comparable, events_of, notices, sids
from probes import (
    DATAGRAM,
    DOWNLOAD,
    NAME,
    PACKET,
    STREAM,
    URI,
    download,
    request,
    response,
    strict_rules,
)
from simulated import Timeline, bulk, slow
from wire import Talk, filler, spread

from spillway.sensor import Setup
from spillway.traffic import messages

# What was skipped counts toward the depth.
STOCK = Setup(rules=strict_rules(), settings={"stream.reassembly.depth": 0})
DEEP = 600_000  # far beyond any limit that the overload leaves


def tls_data(size, marker=b""):
    return messages.tls_record_header(messages.TLS_DATA, size) + filler(size, marker)


@pytest.mark.parametrize(("mode", "runmode"), [("discard", "single"), ("sample", "autofp")])
def test_a_connection_cut_under_overload_is_inspected_again(play, mode, runmode):
    raw, body, whole, tls = Talk(), Talk(80), Talk(80), Talk(443)
    talks = raw, body, whole, tls
    hello, reply = messages.tls_hellos(Random(1), b"probe-name.test")
    raw.ask(b"hello\n").answer(filler(DEEP))
    message = response(filler(2 * DEEP + 20_000))
    body.ask(request()).answer(message[:DEEP])
    download(whole, DEEP)
    tls.ask(hello).answer(reply + messages.TLS_CHANGE_CIPHER).ask(messages.TLS_CHANGE_CIPHER)
    tls.answer(tls_data(10_000) * 60)
    before = spread(*(talk.take() for talk in talks))

    raw.answer(filler(DEEP))
    body.answer(message[DEEP : 2 * DEEP])
    for _ in range(20):
        download(whole, 30_000)
    tls.answer(tls_data(10_000) * 60)
    during = spread(*(talk.take() for talk in talks))

    raw.answer(b"probe-packet probe-stream" + filler(9000)).ask(b"probe-stream" + filler(9000))
    body.answer(message[2 * DEEP :])
    for talk in body, whole:
        for _ in range(3):
            download(talk, 3000, b"probe-download", b"/probe-uri")
    tls.answer(tls_data(1000) * 3).ask(tls_data(1000))
    after = spread(*(talk.close().take() for talk in talks))

    stock = replace(STOCK, eve=["alert", "flow", "anomaly", "http"], runmode=runmode)
    load = bulk(2.5)
    # Heads cannot be shed, so these keep the limit down until the overload ends.
    heads = [Talk(udp=True).ask(filler(1000)).frames[0] for _ in range(6000)]
    timeline = (
        Timeline().send(before, rate=1000).send(load[:5000] + spread(load[5000:], during, heads))
    )
    timeline.pause(10).send(after, rate=500)
    result, truth = play(slow(stock, mode), timeline), play(stock, timeline)

    for talk in talks:
        [flow] = events_of(result, "flow", talk)
        assert flow["spillway"]["reason"] == "overload"
        assert flow["tcp"]["state"] == "closed"
    assert result.stats["spillway.flows.resumed"] >= len(talks)
    assert not alerts(result) - alerts(truth)
    assert not anomalies(result) - anomalies(truth)
    assert sids(result, raw) == [PACKET, STREAM, STREAM]
    assert sids(result, tls) == [NAME]
    for talk in body, whole:
        assert sids(result, talk) == [URI] * 3 + [DOWNLOAD] * 3


def test_a_parser_that_resumes_inside_a_body_invents_nothing(play):
    talk = Talk(80)
    lookalike = request(body=b"not a request\r\nprobe-header: 1\r\n" * 200)
    before = download(talk, DEEP).take()
    for _ in range(20):
        download(talk, 30_000)
    during = talk.ask(lookalike[:5000]).take()
    talk.ask(lookalike[5000:]).answer(response())
    after = download(talk, 3000).close().take()

    load = bulk(2.5)
    timeline = Timeline().send(before, rate=1000).send(load[:5000] + spread(load[5000:], during))
    timeline.pause(10).send(after, rate=500)
    result, truth = play(slow(STOCK, "sample"), timeline), play(STOCK, timeline)
    assert result.stats["spillway.flows.resumed"] > 0
    assert not alerts(result) - alerts(truth)


@pytest.mark.parametrize(
    "gains", [{}, {"sample.const": "100kb", "sample.kp": 1e6, "sample.ki": 1e5, "sample.kd": 0}]
)
def test_sampling_keeps_every_head_and_then_lifts_its_limit(play, gains):
    heads = [download(Talk(80), 500, path=b"/probe-uri").close() for _ in range(50)]
    afterwards = Talk(udp=True).ask(filler(100_000, b"probe-datagram"))
    timeline = Timeline().send(spread(bulk(2), [frame for talk in heads for frame in talk.frames]))
    timeline.pause(10).send(afterwards.frames, rate=500)
    result = play(slow(STOCK, "sample", **gains), timeline)

    assert sids(result, afterwards) == [DATAGRAM]
    assert (
        result.stats["spillway.reason.overload"] == result.stats["spillway.packets.discarded"] > 0
    )
    assert [sids(result, talk) for talk in heads] == [[URI]] * len(heads)
    assert len(notices(result, "overload_start")) == len(notices(result, "overload_end")) >= 1


@pytest.mark.parametrize(
    ("mode", "verdict", "counter"),
    [
        ("discard", "would_miss", "discarded"),
        ("sample", "would_miss", "discarded"),
        ("auto", "would_be_late", "deferred"),
        ("page", "would_be_late", "deferred"),
    ],
)
def test_a_dry_run_says_what_it_would_do_and_does_none_of_it(play, mode, verdict, counter):
    early = download(Talk(80), 500, path=b"/probe-uri").close()
    talks = [Talk(udp=True, mss=1000) for _ in range(10)]
    for talk in talks:
        for number in range(1000):
            talk.ask(filler(1000, b"%d" % number + b"probe-datagram" * (number % 25 == 24)))
    timeline = (
        Timeline().send(early.frames, rate=100).send(spread(*(talk.frames for talk in talks)))
    )
    result = play(slow(STOCK, mode, dry_run=True), timeline)

    assert comparable(result) == comparable(play(STOCK, timeline))
    assert result.stats["spillway.packets.inspected"] == result.stats["spillway.packets.seen"]
    assert result.stats["spillway.packets.deferred"] == 0
    assert result.stats[f"spillway.dry_run.packets.{counter}"] > 0
    deep = [alert for alert in result.alerts if alert["alert"]["signature_id"] == DATAGRAM]
    assert any(alert["spillway"][verdict] for alert in deep)
    [calm] = [alert for alert in result.alerts if client_port(alert) == early.port]
    assert calm["spillway"] == {"would_miss": False, "would_be_late": False}
    assert notices(result, "overload_start")[0]["spillway"]["dry_run"]
