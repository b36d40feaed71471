"""The lab's address plan, all inside the benchmarking ranges of RFC 2544 and RFC 5180.

Each side is a block of 65,536 hosts in each IP version, divided in the same way.
"""

from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network

LAB_V4 = IPv4Network("198.18.0.0/15")
LAB_V6 = IPv6Network("2001:2::/48")

SENDER_HOST = 1
SENSOR_HOST = 2
# A link of their own, for what `ship` sends.
SHIP_HOST, BROKER_HOST = 5, 6
COSTLY_HOSTS = range(16, 20)
GENERATED_HOSTS = range(256, 8192)
CAPTURED_HOSTS = range(8192, 65535)

# Destination and source. Neither is a lab interface, so no kernel answers a replayed frame.
MAC_ADDRESSES = bytes.fromhex("020000000002 020000000001")

MTU = 9000


@dataclass(frozen=True)
class Side:
    v4: IPv4Network
    v6: IPv6Network

    def address(self, version: int, host: int) -> bytes:
        return (self.v4 if version == 4 else self.v6)[host].packed

    def __str__(self) -> str:
        """As a Suricata address group."""
        return f"[{self.v4},{self.v6}]"


HOME = Side(IPv4Network("198.18.0.0/16"), IPv6Network("2001:2::/64"))
EXTERNAL = Side(IPv4Network("198.19.0.0/16"), IPv6Network("2001:2:0:1::/64"))
