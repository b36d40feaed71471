"""Turns trials into the figures of report.json."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spillway.compare.options import UNMODIFIED
from spillway.measure import HEAD, Alert, Trial
from spillway.text import size

Run = dict[str, Any]
Result = dict[str, Any]

_DEPTHS = (HEAD, 16 << 10, 128 << 10, 1 << 20)
BANDS = (*(f"under {size(depth)}" for depth in _DEPTHS), "deeper")


def of_trial(trial: Trial) -> Run:
    score, start = trial.score, trial.sent[0].start
    tally = score.all
    expected, missed = _by_depth([*tally.found, *tally.missed]), _by_depth(tally.missed)
    return {
        "expected": tally.expected,
        "kept": tally.kept,
        "missed": len(tally.missed),
        "invented": len(score.invented),
        "share": tally.share() if tally.expected else None,
        "head_share": score.head.share() if score.head.expected else None,
        "by_depth": [
            {"depth": band, "expected": expected[band], "kept": expected[band] - missed[band]}
            for band in BANDS
        ],
        "kept_by_sid": Counter(alert.key.sid for alert in tally.found),
        "missed_by_sid": Counter(alert.key.sid for alert in tally.missed),
        "invented_by_sid": Counter(key.sid for key in score.invented),
        "cross_flow": {
            "expected": score.cross_flow.expected,
            "kept": score.cross_flow.kept,
            "extra": len(score.cross_flow_extra),
        },
        "delay_percentiles": _percentiles(tally.delays),
        "head_delay_percentiles": _percentiles(score.head.delays),
        "packets": trial.packets,
        "bytes": sum(phase.bytes for phase in trial.sent),
        "kernel_drops": trial.kernel_drops,
        "discarded": trial.discarded,
        "busy": trial.busy,
        "cpu_seconds": trial.result.cpu_between(start, trial.finished),
        "peak_memory": trial.result.peak_rss,
        "peak_spool": max((status["bytes.backlog"] for _, status in trial.statuses), default=0),
        "timeline": [
            {
                "at": round(at - start, 2),
                "limit": status["limit"],
                "backlog": status["bytes.backlog"],
            }
            for at, status in trial.statuses
        ],
        "pace": trial.pace,
        "steal": trial.steal,
        "caught_up": trial.caught_up,
        "memcap_drops": trial.result.memcap_drops,
        "rules_failed": trial.result.rules_failed,
    }


def _percentiles(delays: Sequence[float]) -> list[float]:
    return list(np.percentile(delays, range(101)).round(3).tolist()) if delays else []


def _by_depth(alerts: Sequence[Alert]) -> Counter[str]:
    return Counter(BANDS[bisect_right(_DEPTHS, alert.depth)] for alert in alerts)


def summarise(contender: str, load: float, runs: Sequence[Run]) -> Result:
    """The median is one whole run, by alerts kept, so that its figures agree with each other."""
    ranked = sorted(runs, key=lambda run: run["kept"])
    return {
        "contender": contender,
        "load": load,
        "median": ranked[(len(ranked) - 1) // 2],
        "lowest_share": ranked[0]["share"],
        "highest_share": ranked[-1]["share"],
        "runs": runs,
    }


def top_load(results: Sequence[Result]) -> float:
    return float(max(result["load"] for result in results))


def at_load(results: Sequence[Result], load: float) -> dict[str, Run]:
    """Each contender's median run."""
    return {result["contender"]: result["median"] for result in results if result["load"] == load}


def at_top_load(results: Sequence[Result]) -> dict[str, Run]:
    return at_load(results, top_load(results))


def best_unmodified(runs: Mapping[str, Run]) -> Run:
    return max((runs[name] for name in UNMODIFIED if name in runs), key=lambda run: run["kept"])


def bits_a_second(results: Sequence[Result], seconds: float) -> dict[float, float]:
    """Of each load. Stock is sent every packet, which a sampler is not."""
    return {
        result["load"]: 8 * result["median"]["bytes"] / seconds
        for result in results
        if result["contender"] == "stock"
    }


def by_signature(results: Sequence[Result], messages: Mapping[int, str]) -> list[dict[str, Any]]:
    """At the highest load, with the most missed first."""
    runs = at_top_load(results)
    fates = "kept", "missed", "invented"
    rows: list[dict[str, Any]] = [
        {
            "sid": sid,
            "signature": messages.get(sid, ""),
            "expected": runs["stock"]["kept_by_sid"][sid] + runs["stock"]["missed_by_sid"][sid],
            **{
                fate: {name: run[f"{fate}_by_sid"][sid] for name, run in runs.items()}
                for fate in fates
            },
        }
        for sid in {sid for run in runs.values() for fate in fates for sid in run[f"{fate}_by_sid"]}
    ]
    return sorted(rows, key=lambda row: (-sum(row["missed"].values()), row["sid"]))
