"""A progress bar over stored blocks."""

from typing import NoReturn

from tqdm import tqdm


def bar(what: str, size: int) -> "tqdm[NoReturn]":
    """It is shown only on a terminal."""
    return tqdm(desc=what, total=size, unit="B", unit_scale=True, leave=False, disable=None)
