"""A sweep's outcome in a few plain sentences."""

from collections.abc import Sequence

from spillway.compare.contenders import is_spillway
from spillway.compare.figures import Result, at_top_load, top_load
from spillway.text import percent, span


def of_sweep(results: Sequence[Result]) -> str:
    """It speaks of the highest load, and of `auto` if that ran, since it is the default."""
    top, runs = top_load(results), at_top_load(results)
    stock = runs["stock"]
    if not stock["expected"]:
        return "This traffic raises no alerts with these rules, so there is nothing to compare."

    sentences = [
        f"At {top:g} times its capacity, unmodified Suricata kept {percent(stock['share'])} of "
        f"{stock['expected']:,} alerts"
        + (f", and {percent(runs['tuned']['share'])} when tuned." if "tuned" in runs else ".")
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
        if ours["kept"] <= max(
            runs[other]["kept"] for other in ("stock", "tuned") if other in runs
        ):
            sentences.append("Spillway gained nothing here.")
    return " ".join(sentences)
