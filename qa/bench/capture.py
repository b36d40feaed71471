#!/usr/bin/env python3
"""The capture module: heavy overload, the kernel filter, start-up, parity and locality."""

import json
from collections import Counter
from dataclasses import replace
from typing import Any

import paging
from harness import STOCK, Case, Column, Run, main
from spillway.measure import Trial

MODULE = {"capture": "spillway"}
PROTOCOLS = ("alert", "anomaly", "flow", "http", "dns", "tls", "files", "ssh", "smtp", "smb")
VARYING = {"timestamp", "start", "end", "age", "flow_id", "parent_id", "spillway"}

_first_events: Counter[str] = Counter()


def _lasting(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _lasting(inner) for key, inner in value.items() if key not in VARYING}
    return value


def event_parity(trial: Trial) -> Run:
    """Against af-packet's first run, so that its later ones show how far it differs from itself."""
    events = Counter(
        json.dumps(_lasting(event), sort_keys=True)
        for event in trial.result.events()
        if event["event_type"] not in ("stats", "spillway")
    )
    if not _first_events:
        _first_events.update(events)
    differing = (events - _first_events) + (_first_events - events)
    return {"events": events.total(), "differing": differing.total()}


def effort(trial: Trial) -> Run:
    seconds = trial.result.cpu_between(trial.sent[0].start, trial.finished)
    return {"cpu_per_packet": seconds / trial.packets * 1e6}


def ring_savings(trial: Trial) -> Run:
    stats, sent = trial.result.stats, sum(phase.bytes for phase in trial.sent)
    implied = sent - stats["spillway.bytes.inspected"]
    saved = stats["spillway.bytes.discarded_in_kernel"]
    return {"implied": implied / sent, "saved": saved / sent}


def start_up(trial: Trial) -> Run:
    launched = trial.result.eve_sizes[0][0]
    return {"blind": trial.capturing - launched}


def module(scenario: str, mode: str, load: float, seconds: float, **settings: object) -> Case:
    [case] = paging.cases(scenario, [mode], load, seconds)
    ours = {f"spillway.capture.{key.replace('_', '-')}": value for key, value in settings.items()}
    return replace(case, options=MODULE, settings={**case.settings, **ours})


CASES = [
    *paging.cases("6x", [STOCK], 6, 10),
    *paging.hurried([module("6x", "auto", 6, 10)]),
    replace(module("filter", "cutoff", 1.5, 10), measure=ring_savings),
    replace(module("start-up", "auto", 0.5, 10), early=True, measure=start_up),
    *(
        replace(case, options={**case.options, "eve": PROTOCOLS}, measure=event_parity)
        for case in (*paging.cases("0.5x", [STOCK], 0.5, 10), module("0.5x", "auto", 0.5, 10))
    ),
    *(
        replace(module(f"locality-{delay}", "page", 2, 10, locality=delay), measure=effort)
        for delay in ("0ms", "10ms", "50ms")
    ),
]

MODULE_FIGURES = [
    Column("Bytes past the cutoff", "implied", ".1%"),
    Column("kept from the ring", "saved", ".1%"),
    Column("CPU a packet (us)", "cpu_per_packet", ".2f"),
    Column("Blind for (s)", "blind", ".2f"),
    Column("Events", "events", ".0f"),
    Column("differing", "differing", ".0f"),
]

if __name__ == "__main__":
    main(__doc__, CASES, paging.ALERTS, MODULE_FIGURES, paging.SPOOL, paging.CHECKS)
