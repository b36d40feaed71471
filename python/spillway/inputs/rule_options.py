"""Reads single options of a rule.

`suricata.update.rule` gives nothing for Snort 3's short headers, such as `alert http (`, nor for
many of the broken rules that must be named.
"""

import re


def option(rule: str, names: str) -> str | None:
    """The value, as written, of the first option that has one of the names, with | between."""
    found = re.search(rf"[(;]\s*(?:{names})\s*:((?:[^;\\]++|\\.)*+)", rule)
    return found and found[1].strip()


def sid_of(rule: str) -> int | None:
    digits = re.match(r"[0-9]{1,10}", option(rule, "sid") or "")
    return int(digits[0]) if digits else None
