"""Scoring, the capacity search and step responses, on made-up data."""

import lzma
import math

import pytest

from spillway import rules
from spillway.errors import SpillwayError
from spillway.measure import Alert, alert_key, score
from spillway.measure.capacity import Probe, find_capacity
from spillway.measure.settling import Response, step_response


def key(sid, source=("198.18.1.1", 50000), destination=("198.19.1.1", 80)):
    fields = zip(("src_ip", "src_port", "dest_ip", "dest_port"), source + destination, strict=True)
    return alert_key({"alert": {"signature_id": sid}, "proto": "TCP", **dict(fields)})


def test_direction_does_not_matter():
    client, server = ("2001:2::1", 50000), ("2001:2::2", 80)
    assert key(1, client, server) == key(1, server, client) != key(2, client, server)


def test_alerts_are_matched_as_a_multiset():
    truth = [Alert(key(1), 9000), Alert(key(1), 100), Alert(key(2), 100), Alert(key(3), 9000)]
    result = score(truth, [(key(1), 0.5), (key(3), 3.0), (key(3), 4.0), (key(4), 0.1)])
    assert result.all.missed == [Alert(key(2), 100), Alert(key(1), 9000)]
    assert (result.head.kept, result.head.expected) == (1, 2)
    assert (result.all.share(), result.all.share(within=1)) == (0.5, 0.25)
    assert sorted(result.invented) == [key(3), key(4)]


def test_rules_with_state_across_flows_are_kept_apart(tmp_path):
    path = tmp_path / "some.rules.xz"
    text = b"""
        alert ip any any -> any any (threshold: type limit, track by_src, count 1; sid:1;)
        alert ip any any -> any any (sid: 2; xbits:set,a,track ip_src;)
        alert ip any any -> any any (msg:"over threshold: high"; flowint:n,+,1; sid:3;)
        # alert ip any any -> any any (hostbits:set,a; sid:4;)
    """
    path.write_bytes(lzma.compress(text))
    sids = rules.cross_flow_sids([path])
    assert sids == {1, 2}
    result = score([Alert(key(1), 0)], [(key(2), 0.0)], sids)
    assert (result.all.expected, result.invented) == (0, [])
    assert (result.cross_flow.share(), result.cross_flow_extra) == (0, [key(2)])


@pytest.mark.parametrize("capacity", [900, 30_000, 250_000])
def test_capacity_is_fooled_neither_by_a_full_quota_nor_by_cheap_broken_sessions(capacity):
    def probe(rate):
        if rate <= capacity:
            return Probe(rate, 0, min(1, 1.3 * rate / capacity))
        inspected = capacity * (rate / capacity) ** 0.3
        return Probe(rate, 1 - inspected / rate, 1)

    assert find_capacity(probe) == pytest.approx(capacity, rel=0.05)


def test_a_sender_that_is_too_slow_is_reported():
    with pytest.raises(SpillwayError, match="do not saturate"):
        find_capacity(lambda rate: Probe(min(rate, 1e5), 0, min(rate, 1e5) / 1e6))


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ([0, 9000, 1500, 1000, 1000, 1000], Response(1000, 2, 1, 0)),
        ([1000, 100, 1000, 1000, 1000, 1500], Response(1000, 2, 1.5, 1)),
        ([1000, 4000, 0, 0, 0, 0], Response(math.inf, 2, 1, 0)),
        ([100, 0, 100, 0, 100, 0, 100, 0], Response(100, math.inf, math.inf, 4)),
    ],
    ids=["settles", "undershoots", "lifted", "oscillates"],
)
def test_step_response(limits, expected):
    samples = list(enumerate([7, *limits, 7], start=9))
    assert step_response(samples, 10, 10 + len(limits)) == expected
