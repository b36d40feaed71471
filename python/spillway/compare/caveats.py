"""The reasons, if any, not to trust a comparison."""

from collections.abc import Callable, Iterator, Sequence

from spillway.compare.figures import Result, Run
from spillway.measure.capacity import Probe
from spillway.traffic.looped import LoopedCapture

_SPREAD = 0.15
_RUN_FAULTS: dict[str, Callable[[Run], bool]] = {
    "The sender could not reach the rate, so the load was lower than stated; lower --quota": (
        lambda run: run["pace"] < 0.95
    ),
    "The machine was too noisy: other guests took over 5% of its CPU": (
        lambda run: run["steal"] > 0.05
    ),
    "Suricata's memcaps dropped data; raise them with --set": lambda run: run["memcap_drops"] > 0,
    "The sensor was stopped before it had caught up": lambda run: not run["caught_up"],
}


def find(results: Sequence[Result], probes: Sequence[Probe], trace: object) -> list[str]:
    found = list(_about_runs(results))
    rates = [probe.inspected for probe in probes if probe.just_saturated]
    if rates and max(rates) > (1 + _SPREAD) * min(rates):
        found.append(
            f"The machine was too noisy: capacity ranged from {min(rates):,.0f} to "
            f"{max(rates):,.0f} packets a second."
        )
    if failed := results[0]["median"]["rules_failed"]:
        found.append(f"{failed} rule(s) failed to load; --keep-logs keeps Suricata's reasons.")
    if isinstance(trace, LoopedCapture):
        found += _about_capture(trace)
    return found


def _about_runs(results: Sequence[Result]) -> Iterator[str]:
    affected = {
        text: [result for result in results if any(map(test, result["runs"]))]
        for text, test in _RUN_FAULTS.items()
    }
    affected[f"The machine was too noisy: repeats differ by over {_SPREAD:.0%} of the alerts"] = [
        r for r in results if (r["highest_share"] or 0) - (r["lowest_share"] or 0) > _SPREAD
    ]
    for text, cases in affected.items():
        if names := [f"{case['contender']} at {case['load']:g}x" for case in cases]:
            yield f"{text} ({', '.join(names)})."


def _about_capture(trace: LoopedCapture) -> Iterator[str]:
    if trace.passes > 1:
        yield f"The capture was played up to {trace.passes:,} times, with fresh addresses."
    if trace.left_out > trace.read / 100:
        yield (
            f"{trace.left_out:,} of {trace.read:,} packets were left out: not IP, malformed, or "
            "longer than 9,000 bytes."
        )
    if trace.truncated:
        yield f"{trace.truncated:,} packets were truncated, and Suricata cannot inspect those."
