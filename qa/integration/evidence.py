"""Reads what a run logged, in the terms that the tests compare."""

import json
from collections import Counter
from datetime import datetime

from spillway.control import flatten

FATES = "inspected", "discarded", "lost", "backlog"
TIMES = "timestamp", "start", "end", "age"  # which two live sensors see differently
VARYING = "spillway", "flow_id", "parent_id"


def client_port(event):
    return max(event.get("src_port", 0), event.get("dest_port", 0))


def alerts(result):
    """How often each (client port, sid) was raised."""
    return Counter((client_port(event), event["alert"]["signature_id"]) for event in result.alerts)


def sids(result, talk):
    """The tests' own rules that it raised, without Suricata's event rules."""
    raised = alerts(result).elements()
    return sorted(sid for port, sid in raised if port == talk.port and sid < 1000)


def anomalies(result):
    return Counter(
        (client_port(event), event["anomaly"].get("event")) for event in result.events("anomaly")
    )


def events_of(result, event_type, talk):
    return [event for event in result.events(event_type) if client_port(event) == talk.port]


def notices(result, name):
    """Spillway's own events of one kind."""
    return [event for event in result.events("spillway") if event["spillway"]["event"] == name]


def seconds(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def comparable(result, without=()):
    """Every event about traffic, without the fields that differ between any two runs."""

    def strip(tree, names):
        kept = {key: value for key, value in tree.items() if key not in names}
        return {k: strip(v, without) if type(v) is dict else v for k, v in kept.items()}

    return Counter(
        json.dumps(strip(event, (*VARYING, *without)), sort_keys=True)
        for event in result.events()
        if event["event_type"] not in ("stats", "spillway")
    )


def totals(result):
    """Packets and bytes of each flow and netflow record, with what was not inspected."""
    found = Counter()
    for event in (*result.events("flow"), *result.events("netflow")):
        counts, missed = event[event["event_type"]], event.get("spillway", {})
        key = tuple(event.get(name) for name in ("event_type", "proto", "src_ip", "src_port"))
        key += event["dest_ip"], event.get("dest_port")
        for theirs, ours in ("pkts", "packets"), ("bytes", "bytes"):
            seen = sum(value for name, value in counts.items() if name.startswith(theirs))
            found[*key, ours] += seen + missed.get(ours, 0)
    return found


def assert_balanced(counters):
    for unit in "packets", "bytes":
        fates = {fate: counters[f"spillway.{unit}.{fate}"] for fate in FATES}
        assert counters[f"spillway.{unit}.seen"] == sum(fates.values()), fates


def assert_accounted(result):
    """Every stats record balances, and the engine got just what the gate says it did."""
    for record in result.events("stats"):
        assert_balanced(flatten(record["stats"]))
    assert result.stats["decoder.pkts"] == result.stats["spillway.packets.inspected"]
