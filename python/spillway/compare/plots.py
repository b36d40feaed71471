"""A sweep's plots, as SVG. No text from outside goes into them."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator, PercentFormatter

from spillway.compare.figures import at_top_load
from spillway.compare.labels import mode_of
from spillway.compare.options import CAPTURE_MODES, RELAY, SAMPLERS, TUNED
from spillway.compare.tables import Report, labels
from spillway.quantities import written_rate
from spillway.text import size, span

# Okabe and Ito's colours, which the colour-blind can tell apart.
_COLOURS = {
    "no-triage": "#332288",
    "stock": "#d55e00",
    **dict(zip(TUNED, ("#e69f00", "#8c6200", "#f0c566"), strict=True)),
    "auto": "#0072b2",
    "relay": "#44aa99",
    "page": "#56b4e9",
    "sample": "#009e73",
    "discard": "#cc79a7",
    "cutoff": "#000000",
    **dict(zip(SAMPLERS, ("#555555", "#888888", "#bbbbbb"), strict=True)),
}
_DASHED = (*CAPTURE_MODES, RELAY)  # as they often lie on the line of `auto`
_ALL = 256 << 20  # where "no limit" is drawn
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "spillway",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
}


def _line(report: Report, name: str) -> dict[str, Any]:
    colour = _COLOURS[name.removeprefix("capture-")]
    return {
        "label": labels(report)[name],
        "color": colour,
        "linestyle": "--" if name in _DASHED else "-",
    }


def _kept(report: Report, axes: Axes) -> None:
    for name in at_top_load(report["results"]):
        own = [r for r in report["results"] if r["contender"] == name and r["median"]["expected"]]
        loads, shares = [r["load"] for r in own], [r["median"]["share"] for r in own]
        axes.plot(loads, shares, marker="x" if name in _DASHED else "o", **_line(report, name))
        low, high = ([r[f"{end}_share"] for r in own] for end in ("lowest", "highest"))
        axes.vlines(loads, low, high, color=_line(report, name)["color"], alpha=0.5)
    rates = {result["load"]: result["bits_per_second"] for result in report["results"]}
    axes.set_xticks(list(rates), [f"{x:g}x\n{written_rate(rate)}" for x, rate in rates.items()])
    axes.set(
        xlabel="Load, in multiples of the engine's capacity", ylabel="Alerts kept", ylim=(0, 1.04)
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _delay(report: Report, axes: Axes) -> None:
    for name, run in at_top_load(report["results"]).items():
        delays = [max(delay, 0.01) for delay in run["delay_percentiles"]]
        axes.plot(
            delays, [run["share"] * at / 100 for at in range(len(delays))], **_line(report, name)
        )
    axes.set(xlabel="Time from packet to alert", ylabel="Alerts raised by then", ylim=(0, 1.04))
    axes.set_xlim(0.01, max(axes.get_xlim()[1] * 1.5, 1))
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: span(value)))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _timelines(report: Report, figure: str) -> dict[str, list[Any]]:
    """The limit of `discard` is in packets, and so cannot share an axis with the others."""
    return {
        name: run["timeline"]
        for name, run in at_top_load(report["results"]).items()
        if any(point[figure] for point in run["timeline"])
        and (figure, mode_of(name)) != ("limit", "discard")
    }


def _over_time(report: Report, axes: Axes, figure: str, scale: Callable[[int], float]) -> None:
    for name, points in _timelines(report, figure).items():
        values = [scale(point[figure]) for point in points]
        axes.plot([point["at"] for point in points], values, **_line(report, name))
    axes.axvspan(0, report["method"]["seconds"], color="#f3f3f3", zorder=0)
    axes.set(xlabel="Seconds; traffic is sent in the shaded part")


def _backlog(report: Report, axes: Axes) -> None:
    _over_time(report, axes, "backlog", lambda backlog: backlog / 2**20)
    axes.set(ylabel="Waiting to be inspected (MB)")


def _limit(report: Report, axes: Axes) -> None:
    axes.set(ylim=(_ALL >> 20, 2 * _ALL), ylabel="Inspected at once, of each flow")
    axes.set_yscale("log", base=2)
    _over_time(report, axes, "limit", lambda limit: min(limit or _ALL, _ALL))
    ticks = [1 << 10, 16 << 10, 256 << 10, 4 << 20]
    axes.set_yticks([*ticks, _ALL], [*map(size, ticks), "all"])
    axes.yaxis.set_minor_locator(NullLocator())


def draw(report: Report) -> dict[str, bytes]:
    drawings = {"kept": _kept, "delay": _delay}
    over_time = {"backlog": _backlog, "limit": _limit}
    drawings |= {name: each for name, each in over_time.items() if _timelines(report, name)}
    images = {}
    for name, drawing in drawings.items():
        with mpl.rc_context(_STYLE):
            figure = Figure(figsize=(8.5, 3.4), layout="constrained")
            drawing(report, figure.subplots())
            figure.legend(loc="outside right upper")
            figure.savefig(
                image := BytesIO(), format="svg", metadata={"Date": None, "Creator": None}
            )
        images[name] = image.getvalue()
    return images
