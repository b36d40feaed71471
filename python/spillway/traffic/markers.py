"""The strings that rules/markers.rules looks for."""

from typing import NamedTuple

from spillway.traffic.frames import TCP, UDP, Endpoint


class Marker(NamedTuple):
    sid: int
    text: bytes


DNS_QUERY = Marker(9000001, b"spillway-marker")
TLS_NAME = Marker(9000002, b"spillway-marker")
FIRST_REQUEST = Marker(9000003, b"/spillway-marker/first")
LATER_REQUEST = Marker(9000004, b"/spillway-marker/later")

# Raw payload has a marker for each band of depths, so one flow can hold several.
BANDS = (
    range(2 << 10),
    range(2 << 10, 16 << 10),
    range(16 << 10, 128 << 10),
    range(128 << 10, 1 << 20),
    range(1 << 20, 1 << 40),
)
RAW = {
    TCP: [Marker(9000010 + band, b"spillway-marker-tcp-%d" % band) for band in range(len(BANDS))],
    UDP: [Marker(9000020 + band, b"spillway-marker-udp-%d" % band) for band in range(len(BANDS))],
}

# By sid and sorted endpoints: the flow's payload bytes up to the end of the marker.
Planted = dict[tuple[int, Endpoint, Endpoint], int]
