"""Whole flows of each protocol, produced a frame at a time."""

from collections.abc import Iterator, Sequence
from itertools import chain
from random import Random

from spillway.addresses import COSTLY_HOSTS, EXTERNAL, GENERATED_HOSTS, HOME
from spillway.traffic import markers, messages
from spillway.traffic.frames import MSS, TCP, UDP, Flow, Frames
from spillway.traffic.markers import Marker, Planted
from spillway.traffic.workload import Workload

_POOL_SIZE = 512
_TLS_RECORD = 11 * MSS  # whole segments, just under the protocol's 16 kB
_BULK_PORT = 9100
# Each further "a" doubles the cost. The padding puts the flow's own marker past its head.
_COSTLY_PAYLOAD = (b"spillway-costly:" + b"a" * 20 + b"!").ljust(200, b".")
_COSTLY_PACKETS = 20

Schedule = list[tuple[int, Marker]]  # markers still to plant, by depth, the nearest last


class Sessions:
    """Makes the flows of a workload, and notes in `planted` the markers that they carry."""

    def __init__(self, workload: Workload, random: Random) -> None:
        self.planted: Planted = {}
        self._workload = workload
        self._random = random
        self._words = [
            bytes(random.choices(b"eeettaaooiinnsshrdlcumwfgypb", k=random.randint(3, 9)))
            for _ in range(2000)
        ]
        self._noise = [random.randbytes(MSS) for _ in range(_POOL_SIZE)]
        self._prose = [
            b" ".join(random.choices(self._words, k=MSS // 3))[:MSS] for _ in range(_POOL_SIZE)
        ]

    def sized(self, size: int) -> Frames:
        """A flow of about `size` payload bytes, of any protocol but DNS."""
        mix = self._workload
        [session] = self._random.choices(
            [self.http, self.tls, self.bulk_tcp, self.bulk_udp],
            [mix.http, mix.tls, mix.bulk_tcp, mix.bulk_udp],
        )
        return session(size)

    def dns(self) -> Frames:
        flow = self._flow(UDP, 53)
        query, answer = messages.dns_exchange(
            self._random.getrandbits(16), self._name(markers.DNS_QUERY), flow.endpoints[1][0]
        )
        self._note(flow, markers.DNS_QUERY, query)
        yield from flow.send(flow.client, [query])
        yield from flow.send(flow.server, [answer])

    def http(self, size: int) -> Frames:
        random, flow, host = self._random, self._flow(TCP, 80), self._name()
        schedule = self._schedule(flow, size)
        transactions = random.randint(1, min(6, 1 + size // 2000))
        later = random.randint(1, max(1, transactions - 1))
        yield from flow.open()
        for number in range(transactions):
            body = max(1, size // transactions - 400)
            upload = body if random.random() < 0.1 else 0
            download = 2 if upload else body
            path = b"/%s/%s" % (random.choice(self._words), random.choice(self._words))
            marker = markers.LATER_REQUEST if number else markers.FIRST_REQUEST
            if number in (0, later) and random.random() < self._workload.marked:
                path = marker.text
            request = messages.http_request(host, path, upload)
            self._note(flow, marker, request)
            content = self._filler(flow, upload, self._noise, schedule)
            yield from flow.send(flow.client, chain([request], content))

            text = download < 100_000 and random.random() < 0.5
            response = messages.http_response(b"text/html" if text else b"video/mp4", download)
            content = self._filler(flow, download, self._prose if text else self._noise, schedule)
            yield from flow.send(flow.server, chain([response], content))
        yield from flow.close()

    def tls(self, size: int) -> Frames:
        """The only marker is in the hello, since Suricata does not search encrypted records."""
        flow = self._flow(TCP, 443)
        hello, reply = messages.tls_hellos(self._random, self._name(markers.TLS_NAME))
        self._note(flow, markers.TLS_NAME, hello)
        yield from flow.open()
        yield from flow.send(flow.client, [hello])
        handshake = self._records(flow, min(size // 3, 3000))
        yield from flow.send(flow.server, chain([reply + messages.TLS_CHANGE_CIPHER], handshake))
        request = self._records(flow, 200)
        yield from flow.send(flow.client, chain([messages.TLS_CHANGE_CIPHER], request))
        yield from flow.send(flow.server, self._records(flow, size - flow.depth))
        yield from flow.close()

    def bulk_tcp(self, size: int) -> Frames:
        return self._bulk(self._flow(TCP, _BULK_PORT), size)

    def bulk_udp(self, size: int) -> Frames:
        return self._bulk(self._flow(UDP, _BULK_PORT), size)

    def costly(self) -> Frames:
        """Always ends in a marker, which shows whether the flow was inspected after all."""
        flow = self._flow(UDP, _BULK_PORT, COSTLY_HOSTS)
        yield from flow.send(flow.client, [_COSTLY_PAYLOAD] * _COSTLY_PACKETS)
        marker = markers.RAW[UDP][1]
        self._note(flow, marker, marker.text)
        yield from flow.send(flow.client, [marker.text])

    def _bulk(self, flow: Flow, size: int) -> Frames:
        yield from flow.open()
        # Noise in a first packet would now and then be taken for a known protocol.
        yield from flow.send(flow.client, [b"transfer %d bytes\n" % size])
        yield from flow.send(flow.server, [b"ready to transfer\n"])
        sender = flow.client if self._random.random() < 0.3 else flow.server
        schedule = self._schedule(flow, size)
        yield from flow.send(sender, self._filler(flow, size - flow.depth, self._noise, schedule))
        yield from flow.close()

    def _flow(self, protocol: int, port: int, clients: range = GENERATED_HOSTS) -> Flow:
        random = self._random
        version = 6 if random.random() < self._workload.ipv6 else 4
        client = HOME.address(version, random.choice(clients)), random.randrange(49152, 65536)
        server = EXTERNAL.address(version, random.choice(GENERATED_HOSTS)), port
        return Flow(protocol, client, server, random.getrandbits(32))

    def _name(self, marker: Marker | None = None) -> bytes:
        if marker and self._random.random() < self._workload.marked:
            return marker.text + b".example.com"
        return self._random.choice(self._words) + b".example.com"

    def _note(self, flow: Flow, marker: Marker, payload: bytes) -> None:
        """Records the marker if it is in the payload that the flow sends next."""
        if (at := payload.find(marker.text)) >= 0:
            first, second = sorted(flow.endpoints)
            self.planted[marker.sid, first, second] = flow.depth + at + len(marker.text)

    def _schedule(self, flow: Flow, size: int) -> Schedule:
        # Large flows are rare, so deeper bands need better odds to be measured at all.
        return [
            (self._random.randrange(band.start, min(band.stop, size)), marker)
            for number, (band, marker) in enumerate(
                zip(markers.BANDS, markers.RAW[flow.protocol], strict=True)
            )
            if band.start < size and self._random.random() < self._workload.marked * 2**number
        ][::-1]

    def _filler(
        self, flow: Flow, size: int, pool: Sequence[bytes], schedule: Schedule
    ) -> Iterator[bytes]:
        """Payloads from the pool, with markers as they fall due.

        No marker spans two packets: past its reassembly depth Suricata would not find it.
        """
        draw = self._random.random
        for left in range(size, 0, -MSS):
            payload = pool[int(draw() * _POOL_SIZE)][:left]
            if schedule and schedule[-1][0] < flow.depth + len(payload):
                depth, marker = schedule[-1]
                room = len(payload) - len(marker.text)
                if room >= 0:
                    at = min(max(depth - flow.depth, 0), room)
                    payload = payload[:at] + marker.text + payload[at + len(marker.text) :]
                    self._note(flow, marker, payload)
                    schedule.pop()
            yield payload

    def _records(self, flow: Flow, size: int) -> Iterator[bytes]:
        for left in range(size, 0, -_TLS_RECORD):
            length = max(32, min(left, _TLS_RECORD))
            payloads = self._filler(flow, length, self._noise, [])
            header = messages.tls_record_header(messages.TLS_DATA, length - 5)
            yield header + next(payloads)[len(header) :]
            yield from payloads
