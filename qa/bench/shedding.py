#!/usr/bin/env python3
"""Alerts kept by the shedding modes under steady loads, and their answer to a step in load."""

from harness import STOCK, Case, Column, Run, main
from spillway.measure import Trial
from spillway.measure.settling import step_response

MODES = ("discard", "sample")


def limit_response(trial: Trial) -> Run:
    limits = [(at, status["limit"]) for at, status in trial.statuses]
    _, rise, fall = trial.sent
    run: Run = {"limits": [(round(at - rise.start, 3), limit) for at, limit in limits]}
    for name, phase in ("rise", rise), ("fall", fall):
        response = step_response(limits, phase.start, phase.end)
        run |= {f"{name}_{figure}": value for figure, value in response._asdict().items()}
    return run


CASES = [
    *(Case(f"{load:g}x", mode, [load]) for load in (0.5, 1.3, 2) for mode in (STOCK, *MODES)),
    Case("1x", STOCK, [1]),  # a check on the capacity: this should drop little or nothing
    Case("step", STOCK, [0.5, 2, 0.5]),
    *(
        Case(name, mode, [0.5, load, 0.5], measure=limit_response)
        for name, load in (("step", 2), ("small-step", 1.4))
        for mode in MODES
    ),
]

ALERTS = [
    Column("Head alerts", "head", ".2%"),
    Column("All alerts", "all", ".2%"),
    Column("Invented", "invented", ".0f"),
    Column("Kernel drops", "kernel_drops", ".2%"),
    Column("Discarded", "discarded", ".1%"),
    Column("Engine busy", "busy", ".0%"),
]
CHECKS = [
    Column("Head alerts to find", "expected_head", ".0f"),
    Column("Alerts to find", "expected", ".0f"),
    Column("Missed", "missed", ".0f"),
    Column("Cross-flow rules: kept", "cross_flow", ".1%"),
    Column("extra", "cross_flow_extra", ".0f"),
    Column("Memcap drops", "memcap_drops", ".0f"),
]
STEP = [
    Column("Limit under load", "rise_final", ".0f"),
    Column("Settles in (s)", "rise_settling", ".1f"),
    Column("Swing (p95/p5)", "rise_swing", ".2f"),
    Column("Excursions", "rise_excursions", ".0f"),
    Column("Back at 0.5x in (s)", "fall_settling", ".1f"),
    Column("Excursions", "fall_excursions", ".0f"),
]

if __name__ == "__main__":
    main(__doc__, CASES, ALERTS, CHECKS, STEP)
