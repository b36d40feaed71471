"""A sweep's plots, as SVG. No text from outside goes into them."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator, PercentFormatter

from spillway.compare.figures import at_top_load
from spillway.compare.options import SAMPLERS, TUNED
from spillway.compare.tables import Report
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
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "spillway",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
}


def _line(name: str) -> dict[str, Any]:
    colour = _COLOURS[name.removeprefix("capture-")]
    return {"label": name, "color": colour, "linestyle": "--" if "capture" in name else "-"}


def _kept(report: Report, axes: Axes) -> None:
    for name in at_top_load(report["results"]):
        own = [r for r in report["results"] if r["contender"] == name and r["median"]["expected"]]
        loads, shares = [r["load"] for r in own], [r["median"]["share"] for r in own]
        axes.plot(loads, shares, marker="x" if "capture" in name else "o", **_line(name))
        low, high = ([r[f"{end}_share"] for r in own] for end in ("lowest", "highest"))
        axes.vlines(loads, low, high, color=_line(name)["color"], alpha=0.5)
    loads = sorted({result["load"] for result in report["results"]})
    axes.set_xticks(loads, [f"{load:g}x" for load in loads])
    axes.set(
        xlabel="Load, in multiples of the engine's capacity", ylabel="Alerts kept", ylim=(0, 1.04)
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _delay(report: Report, axes: Axes) -> None:
    for name, run in at_top_load(report["results"]).items():
        delays = [max(delay, 0.01) for delay in run["delay_percentiles"]]
        axes.plot(delays, [run["share"] * at / 100 for at in range(len(delays))], **_line(name))
    axes.set(xlabel="Time from packet to alert", ylabel="Alerts raised by then", ylim=(0, 1.04))
    axes.set_xlim(0.01, max(axes.get_xlim()[1] * 1.5, 1))
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: span(value)))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _over_time(report: Report, axes: Axes, value: Callable[[Any], float]) -> None:
    for name, run in at_top_load(report["results"]).items():
        if points := run["timeline"]:
            axes.plot([point["at"] for point in points], list(map(value, points)), **_line(name))
    axes.axvspan(0, report["method"]["seconds"], color="#f3f3f3", zorder=0)
    axes.set(xlabel="Seconds; traffic is sent in the shaded part")


def _backlog(report: Report, axes: Axes) -> None:
    _over_time(report, axes, lambda point: point["backlog"] / 2**20)
    axes.set(ylabel="Backlog (MB)")


def _limit(report: Report, axes: Axes) -> None:
    axes.set(ylim=(4, 2**30), ylabel="Limit (bytes; packets in discard)")
    axes.set_yscale("log", base=2)
    _over_time(report, axes, lambda point: point["limit"] or float("nan"))
    ticks = [2**power for power in range(5, 31, 5)]
    axes.set_yticks(ticks, [size(tick).removesuffix("B") for tick in ticks])
    axes.yaxis.set_minor_locator(NullLocator())


def draw(report: Report) -> dict[str, bytes]:
    drawings = {"kept": _kept, "delay": _delay}
    if any(run["timeline"] for run in at_top_load(report["results"]).values()):
        drawings |= {"backlog": _backlog, "limit": _limit}
    images = {}
    for name, drawing in drawings.items():
        with mpl.rc_context(_STYLE):
            figure = Figure(figsize=(7.5, 3.4), layout="constrained")
            drawing(report, figure.subplots())
            figure.legend(loc="outside right upper")
            figure.savefig(
                image := BytesIO(), format="svg", metadata={"Date": None, "Creator": None}
            )
        images[name] = image.getvalue()
    return images
