"""The gate tells flows apart as the engine does, whatever its settings."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest
from evidence import seconds, sids
from fragments import extended, fragmented
from oddities import HEAD, long_flow
from overload import FRONT_ENDS, behind, running
from probes import DATAGRAM, PACKET, PROBES
from tunnels import WRAPPERS, geneve, mirrored, teredo, vxlan
from wire import EPOCH, IPV6, Talk, filler, interleave, tagged

from spillway.sensor import Setup

each_front_end = pytest.mark.parametrize("front_end", FRONT_ENDS)


def cut(front_end, folder, frames, **options):
    """The start is slow, so that the kernel filter is in place for the rest."""
    with running(behind(front_end, "cutoff", ours={"cutoff": HEAD}, **options), folder) as rig:
        rig.send(frames, rate=20_000, lead=[(100, 1)])
        return rig.stop()


@each_front_end
def test_tunnels_are_where_the_decoder_has_them(front_end, tmp_path):
    """On a port that Suricata does not decode, a tunnel is one flow, and has one head."""
    ports = {4789: False, 8472: True, 8473: True}
    talks = {port: [long_flow(udp=True) for _ in range(2)] for port in (*ports, 6081)}
    frames = [vxlan(frame, port) for port in ports for talk in talks[port] for frame in talk.frames]
    frames += [geneve(frame) for talk in talks[6081] for frame in talk.frames]
    settings = {
        "vars.port-groups.VXLAN_PORTS": "[8472,8473]",
        "decoder.geneve.enabled": False,
    }
    result = cut(front_end, tmp_path, frames[256:] + frames[:256], settings=settings)

    assert result.stats["spillway.flows.seen"] == 1 + 2 + 2 + 1
    for port, decoded in ports.items():
        assert [sids(result, talk) for talk in talks[port]] == [[DATAGRAM] * decoded] * 2


@each_front_end
def test_erspan_3_has_a_head_for_each_inner_flow(front_end, tmp_path):
    """Suricata 8 does not decode it, so only the counters can tell."""
    frames = [frame for _ in range(3) for frame in long_flow(udp=True).frames]
    result = cut(front_end, tmp_path, mirrored(frames, "erspan3"))

    assert result.stats["spillway.flows.cut"] == 3
    assert result.stats["spillway.packets.inspected"] == 3 * 6


@each_front_end
@pytest.mark.parametrize("tracked", [True, False])
def test_a_vlan_in_each_direction_follows_the_engines_tracking(front_end, tmp_path, tracked):
    talk = long_flow()
    frames = [tagged([frame], 10 + frame[27])[0] for frame in talk.frames]
    result = cut(front_end, tmp_path, frames, settings={"vlan.use-for-tracking": tracked})

    assert result.stats["spillway.flows.seen"] == result.stats["flow.total"] == 1 + tracked
    assert sids(result, talk) == [PACKET]
    assert front_end != "spillway" or result.stats["spillway.packets.discarded_in_kernel"] > 0


@each_front_end
def test_a_datagram_is_inspected_whole_or_not_at_all(front_end, tmp_path):
    talks = [long_flow(udp=True, **where) for where in [{}, IPV6] * 10]
    result = cut(front_end, tmp_path, interleave(*(fragmented(talk.frames) for talk in talks)))

    for version in "ipv4", "ipv6":
        assert result.stats[f"defrag.{version}.reassembled"] == 10 * 6
        assert result.stats[f"defrag.{version}.fragments"] == 10 * 6 * 3


def test_fragments_go_to_the_worker_of_their_flow(tmp_path):
    talks = [long_flow(**where) for where in [{}, IPV6] * 15]
    frames = interleave(*(fragmented(talk.frames) for talk in talks))
    with running(behind("spillway", workers=3, thread_stats=True), tmp_path) as rig:
        rig.send(frames, rate=20_000)
        result = rig.stop()

    assert all(sids(result, talk) == [PACKET] * 2 for talk in talks)
    assert result.stats["tcp.pkt_on_wrong_thread"] == 0
    busy = [name for name, n in result.stats.items() if name.endswith(".decoder.pkts") and n]
    assert len(busy) == 3


def disguised(frame, random):
    """The same packet in some wrapping, and one time in three with a bit of its headers flipped."""
    if random.random() < 0.3:
        frame = extended(frame)
    wrappers = [*WRAPPERS.values(), *[teredo] * (frame[14] >> 4 == 6)]
    frame = random.choice(wrappers)(frame) + bytes(random.choice((0, 0, 7)))
    if mutated := random.random() < 0.3:
        at = random.randrange(12, frame.index(b"....."))
        frame = frame[:at] + bytes([frame[at] ^ 1 << random.randrange(8)]) + frame[at + 1 :]
    return frame, mutated


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("vlans", [True, False])
def test_what_is_one_flow_to_suricata_is_one_flow_to_the_gate(read, seed, vlans):
    """With a limit of one packet, the gate lets one frame of each flow through.

    All are then sent again, and those that still pass are the ones that it puts in no flow.
    """
    random = Random(seed)
    sent = []
    for number in range(150):
        talk = Talk(udp=True, port=30_000 + number, **random.choice(({}, IPV6)))
        for turn in range(40):
            random.choice((talk.ask, talk.answer))(filler(40 + turn, b"probe-datagram"))
        sent += [disguised(frame, random) for frame in talk.frames]
    random.shuffle(sent)
    frames = [frame for frame, _ in sent]
    settings = {
        "vlan.use-for-tracking": vlans,
        "decoder.recursion-level.use-for-tracking": seed == 0,
    }
    stock = replace(Setup(rules=[PROBES]), settings=settings)

    def flows_by_frame(result):
        found = [alert for alert in result.alerts if alert["alert"]["signature_id"] == DATAGRAM]
        return {
            round((seconds(alert["timestamp"]) - EPOCH) / 1e-4): alert["flow_id"] for alert in found
        }

    flow_of = flows_by_frame(read(stock, frames))
    passed = flows_by_frame(read(stock.with_plugin("cutoff", cutoff_packets=1), frames * 2))
    flowless = {index - len(frames) for index in passed if index >= len(frames)}
    heads = Counter(flow_of[index] for index in flow_of.keys() & passed.keys() - flowless)

    assert len(flow_of) > 0.8 * len(frames)
    assert len(heads) > 150
    assert max(heads.values()) == 1
    assert all(sent[index][1] for index in flowless)
    # Nor does the gate join what Suricata tells apart. A flipped bit may hide a head from rules.
    assert len(heads) > 0.9 * len(
        {flow for index, flow in flow_of.items() if index not in flowless}
    )
