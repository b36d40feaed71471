"""Wherever a connection is cut, the engine reports nothing that the whole one would not raise."""

import gzip
from collections import Counter
from random import Random

import pytest
from evidence import alerts, anomalies, client_port, sids
from probes import ABSENCE, request, response, strict_rules
from wire import ACK, FIN, PSH, RST, Talk, filler

from spillway.sensor import Setup
from spillway.traffic import messages

CUTS = range(2, 32)  # in packets; each has a class, and a server, of its own
BODY = b"<begin>" + Random(1).randbytes(300).hex().encode() + b"<end>"
HEADERS = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n"


def plain(talk, acked):
    for _ in range(2):
        talk.ask(request(), acked=acked).answer(response(BODY), acked=acked)


def post(talk, acked):
    talk.ask(request(body=BODY), acked=acked).answer(response(), acked=acked)


def chunked(talk, acked):
    pieces = [BODY[start : start + 90] for start in range(0, len(BODY), 90)]
    body = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])
    talk.ask(request(), acked=acked)
    talk.answer(HEADERS + b"Transfer-Encoding: chunked\r\n\r\n" + body, acked=acked)


def compressed(talk, acked):
    body = gzip.compress(BODY, mtime=0)
    framing = b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(body)
    talk.ask(request(), acked=acked).answer(HEADERS + framing + body, acked=acked)


def pipelined(talk, acked):
    talk.ask(request() * 3, acked=acked).answer(response(BODY) * 3, acked=acked)


def tls(talk, acked):
    hello, reply = messages.tls_hellos(Random(1), b"example.test")
    record = messages.tls_record_header(messages.TLS_DATA, len(BODY)) + BODY
    talk.ask(hello, acked=acked).answer(reply + messages.TLS_CHANGE_CIPHER + record, acked=acked)
    talk.ask(messages.TLS_CHANGE_CIPHER + record, acked=acked)


def closed(talk, speak):
    speak()
    return talk.close().frames


def never_closed(talk, speak):
    speak()
    return talk.frames


def reset(talk, speak):
    speak()
    return talk.segment(talk.server, RST | ACK).frames


def fin_with_data(talk, speak):
    speak()
    talk.segment(talk.client, FIN | PSH | ACK, b"\r\n").segment(talk.server, FIN | ACK)
    return talk.segment(talk.client, ACK).frames


def half_closed(talk, speak):
    speak()
    talk.segment(talk.client, FIN | ACK).segment(talk.server, ACK).answer(b"\r\n" * 3)
    return talk.segment(talk.server, FIN | ACK).segment(talk.client, ACK).frames


def one_direction(talk, speak):
    frames = closed(talk, speak)
    return [frame for frame in frames if frame[26:30] == frames[0][26:30]]


def midstream(talk, speak):
    return closed(talk, speak)[3:]


SCRIPTS = plain, post, chunked, compressed, pipelined, tls
SHAPES = closed, never_closed, reset, fin_with_data, half_closed, one_direction, midstream


@pytest.fixture(scope="module")
def traffic():
    """All the frames, and by client port what each connection is."""
    frames, cases = [], {}
    for script in SCRIPTS:
        for shape in SHAPES:
            for mss, acked in (70, True), (45, False), (400, True):
                for cut in CUTS:
                    # Every second one wraps its sequence numbers on the way.
                    isn = 2**32 - 150 if cut % 2 else 1000
                    talk = Talk(
                        443 if script is tls else 80, server=f"198.19.1.{cut}", mss=mss, isn=isn
                    )
                    frames += shape(talk, lambda: script(talk, acked))  # noqa: B023
                    cases[talk.port] = script.__name__, shape.__name__
    return frames, cases


@pytest.mark.parametrize(
    ("tracker", "engine"),
    [
        ("exact", {}),
        ("exact", {"stream.midstream": True, "stream.async-oneside": True}),
        ("bloom", {}),
    ],
    ids=["exact", "lenient-engine", "bloom"],
)
def test_no_cut_raises_anything_new(read, traffic, tracker, engine):
    frames, cases = traffic
    classes = [{"filter": f"host 198.19.1.{cut}", "cutoff-packets": cut} for cut in CUTS]
    stock = Setup(
        rules=[*strict_rules(), ABSENCE],
        eve=["alert", "flow", {"anomaly": {"types": {"stream": True, "applayer": True}}}],
        settings=engine,
        sections={"spillway": {"classes": classes}},
    )
    whole = read(stock, frames, gap=1e-5)
    cut = read(stock.with_plugin("cutoff", **{"flows.tracker": tracker}), frames, gap=1e-5)

    assert cut.stats["spillway.flows.cut"] > len(cases) / 3
    invented = (alerts(cut) - alerts(whole)) + (anomalies(cut) - anomalies(whole))
    assert Counter((what, *cases[port]) for port, what in invented) == {}

    def ended(result):
        flows = result.events("flow")
        return {client_port(flow) for flow in flows if flow["tcp"].get("state") == "closed"}

    assert Counter(cases[port] for port in ended(whole) - ended(cut)) == {}


def test_a_deferred_body_is_judged_whole(read):
    """Its head is flushed early. What the body lacks is known only once its tail has come."""
    complete, lacking = (
        Talk(80).ask(request()).answer(response(b"<begin>" + filler(9000, end))).close()
        for end in (b"<end>", b"")
    )
    setup = Setup(rules=[ABSENCE]).with_plugin(cutoff=2000, **{"debug.defer": "tails"})
    result = read(setup, complete.frames + lacking.frames)
    assert (sids(result, complete), sids(result, lacking)) == ([], [107])
