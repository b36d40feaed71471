"""A sweep's outcome in a few plain sentences."""

from collections.abc import Sequence
from operator import itemgetter

from spillway.compare.contenders import is_spillway
from spillway.compare.figures import Result, at_load, at_top_load, best_unmodified, top_load
from spillway.compare.labels import label
from spillway.compare.options import TUNED
from spillway.compare.recommendation import winner
from spillway.quantities import written_rate
from spillway.text import percent, span

_kept = itemgetter("kept")


def of_sweep(results: Sequence[Result], engine: str) -> str:
    """It speaks of the highest load, the best tuning, and of `auto`, the default, if that ran."""
    top, runs = top_load(results), at_top_load(results)
    stock = runs["stock"]
    if not stock["expected"]:
        return "This traffic raises no alerts with these rules, so there is nothing to compare."

    tuned = max((runs[name] for name in TUNED if name in runs), key=_kept, default=None)
    rate = next((r.get("bits_per_second") for r in results if r["load"] == top), None)
    load = f"{top:g} times its capacity" + (f" ({written_rate(rate)})" if rate else "")
    sentences = [
        f"At {load}, unmodified {engine} kept {percent(stock['share'])} of "
        f"{stock['expected']:,} alerts"
        + (f", and {percent(tuned['share'])} when tuned." if tuned else ".")
    ]
    if name := next(filter(is_spillway, runs), None):
        ours = runs[name]
        sentences.append(
            f"With {label(name, engine)} it kept "
            f"{percent(ours['share'])} and invented {ours['invented'] or 'none'}."
        )
        if delays := ours["delay_percentiles"]:
            sentences.append(
                f"Half came within {span(delays[50])}, and the last after {span(delays[100])}."
            )
        if _kept(ours) <= _kept(best_unmodified(runs)):
            sentences.append("Spillway gained nothing here.")
            if found := winner(results):
                there = at_load(results, found[1])
                sentences.append(
                    f"At {found[1]:g} times capacity, {label(found[0], engine)} kept "
                    f"{percent(there[found[0]]['share'])}, against at most "
                    f"{percent(best_unmodified(there)['share'])} without it."
                )
    return " ".join(sentences)
