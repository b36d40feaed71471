"""Holds, on a file's clock. With one bucket, every packet checks every flow for its timeout."""

import pytest
from evidence import events_of
from scapy.layers.inet import ICMP, IP
from scapy.layers.l2 import Ether
from wire import Talk, filler

from spillway.sensor import Setup


def unreachable(frame):
    """Suricata counts an ICMP error to the flow that it quotes, and the gate to none."""
    sent = Ether(frame)
    error = IP(src=sent[IP].dst, dst=sent[IP].src) / ICMP(type=3, code=3) / bytes(sent[IP])[:28]
    return bytes(Ether(src=sent.dst, dst=sent.src) / error)


@pytest.mark.parametrize("disturbed", [False, True])
def test_a_flow_outlives_its_timeout_while_its_tail_waits(read, disturbed):
    talk = Talk(udp=True, mss=1000).ask(filler(5000))
    errors = [unreachable(talk.frames[0])] if disturbed else []
    others = [frame for _ in range(50) for frame in Talk(udp=True).ask(b"tick").frames]
    setup = Setup(eve=["flow"], settings={"flow.hash-size": 1, "flow-timeouts.udp.new": 5})
    setup = setup.with_plugin(cutoff="1kb", **{"debug.defer": "tails"})

    [flow] = [
        flow
        for flow in events_of(read(setup, talk.frames + errors + others, gap=1), "flow", talk)
        if flow["proto"] == "UDP"
    ]
    assert flow["flow"]["pkts_toserver"] == len(talk.frames)
    assert flow["flow"]["age"] < 10
