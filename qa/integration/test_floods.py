"""Floods, tight memory and many workers."""

import numpy as np
import pytest
from evidence import sids
from fragments import split
from overload import FRONT_ENDS, PATIENCE, ballast, behind, live_setup, running
from probes import PACKET, PROBES, URI, download
from simulated import Timeline, slow
from wire import ACK, Talk, filler, interleave, spread

from spillway.sensor import Setup
from spillway.sensor.monitor import resident

MEGABYTE = 1 << 20
ENGINE_FLOW_SIZE = 450
SMALL = {"spool.memory": "8mb", "flows.memory": "2mb"}
PRIORITY = {"classes.0.filter": "port 9999", "classes.0.priority": "high"}

each_front_end = pytest.mark.parametrize("front_end", FRONT_ENDS)


def for_many_clients(frame, number, *, answer=False):
    """The frame with as many client addresses and ports. The checksums are wrong."""
    frames = np.tile(np.frombuffer(frame, np.uint8), (number, 1))
    names = np.arange(number)
    places = [32, 33, 37] if answer else [28, 29, 35]
    frames[:, places] = np.column_stack([100 + (names >> 16), names >> 8, names])
    return [*map(bytes, frames)]


def new_flows(number):
    return for_many_clients(Talk(80).frames[0], number)


def handshakes(number):
    """Connections that the server accepts, and that look established to a flow table."""
    steps = enumerate(Talk(80).frames)
    return interleave(*(for_many_clients(f, number // 3, answer=step == 1) for step, f in steps))


def tiny_packets(number):
    """Four kinds that add no depth: empty datagrams, bare ACKs, stray segments and fragments."""
    acks, junk = Talk().ask(b"hello"), Talk().ask(b"hello")
    junk.client.sequence += 1 << 30
    kinds = [
        Talk(udp=True).client.datagram(b""),
        acks.frames[-1],
        junk.client.segment(ACK, junk.server.sequence, b"x"),
        split(Talk(udp=True).ask(filler(20)).frames[0], 16)[1],
    ]
    return acks.frames + junk.frames + kinds * (number // len(kinds))


def memory_beside_flows(rig):
    """The engine allocates a record for each SYN that it inspects, up to a cap of its own."""
    return resident(rig.sensor.pid) - ENGINE_FLOW_SIZE * rig.status()["packets.inspected"]


@pytest.mark.parametrize(
    "flood", [new_flows, handshakes, tiny_packets], ids=lambda make: make.__name__
)
def test_a_flood_hides_nothing_established(play, flood):
    established = [Talk().ask(b"hello\n").answer(filler(20_000)) for _ in range(20)]
    opening = [frame for talk in established for frame in talk.take()]
    for talk in established:
        for _ in range(10):
            talk.ask(b"probe-packet\n")
    favoured = [Talk(9999).ask(filler(20_000, b"probe-packet")) for _ in range(20)]
    others = spread(*(talk.frames for talk in established), [f for t in favoured for f in t.frames])
    timeline = (
        Timeline().send(opening, rate=1000).send(spread(flood(300_000), others), rate=125_000)
    )
    unchecked = {"pcap-file.checksum-checks": False, "stream.checksum-validation": False}
    setup = slow(
        Setup(rules=[PROBES], settings=unchecked),
        **SMALL,
        **PRIORITY,
        **{"debug.engine-rate": 10_000},
    )
    result = play(setup, timeline)

    assert result.stats["spillway.packets.discarded"] > 0
    assert [sids(result, talk) for talk in favoured] == [[PACKET]] * len(favoured)
    assert [sids(result, talk) for talk in established] == [[PACKET] * 10] * len(established)


@each_front_end
def test_a_flood_takes_no_more_memory(front_end, tmp_path):
    frames = new_flows(600_000)
    setup = behind(
        front_end,
        rules=[PROBES],
        ring_size=100_000,
        interface={"checksum-checks": "no"},
        settings={"stream.prealloc-sessions": 200_000},
        ours=SMALL,
    )
    with running(setup, tmp_path) as rig:
        rig.sensor.throttle(0.1)
        half = len(frames) // 2
        rig.offer(frames[:half], rate=250_000)
        before = memory_beside_flows(rig)
        rig.offer(frames[half:], rate=250_000)
        after = memory_beside_flows(rig)
        drops = rig.sensor.kernel_drops(len(rig.frames), PATIENCE)
        rig.until(lambda status: status["packets.seen"] + drops == len(rig.frames))
        result = rig.stop(kernel_drops=drops)

    assert result.stats["spillway.packets.discarded"] > 0
    assert rig.peak("spool.memory_used") <= 8 * MEGABYTE
    assert after - before < 8 * MEGABYTE


def test_at_the_flow_memcap_held_flows_make_way_and_are_counted(read):
    talks = [Talk(udp=True, mss=20).ask(b"probe-datagram").ask(filler(40)) for _ in range(8000)]
    settings = {"flow.memcap": "1mb", "flow.hash-size": 1024, "flow.prealloc": 100}
    setup = Setup(rules=[PROBES], settings=settings, eve=["alert", "flow"])
    setup = setup.with_plugin(cutoff=20, **{"debug.defer": "tails"})
    result = read(setup, [frame for talk in talks for frame in talk.frames], gap=0.001)

    assert result.stats["spillway.flows.held_evicted"] > 1000
    # Suricata looks for a flow to evict in only five buckets.
    assert result.stats["flow.memcap"] < len(talks) / 100
    assert len(result.alerts) == len(talks)


def test_what_the_engine_drops_at_a_memcap_is_counted(read):
    talks = [Talk().ask(filler(20_000), acked=False) for _ in range(200)]
    frames = [frame for talk in talks for frame in talk.frames]
    frames += [f for n, f in enumerate(Talk().ask(filler(80_000), acked=False).frames) if n != 3]
    small_regions = {"stream.reassembly.max-region-size": "32kb"}
    roomy, cramped = (
        read(Setup(rules=[PROBES], settings=settings).with_plugin(), frames).stats
        for settings in (small_regions, {"stream.reassembly.memcap": "1mb"})
    )
    causes = "tcp.segment_memcap_drop", "tcp.insert_data_normal_fail"
    assert roomy["tcp.insert_data_normal_fail"] > roomy["spillway.engine_memcap_drops"] == 0
    assert cramped["spillway.engine_memcap_drops"] == sum(cramped.get(c, 0) for c in causes) > 0


@each_front_end
def test_32_workers_share_the_default_memory(front_end, tmp_path):
    talks = [download(Talk(80), 30_000, b"probe-download", b"/probe-uri") for _ in range(200)]
    setup = live_setup(
        capture=front_end, workers=32, ring_size=8000, interface={"block-size": 16384}
    )
    with running(setup.with_plugin(**{"quarantine.enabled": False}), tmp_path) as rig:
        rig.sensor.throttle(0.25)
        rig.send(spread(ballast(2, flows=64), *(talk.close().frames for talk in talks)), 10_000)
        result = rig.stop()

    assert result.stats["spillway.packets.deferred"] > 0
    assert result.stats["spillway.packets.discarded"] == 0
    assert all(len(sids(result, talk)) == 2 and URI in sids(result, talk) for talk in talks)
