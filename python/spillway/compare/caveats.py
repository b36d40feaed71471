"""The reasons, if any, not to trust a comparison."""

import math
from collections.abc import Callable, Iterator, Sequence

from spillway.arguments import LONGEST_RUN
from spillway.compare.figures import Result, Run, at_top_load, top_load
from spillway.measure.capacity import Probe
from spillway.traffic.looped import LoopedCapture

_SPREAD = 0.15
_FEW_DROPS = 0.01
_FEW_ALERTS = 30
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
    if isinstance(trace, LoopedCapture):
        found += _about_capture(trace)
    return found


def too_short(results: Sequence[Result], ring: int, seconds: float) -> Iterator[str]:
    """Says where the runs could not have shown a difference. `ring` is stock's, in bytes."""
    stock = [result for result in results if result["contender"] == "stock"]
    absorbed = [r for r in stock if r["load"] > 1 and r["median"]["kernel_drops"] < _FEW_DROPS]
    if top_load(results) <= 1:
        yield "No load was above 1x, so the sensor was never overloaded. Try --load 2,4."
    if absorbed:
        load, rate = absorbed[0]["load"], absorbed[0]["median"]["bytes"] / seconds
        # Filling the ring then takes a third of the run.
        enough = min(max(3 * ring / (rate * (1 - 1 / load)), 2 * seconds), LONGEST_RUN)
        loads = " and ".join(f"{result['load']:g}x" for result in absorbed)
        yield (
            f"The runs at {loads} were too short to show anything: the engine's own buffer held "
            f"the whole overload of {seconds:g} s, so it dropped almost nothing and there was "
            f"nothing to save. Try --seconds {math.ceil(enough)}, a higher --load or a smaller "
            "--memory."
        )
    if 0 < (alerts := at_top_load(results)["stock"]["expected"]) < _FEW_ALERTS:
        yield (
            f"The runs were too short for reliable shares: even the highest load had only {alerts} "
            "alert(s) to find. Try more --seconds, or traffic that raises more alerts."
        )


def _about_runs(results: Sequence[Result]) -> Iterator[str]:
    affected = {
        text: [result for result in results if any(map(test, result["runs"]))]
        for text, test in _RUN_FAULTS.items()
    }
    affected[f"The machine was too noisy: repeats differ by over {_SPREAD:.0%} of the alerts"] = [
        r for r in results if (r["highest_share"] or 0) - (r["lowest_share"] or 0) > _SPREAD
    ]
    for text, cases in affected.items():
        if names := [f"{case['label']} at {case['load']:g}x" for case in cases]:
            yield f"{text} ({', '.join(names)})."


def _about_capture(trace: LoopedCapture) -> Iterator[str]:
    if trace.passes > 1:
        yield f"The capture was played up to {trace.passes:,} times, with fresh addresses."
    if trace.left_out > trace.read / 100:
        yield (
            f"{trace.left_out:,} of {trace.read:,} packets were left out: not IP, malformed, or "
            "longer than 9,000 bytes."
        )
