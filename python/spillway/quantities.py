"""Sizes, times, loads and rates as people write them.

Sizes and times follow the grammar of the plugin's runtime/values.c: a change here needs one there.
"""

import re
from collections.abc import Mapping

Units = Mapping[str, float]


def _units(factors: Units) -> Units:
    return {name: factor for names, factor in factors.items() for name in names.split(",")}


PLAIN: Units = {"": 1}
LOAD: Units = {"": 1, "x": 1}
BYTES = _units(
    {
        ",b": 1,
        "k,ki,kb,kib": 1 << 10,
        "m,mi,mb,mib": 1 << 20,
        "g,gi,gb,gib": 1 << 30,
        "t,ti,tb,tib": 1 << 40,
    }
)
SECONDS = _units(
    {
        "us": 1e-6,
        "ms": 1e-3,
        ",s,sec,secs,second,seconds": 1,
        "m,min,mins,minute,minutes": 60,
        "h,hr,hrs,hour,hours": 3600,
        "d,day,days": 86400,
        "w,week,weeks": 7 * 86400,
    }
)
BITS_A_SECOND: Units = {
    prefix + name: 1000.0**power
    for power, prefix in enumerate(("", "k", "m", "g", "t"))
    for name in ("bit", "bits", "bit/s", "bits/s", "b/s", "bps")
}

_QUANTITY = re.compile(r"(\+?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?)\s*([a-z/]*)")
_LARGEST = 1e18  # so that it fits 64 bits


def read(text: str, units: Units) -> float | None:
    """None unless it is a number that is not negative, with one of the units."""
    match = _QUANTITY.fullmatch(text.strip().lower())
    if not match or match[2] not in units:
        return None
    value = float(match[1]) * units[match[2]]
    return value if value <= _LARGEST else None


def written_size(count: int) -> str:
    """Exactly, in the largest unit that divides it."""
    unit = next(unit for unit in ("gb", "mb", "kb", "") if count % BYTES[unit] == 0)
    return f"{count // int(BYTES[unit])}{unit}"


def written_rate(bits_a_second: float) -> str:
    mega = bits_a_second / 1e6
    return f"{mega:,.0f} Mbit/s" if mega >= 10 else f"{mega:.2g} Mbit/s"
