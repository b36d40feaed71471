"""The module for Snort, through the real loader and base modules, with a slow consumer."""

import gzip
import json
import re

import pytest
from command import spillway
from daq import consuming, needs_libdaq, read
from offline import folder
from probes import download, request
from spool_tools import exported, frames
from wire import CLIENT, SERVER, Talk, by_flow, filler, interleave

from fleet import until

pytestmark = needs_libdaq

RULES = """\ufeff# As Snort 3 has them.\r
#begin
alert tcp any any -> any any (content:"commented-out"; sid:1;)
#end
alert tcp $HOME_NET any -> [198.19.0.0/16, 2001:2::/48] [80, 8000:8100] (\r
    msg:"a (bracket); and a \\"quote\\"";
    flow:to_server; # a comment
    content:"first|20 2d|literal\\;", nocase, fast_pattern;
    reference:url,example.test/a(b)#c;
    sid:2;
)
alert http (http_header: field user-agent; content:"second-literal"; sid:3;)
alert udp any any -> any 9 (content:"third-literal"; sid:4;)
pass tcp any any -> any any (content:"passed-literal"; sid:5;)
alert (gid:119; sid:6;)
include "more/included.rules"
"""


def downloads(flows, size):
    return interleave(*(download(Talk(80), size).close().frames for _ in range(flows)))


@pytest.mark.parametrize("base", ["afpacket", "pcap"])
def test_an_overload_loses_nothing_and_never_looks_like_silence(tmp_path, base):
    settings = {"spool.directory": folder(tmp_path, "spool"), "spool.memory": "2mb"}
    with consuming(tmp_path, base, **settings) as consumer:
        consumer.send(downloads(20, 5000)[:20])
        status = consumer.send(downloads(20, 150_000))
        timeouts = consumer.output.count("timeout")
        assert status["spool.bytes_written"] > 0
        until(lambda: consumer.status()["packets.backlog"] < status["packets.backlog"] - 600)
        assert consumer.output.count("timeout") == timeouts
        shown = spillway("status", "--socket=socket", "--interval=0.1", cwd=tmp_path).stdout
        assert "daq, mode auto" in shown
        consumer.drain()
        until(lambda: consumer.output.count("timeout") > timeouts)
        got = consumer.stop()
    assert by_flow(got) == by_flow(consumer.sent)
    assert f"received {len(got)}, filtered 0, dropped 0" in consumer.output
    assert "new flow" not in consumer.output
    assert not consumer.socket.exists()


def test_a_stop_saves_the_backlog_and_the_archive_has_every_flow(tmp_path):
    spool, archive, log = folder(tmp_path, "spool"), folder(tmp_path, "archive"), tmp_path / "log"
    settings = {"spool.directory": spool, "archive.directory": archive, "log": log}
    talk = download(Talk(80), 20_000).close()
    with consuming(tmp_path, **settings) as consumer:
        consumer.send(downloads(20, 100_000) + talk.frames)
        got = consumer.stop()
    saved = exported(spool)
    assert saved
    assert by_flow(got + saved) == by_flow(consumer.sent)
    assert re.search(rf"saved\b.* {len(saved):,} ", spillway("gaps", log).stdout)
    event = {"proto": "TCP", "src_ip": CLIENT, "src_port": talk.port, "dest_ip": SERVER}
    query = json.dumps(event | {"dest_port": 80})
    spillway("get", "--archive", archive, "-o", tmp_path / "flow.pcapng", query)
    assert frames(tmp_path / "flow.pcapng") == talk.frames


def test_a_whitelisted_flow_is_discarded_first(tmp_path):
    ignored, wanted = Talk(udp=True, mss=1000), Talk(udp=True, mss=1000)
    with consuming(tmp_path, **{"spool.memory": "4mb"}) as consumer:
        consumer.send(ignored.ask(b"whitelist-me").take() + wanted.ask(b"hello").take())
        until(lambda: "timeout" in consumer.output.partition("started")[2])
        status = consumer.send(
            interleave(*(talk.ask(filler(2_200_000)).take() for talk in (ignored, wanted))), 20_000
        )
        assert status["reason.spool_full"] > 0
        consumer.drain()
        got, sent = (by_flow(each) for each in (consumer.stop(), consumer.sent))
    assert got[wanted.port.to_bytes(2)] == sent[wanted.port.to_bytes(2)]


