"""A sweep's outcome in a few plain sentences."""

from collections.abc import Sequence
from operator import itemgetter

from spillway.compare.contenders import is_spillway
from spillway.compare.figures import Result, at_top_load, top_load
from spillway.compare.options import TUNED
from spillway.text import percent, span

_kept = itemgetter("kept")


def of_sweep(results: Sequence[Result], engine: str) -> str:
    """It speaks of the highest load, the best tuning, and of `auto`, the default, if that ran."""
    top, runs = top_load(results), at_top_load(results)
    stock = runs["stock"]
    if not stock["expected"]:
        return "This traffic raises no alerts with these rules, so there is nothing to compare."

    tuned = max((runs[name] for name in TUNED if name in runs), key=_kept, default=None)
    sentences = [
        f"At {top:g} times its capacity, unmodified {engine} kept {percent(stock['share'])} of "
        f"{stock['expected']:,} alerts"
        + (f", and {percent(tuned['share'])} when tuned." if tuned else ".")
    ]
    if name := next(filter(is_spillway, runs), None):
        ours = runs[name]
        sentences.append(
            f"With Spillway ({name}) it kept {percent(ours['share'])} and invented "
            f"{ours['invented'] or 'none'}."
        )
        if delays := ours["delay_percentiles"]:
            sentences.append(
                f"Half came within {span(delays[50])}, and the last after {span(delays[100])}."
            )
        if _kept(ours) <= max(_kept(stock), _kept(tuned or stock)):
            sentences.append("Spillway gained nothing here.")
    return " ".join(sentences)
