"""What the conversations are built from."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from wire import ACK, PSH, Talk

# Its first 200 bytes have no entropy, so that half of it looks different from the whole.
BODY = b"<begin>" + b"a" * 200 + Random(1).randbytes(150).hex().encode() + b"<end>"


@dataclass(frozen=True)
class Place:
    """The two hosts of one conversation."""

    client: str
    server: str

    def tcp(self, service, mss=100, port=50_001):
        return Talk(service, client=self.client, server=self.server, port=port, mss=mss)

    def udp(self, service, port=50_001):
        return Talk(service, udp=True, client=self.client, server=self.server, port=port)


@dataclass(frozen=True)
class Conversation:
    frames: Callable[[Place], list[bytes]]
    protocols: frozenset[str]  # the app_proto values that it shows
    events: frozenset[str]  # the event types that it raises, at least


CONVERSATIONS: dict[str, Conversation] = {}


def conversation(protocols="", events=None):
    """Registers a function. Both are lists of words; by default they are the same."""

    def register(function):
        expected = protocols.split(), (protocols if events is None else events).split()
        CONVERSATIONS[function.__name__] = Conversation(function, *map(frozenset, expected))
        return function

    return register


def say(talk, *messages, ack_every=2):
    """The client and the server take turns, and an empty message skips one.

    A bare ACK follows every so many segments of a message; with 0, only replies acknowledge.
    """
    peers = talk.client, talk.server
    for turn, message in enumerate(messages):
        for number, start in enumerate(range(0, len(message), talk.mss), 1):
            talk.segment(peers[turn % 2], ACK | PSH, message[start : start + talk.mss])
            if ack_every and number % ack_every == 0:
                talk.segment(peers[1 - turn % 2], ACK)
    return talk


def session(talk, *messages, **how):
    return say(talk, *messages, **how).close().frames


def datagrams(talk, *messages):
    for turn, message in enumerate(messages):
        (talk.answer if turn % 2 else talk.ask)(message)
    return talk.frames


def lines(*texts):
    return [text + b"\r\n" if text else text for text in texts]


def sized(width, data, order="big"):
    return len(data).to_bytes(width, order) + data


def der(tag, *parts):
    data = b"".join(parts)
    width = (len(data).bit_length() + 7) // 8
    length = (0x80 | width).to_bytes() if len(data) > 127 else b""
    return tag.to_bytes() + length + sized(max(width, 1), data)


def sequence(*parts):
    return der(0x30, *parts)


def integer(value, tag=2):
    return der(tag, value.to_bytes(value.bit_length() // 8 + 1))


def octets(data):
    return der(4, data)


def noise(size):
    """Stands for keys and ciphertext."""
    return Random(size).randbytes(size)