def test_flows_that_its_rules_may_match_go_first(tmp_path):
    (rules := folder(tmp_path, "rules") / "local.rules").write_text(RULES)
    included = 'alert ip any any -> any any (content:"fourth-literal"; sid:7;)'
    (folder(rules.parent, "more") / "included.rules").write_text(included)
    agent = request().replace(b"\r\n\r\n", b"\r\nUser-Agent: second-literal\r\n\r\n")
    suspects = [
        Talk(8080).ask(b"FIRST -literal;"),
        Talk(80).ask(agent),
        Talk(9, udp=True).ask(b"third-literal"),
        Talk(udp=True).ask(b"fourth-literal"),
    ]
    others = [
        Talk(81).ask(b"first -literal;"),
        Talk(8080).answer(b"first -literal;"),
        Talk(80).ask(b"commented-out passed-literal"),
        Talk(9).ask(b"third-literal"),
    ]
    heads = [frame for _ in range(1200) for frame in Talk(7, udp=True).ask(filler(900)).frames * 4]
    with consuming(tmp_path, **{"triage.rules": rules.parent}) as consumer:
        until(lambda: consumer.status()["triage.rules"] == 4)
        consumer.send(heads, 3000)
        for talks, promoted in (others, 0), (suspects, len(suspects)):
            status = consumer.send([frame for talk in talks for frame in talk.frames])
            assert status["triage.flows_promoted"] == promoted
        consumer.drain()
        got = consumer.stop()
    # Any one of the others may have been prompt, as they wait only while heads are late.
    overtaken = len(got) - max(got.index(talk.frames[-1]) for talk in suspects)
    assert overtaken > status["packets.backlog"] / 2 > 100


def test_a_file_passes_unchanged_and_classes_cut_it(tmp_path):
    sent = downloads(10, 50_000)
    read(tmp_path, sent)
    assert (tmp_path / "out.pcap").read_bytes() == (tmp_path / "in.pcap").read_bytes()
    read(tmp_path, sent, **{"debug.defer": "all", "spool.directory": folder(tmp_path, "spool")})
    assert by_flow(frames(tmp_path / "out.pcap")) == by_flow(sent)

    cut, whole = (download(Talk(port), 50_000).close().frames for port in (80, 81))
    settings = {"cutoff": "4kb", "classes.0.filter": "port 81", "classes.0.cutoff": "none"}
    output = read(tmp_path, whole + cut, **{"spillway.mode": "cutoff"}, **settings)
    got = frames(tmp_path / "out.pcap")
    assert got[: len(whole)] == whole
    assert f"filtered {len(whole + cut) - len(got)}," in output
    assert len(got) < len(whole) + len(cut) / 2
    # Snort must let go of the flow at its close, which lies beyond its window.
    assert [got[int(number)] for number in re.findall(r"new flow (\d+)", output)] == [cut[-3]]


@pytest.mark.parametrize(
    ("mode", "settings", "cause"),
    [
        ("inline", {}, "inline mode is not supported"),
        ("passive", {"colour": "red"}, "colour: unknown setting"),
        ("passive", {"classes.0.priority": "high"}, "classes.0: needs a filter"),
        ("passive", {"classes.web.filter": "port 80"}, "classes.NUMBER.KEY"),
        ("passive", {"triage.rules": "absent"}, "absent: No such file"),
        ("passive", {"triage.rules": "a.gz"}, "a.gz is not plain text"),
        ("passive", {"triage.rules": "loop"}, "nested over 8 deep"),
    ],
)
def test_a_mistake_is_named(tmp_path, mode, settings, cause):
    (tmp_path / "a.gz").write_bytes(gzip.compress(RULES.encode()))
    (tmp_path / "loop").write_text("include loop")
    assert cause in read(tmp_path, [], mode, status=1, **settings)
