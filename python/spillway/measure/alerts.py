"""What makes two alerts the same, whenever and in whichever direction they were raised."""

from ipaddress import ip_address
from typing import NamedTuple

from spillway.sensor import Event
from spillway.traffic.frames import Endpoint

HEAD = 2048  # payload bytes, both directions together


class Key(NamedTuple):
    sid: int
    protocol: str
    first: Endpoint
    second: Endpoint


class Alert(NamedTuple):
    """One that should be raised, and the payload bytes of its flow that lead up to it."""

    key: Key
    depth: int

    @property
    def in_head(self) -> bool:
        return self.depth < HEAD


def alert_key(event: Event) -> Key:
    # Alerts about undecodable packets have no addresses, and ICMP has no ports.
    first, second = sorted(
        (ip_address(event.get(f"{end}_ip") or "::").packed, event.get(f"{end}_port", 0))
        for end in ("src", "dest")
    )
    return Key(event["alert"]["signature_id"], event.get("proto", ""), first, second)
