"""Suricata's address groups, as far as the lab must understand them to move addresses."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from ipaddress import (
    IPv4Network,
    IPv6Network,
    ip_address,
    ip_network,
    summarize_address_range,
)

from spillway.addresses import HOME

Network = IPv4Network | IPv6Network

_MAX_NESTING = 16


class HomeNet:
    """Tells whether an address is in HOME_NET. Where that names no network, private ones are."""

    def __init__(self, groups: Mapping[str, str]) -> None:
        self._terms = list(_terms(groups, "HOME_NET", True, 0))

    def includes(self, packed: bytes) -> bool:
        address = ip_address(packed)
        verdicts = [included for included, network in self._terms if address in network]
        if any(included for included, _ in self._terms):
            return bool(verdicts) and all(verdicts)
        return not verdicts and (bool(self._terms) or address.is_private)


def lab_groups(groups: Mapping[str, str]) -> dict[str, str]:
    """Settings that give each group that lists addresses the whole of one side of the lab."""
    sides = {"HOME_NET": str(HOME), "EXTERNAL_NET": "!$HOME_NET"}
    return {
        f"vars.address-groups.{name}": sides.get(name, "$HOME_NET")
        if re.search("[.:]", value)
        else value
        for name, value in groups.items()
    }


def _terms(
    groups: Mapping[str, str], name: str, included: bool, depth: int
) -> Iterator[tuple[bool, Network]]:
    signs, negated = [included], False
    for token in re.findall(r"[\[\]!]|[^\[\]!,\s]+", groups.get(name, "")):
        sign, negated = signs[-1] != negated, token == "!"
        if token == "[":
            signs.append(sign)
        elif token == "]":
            signs = signs[:-1] or signs
        elif token[0] == "$" and depth < _MAX_NESTING:
            yield from _terms(groups, token[1:], sign, depth + 1)
        else:
            yield from ((sign, network) for network in _networks(token))


def _networks(token: str) -> list[Network]:
    with suppress(ValueError, TypeError):  # `any`, or a mistake that Suricata will name
        if "-" in token:
            first, last = map(ip_address, token.split("-"))
            return list(summarize_address_range(first, last))
        return [ip_network(token, strict=False)]
    return []
