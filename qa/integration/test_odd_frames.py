"""Frames of unusual sizes and link types come through the spool as they went in."""

from dataclasses import replace

import pytest
from evidence import TIMES, comparable, sids
from oddities import HEAD, long_flow
from overload import FRONT_ENDS, behind, running
from probes import DATAGRAM, PACKET, strict_rules
from wire import IPV6, Talk, filler

from spillway.sensor import Setup

LARGEST = 65_535  # an IP packet
LINK_TYPES = {
    "raw": (101, lambda frame: frame[14:]),
    "cooked": (113, lambda frame: bytes.fromhex("0000 0001 0006 0200000000010000") + frame[12:]),
    "cooked-2": (
        276,
        lambda frame: (
            frame[12:14] + bytes.fromhex("0000 00000001 0001 0006") + bytes(8) + frame[14:]
        ),
    ),
}


def through_the_spool(folder):
    return {"spool.directory": folder, "spool.reserve": "1mb", "debug.defer": "all"}


def large_talks():
    talks = []
    for size in 8900, LARGEST - 60:
        talks.append(Talk(mss=size).ask(filler(size, b"probe-packet") * 3).close())
        talks.append(Talk(udp=True, mss=size, **IPV6).ask(filler(size, b"probe-datagram") * 3))
    return talks


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_large_short_and_unsummed_frames(front_end, tmp_path):
    large = large_talks()
    truncated = [frame[:96] for frame in long_flow().frames]
    offloaded = long_flow()
    unsummed = [frame[:50] + b"\0\0" + frame[52:] for frame in offloaded.frames]
    setup = behind(
        front_end,
        eve=["alert", "flow", "anomaly"],
        interface={"checksum-checks": "no"},
        ring_size=4000,
        ours={**through_the_spool(tmp_path), "spool.memory": "8mb"},
    )
    with running(setup, tmp_path / "run", mtu=LARGEST) as rig, rig.beside_stock() as beside:
        rig.send([frame for talk in large for frame in talk.frames] + truncated + unsummed)
        assert beside.catch_up()
        ours, theirs = rig.stop(), beside.stop()

    assert ours.stats["spillway.spool.bytes_written"] > sum(map(len, rig.frames))
    assert ours.stats["decoder.max_pkt_size"] > 65_500
    assert ours.stats["decoder.event.ipv4.trunc_pkt"] > 0
    assert [len(sids(ours, talk)) for talk in (*large, offloaded)] == [3, 3, 3, 3, 2]
    assert comparable(ours, TIMES) == comparable(theirs, TIMES)


@pytest.mark.parametrize(("link_type", "convert"), LINK_TYPES.values(), ids=LINK_TYPES)
def test_other_link_types(read, tmp_path, link_type, convert):
    connection, datagrams = long_flow(), long_flow(udp=True, **IPV6)
    frames = [convert(frame) for talk in (connection, datagrams) for frame in talk.frames]
    stock = replace(Setup(rules=strict_rules()), eve=["alert", "flow"])

    spooled = read(stock.with_plugin(**through_the_spool(tmp_path)), frames, link_type=link_type)
    assert spooled.stats["spillway.spool.bytes_written"] > 0
    assert comparable(spooled) == comparable(read(stock, frames, link_type=link_type))

    cut = read(stock.with_plugin("cutoff", cutoff=HEAD), frames, link_type=link_type)
    assert (sids(cut, connection), sids(cut, datagrams)) == ([PACKET], [DATAGRAM])
