"""Waiting changes nothing: with no packet discarded, every output equals stock Suricata's."""

import re
import subprocess
from collections import defaultdict
from dataclasses import replace
from functools import cache

import pytest
from conversations import CONVERSATIONS, KINDS, NEVER
from differential import (
    CLASSES,
    CUTS,
    PARSERS,
    differences,
    longest_flow,
    name_at,
    output,
    place,
    stock,
    traffic,
)
from evidence import assert_accounted
from wire import write_pcap

from spillway import paths
from spillway.sensor import run_offline

RATE = 2000  # packets a second, which keeps a capture shorter than every flow timeout
EVERY_CUT, ONE_COPY = CUTS, range(1, 2)


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    """Gives the capture, and stock's run over it with its output."""

    @cache
    def capture(cuts):
        frames = traffic(cuts)
        assert len(frames) / RATE < 20
        return write_pcap(tmp_path_factory.mktemp("capture") / "in.pcap", frames, gap=1 / RATE)

    @cache
    def run(cuts, runmode):
        folder = tmp_path_factory.mktemp("stock") / "run"
        result = run_offline(stock(runmode), capture(cuts), folder, timeout=120)
        return capture(cuts), result, output(result)

    return run


@pytest.fixture
def same_as_stock(baseline, tmp_path):
    """Asserts it of a run with the plugin, and gives that run's counters."""

    def run(cuts, mode=None, *, runmode="single", disk=False, classes=(), **settings):
        pcap, reference, expected = baseline(cuts, runmode)
        if disk:
            (tmp_path / "spool").mkdir()
            settings |= {"spool.directory": tmp_path / "spool", "spool.reserve": 0}
        setup = stock(runmode).with_plugin(mode, **settings)
        if classes:
            setup = replace(setup, sections={**setup.sections, "spillway": {"classes": classes}})
        result = run_offline(setup, pcap, tmp_path / "run", timeout=120)

        if found := differences(expected, output(result), runmode):
            pytest.fail("\n".join(found), pytrace=False)
        assert_accounted(result)
        assert result.stats["decoder.pkts"] == reference.stats["decoder.pkts"]
        assert result.stats["spillway.packets.discarded"] == 0
        return result.stats

    return run


def test_stock_recognises_every_conversation(baseline):
    _, result, _ = baseline(ONE_COPY, "single")
    protocols, events = defaultdict(set), defaultdict(set)
    for event in result.events():
        name, _ = name_at(f"{event.get('src_ip')} {event.get('dest_ip')}")
        protocols[name] |= {event.get("app_proto"), event.get("app_proto_orig")}
        events[name].add(event["event_type"])
    missing = {
        name: (each.protocols - protocols[name]) | ({"flow", *each.events} - events[name])
        for name, each in CONVERSATIONS.items()
    }
    assert {name: what for name, what in missing.items() if what} == {}
    assert {name for name in CONVERSATIONS if "anomaly" in events[name]} == set()


def test_every_protocol_has_a_conversation():
    command = [paths.from_environment("SURICATA"), "-c", paths.from_environment("SURICATA_YAML")]
    command += [word for key in PARSERS for word in ("--set", f"{key}=yes")]
    listing = subprocess.check_output([*command, "--list-app-layer-protos"], text=True)
    known = set(listing.rpartition("=\n")[2].split())
    covered = {protocol for each in CONVERSATIONS.values() for protocol in each.protocols}
    assert "http" in known
    assert known - covered == set()


def test_the_cuts_reach_the_end_of_every_flow():
    lengths = {
        name: longest_flow(each.frames(place(name, 1))) for name, each in CONVERSATIONS.items()
    }
    assert {name: length for name, length in lengths.items() if length > CUTS[-1] + 1} == {}


def test_stock_raises_every_rule_and_fills_every_output(baseline):
    _, result, written = baseline(ONE_COPY, "single")
    alerting = set(map(int, re.findall(r"^alert .* sid:(\d+);", KINDS.read_text(), re.M)))
    raised = {alert["alert"]["signature_id"] for alert in result.alerts}
    assert result.rules_failed == 0
    assert raised & alerting == alerting - set(NEVER)
    assert {"frame", "netflow", "packet"} <= {event["event_type"] for event in result.events()}
    assert written.files
    assert sum(map(len, written.packets.values())) >= result.stats["decoder.pkts"]


@pytest.mark.parametrize("disk", [False, True], ids=["memory", "disk"])
@pytest.mark.parametrize("runmode", ["single", "autofp"])
def test_the_head_may_end_at_any_packet(same_as_stock, runmode, disk):
    settings = {"debug.defer": "tails"}
    stats = same_as_stock(EVERY_CUT, runmode=runmode, disk=disk, classes=CLASSES, **settings)
    assert stats["spillway.packets.deferred"] > stats["spillway.packets.seen"] / 4


@pytest.mark.parametrize("cutoff", [1, 200, 2048])
def test_the_head_may_end_at_any_size(same_as_stock, cutoff):
    stats = same_as_stock(ONE_COPY, cutoff=cutoff, **{"debug.defer": "tails"})
    assert stats["spillway.packets.deferred"] > 0


def test_every_packet_may_wait(same_as_stock):
    stats = same_as_stock(ONE_COPY, disk=True, **{"debug.defer": "all"})
    assert stats["spillway.packets.deferred"] == stats["spillway.packets.seen"]


def test_a_dry_run_changes_nothing(same_as_stock):
    same_as_stock(ONE_COPY, "cutoff", cutoff=200, dry_run=True)


@pytest.mark.parametrize("mode", ["auto", "page"])
def test_an_overload_with_room_changes_nothing(same_as_stock, mode):
    stats = same_as_stock(EVERY_CUT, mode, min_head=100, **{"debug.engine-rate": RATE // 3})
    assert stats["spillway.packets.deferred"] > stats["spillway.packets.seen"] / 4
