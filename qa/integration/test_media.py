"""Calls give way first, the SIP that sets them up does not, and neither hides anything."""

import struct

import pytest
from crowd import counter, delay, is_promoted, triaging
from evidence import events_of
from simulated import RATE, Timeline, bulk
from wire import CLIENT, Talk, filler

from spillway.traffic import messages

SECONDS = 4
PACKETS = 50 * SECONDS


def invite(port, call=1):
    sdp = b"v=0\r\no=- 1 1 IN IP4 %s\r\ns=-\r\nt=0 0\r\n" % CLIENT.encode()
    sdp += b"m=audio %d RTP/AVP 0\r\nc=IN IP4 %s\r\n" % (port, CLIENT.encode())
    head = b"INVITE sip:b@example.test SIP/2.0\r\nCall-ID: %d\r\nContent-Length: %d\r\n\r\n"
    return head % (call, len(sdp)) + sdp


def rtp(number, size):
    return struct.pack("!BBHII", 0x80, 0, number, 160 * number, 7) + filler(size)


def call(payload, service=9100, packets=PACKETS):
    talk = Talk(service, udp=True)
    for number in range(packets):
        talk.ask(payload(number))
    return talk


def beside_bulk(*talks):
    """Each takes a packet every 20 ms."""
    timeline = Timeline().send(bulk(1))
    load = bulk(SECONDS + 1)
    for turn, start in enumerate(range(0, len(load), RATE // 50)):
        frames = [frame for talk in talks for frame in talk.frames[turn : turn + 1]]
        timeline.send(frames + load[start + len(frames) : start + RATE // 50])
    return timeline


def tunnel(number):
    return messages.dns_exchange(number, b"%060d.example.test" % number, bytes(4))[0]


@pytest.mark.parametrize(
    ("payload", "service", "announced", "packets", "is_media"),
    [
        (lambda n: rtp(n, 1000), 9100, False, PACKETS, True),
        (lambda n: rtp(n, 1000), 9100, False, 10, False),
        (lambda n: rtp(n, 1000), 9100, True, 10, True),
        (lambda n: filler(100 + n % 40), 9100, False, PACKETS, True),
        (lambda n: filler(1000, b"%d" % n), 9100, True, PACKETS, False),
        (tunnel, 9100, True, PACKETS, False),
        (lambda n: filler(100, b"%d" % n), 53, True, PACKETS, False),
    ],
    ids=["rtp", "brief", "announced", "speech", "forged", "tunnel", "port 53"],
)
def test_what_counts_as_media(play, payload, service, announced, packets, is_media):
    talk = call(payload, service, packets)
    signalling = Talk(5060, udp=True).ask(invite(talk.port if announced else 2))
    assert counter(play(triaging(), beside_bulk(signalling, talk)), "flows_media") == is_media


def test_media_goes_before_deeper_tails_and_sip_is_never_a_tail(play):
    media, other = call(lambda n: rtp(n, 300)), call(lambda n: filler(312, b"%d" % n))
    trunk = call(lambda n: invite(2, n) + b"hidden%d" % n, 5060)
    result = play(triaging(**{"spool.memory": "4mb"}), beside_bulk(media, other, trunk))

    def lost(talk):
        [flow] = events_of(result, "flow", talk)
        return flow.get("spillway", {}).get("packets", 0)

    assert lost(media) > PACKETS / 2
    assert lost(other) == lost(trunk) == 0
    assert len(result.alerts) == PACKETS
    assert max(map(delay, result.alerts)) < 1


def test_media_is_still_scanned_and_can_be_left_alone(play):
    talk = call(lambda n: rtp(n, 300) + b"suspect-or-noise, true" * (n == PACKETS - 1))
    setup = triaging(**{"spool.memory": "4mb"})
    [alert] = play(setup, beside_bulk(talk)).alerts
    assert is_promoted(alert)
    without = setup.with_plugin(**{"triage.media": False})
    assert counter(play(without, beside_bulk(talk)), "flows_media") == 0
