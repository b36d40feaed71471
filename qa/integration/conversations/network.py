"""Flows that matter for what is below the application."""

import struct
from ipaddress import ip_address

from fragments import split
from probes import request, response
from tunnels import mirrored, with_checksum
from wire import ACK, RST, filler

from spillway.traffic.frames import ETHERNET, word_sum

from .base import BODY, conversation, datagrams, say, session


@conversation()
def raw_tcp(at):
    """Long enough for the stream to be inspected in several chunks."""
    turns = filler(3000, b"ask-mark"), filler(3000, b"answer-mark"), filler(700, b"ask-mark")
    return session(at.tcp(9100, 599), *turns)


@conversation()
def raw_tcp_reset(at):
    talk = say(at.tcp(9100, 500), filler(3004, b"ask-mark"), filler(40), ack_every=0)
    return talk.segment(talk.server, RST | ACK).frames


@conversation()
def raw_tcp_left_open(at):
    return say(at.tcp(9100, 500), filler(40), filler(2004, b"answer-mark"), ack_every=0).frames


@conversation("http")
def reordered_and_repeated(at):
    frames = session(at.tcp(80, 130), request(), response(BODY), ack_every=0)
    return [*frames[:6], frames[7], frames[6], frames[7], *frames[8:]]


def _icmp(source, destination, kind, code, rest):
    checksum = -word_sum(bytes([kind, code]) + rest) % 0xFFFF
    header = struct.pack("!HHIBBH", 0x4500, 24 + len(rest), 0, 64, 1, 0)
    header += ip_address(source).packed + ip_address(destination).packed
    return ETHERNET[4] + with_checksum(header) + struct.pack("!BBH", kind, code, checksum) + rest


@conversation()
def icmp_echo(at):
    return [
        _icmp(*ends, kind, 0, struct.pack("!HH", 7, number) + filler(56, b"ping"))
        for number in range(3)
        for ends, kind in (((at.client, at.server), 8), ((at.server, at.client), 0))
    ]


@conversation()
def udp_unreachable(at):
    frames = datagrams(at.udp(9100), *[filler(100, b"datagram")] * 6)
    error = _icmp(at.server, at.client, 3, 3, bytes(4) + frames[2][14:42])
    return [*frames[:3], error, *frames[3:]]


def _fragmented(frames, step):
    """Numbers the datagrams by their place, so that the bytes are the same in every process."""
    result = []
    for number, frame in enumerate(frames, 1):
        for piece in split(frame)[::step]:
            header = piece[14:18] + number.to_bytes(2) + piece[20:34]
            result.append(piece[:14] + with_checksum(header) + piece[34:])
    return result


def _download(at):
    return session(at.tcp(80, 300), request(b"/inner"), response(BODY), ack_every=1)


def _large_datagrams(at):
    return datagrams(at.udp(9100), *[filler(size, b"datagram") for size in (40, 400, 400, 40)])


@conversation("http")
def tcp_fragments(at):
    return _fragmented(_download(at), 1)


@conversation("http")
def tcp_fragments_last_first(at):
    return _fragmented(_download(at), -1)


@conversation()
def udp_fragments(at):
    return _fragmented(_large_datagrams(at), 1)


@conversation()
def udp_fragments_last_first(at):
    return _fragmented(_large_datagrams(at), -1)


@conversation("http")
def in_vxlan(at):
    return mirrored(_download(at), "vxlan")


@conversation("http")
def in_ip(at):
    return mirrored(_download(at), "ip-in-ip")
