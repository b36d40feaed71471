"""HTTP in its versions, what rides on it, TLS and QUIC."""

import gzip
import struct
from random import Random

from probes import request, response

from spillway.traffic import messages

from .base import BODY, conversation, datagrams, der, integer, noise, sequence, session, sized

OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n"
HTTP = conversation("http", "http fileinfo")


@HTTP
def http_download(at):
    exchange = request(b"/download.txt"), response(BODY), request(b"/second"), response()
    return session(at.tcp(80, 150), *exchange, ack_every=1)


@HTTP
def http_upload(at):
    upload = request(b"/upload", BODY * 16)
    later = request(b"/second"), response(BODY), request(b"/third"), response(b"last")
    return session(at.tcp(80, 900), upload, response(BODY * 3), *later)


@HTTP
def http_upload_in_one_flight(at):
    upload = request(b"/upload", BODY * 16)
    later = request(b"/second"), response(BODY)
    return session(at.tcp(80, 900), upload, response(BODY * 3), *later, ack_every=0)


@HTTP
def http_chunked(at):
    pieces = [BODY[start : start + 90] for start in range(0, len(BODY), 90)]
    body = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])
    return session(at.tcp(80, 110), request(), OK + b"Transfer-Encoding: chunked\r\n\r\n" + body)


@HTTP
def http_gzip(at):
    body = gzip.compress(BODY, mtime=0)
    framing = b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(body)
    return session(at.tcp(80, 90), request(b"/packed"), OK + framing + body)


@HTTP
def http_pipelined(at):
    return session(at.tcp(80, 300), request() * 3, response(BODY) * 3, ack_every=0)


@HTTP
def http_multipart(at):
    part = b'--cut\r\nContent-Disposition: form-data; name="f"; filename="%s"\r\n\r\n%s\r\n'
    body = part % (b"one.txt", BODY) + part % (b"two.txt", b"short") + b"--cut--\r\n"
    head = (
        b"POST /form HTTP/1.1\r\nHost: example.test\r\nContent-Length: %d\r\n"
        b"Content-Type: multipart/form-data; boundary=cut\r\n\r\n" % len(body)
    )
    return session(at.tcp(80, 130), head + body, response())


@HTTP
def http_passed(at):
    """A `pass` rule ends its alerts halfway."""
    exchange = request(b"/trusted"), response(b"harmless"), request(b"/hidden"), response(BODY)
    return session(at.tcp(80, 250), *exchange, ack_every=1)


def _frame(kind, flags, stream, data=b""):
    return len(data).to_bytes(3) + struct.pack("!BBI", kind, flags, stream) + data


def _message(stream, headers, body=b""):
    block = b"".join(b"\0" + sized(1, name) + sized(1, value) for name, value in headers.items())
    data = _frame(0, 1, stream, body) if body else b""
    return _frame(1, 4 if body else 5, stream, block) + data


def _http2(at, path, content_type, *bodies):
    kind = {b"content-type": content_type}
    asked = {b":method": b"POST", b":scheme": b"http", b":path": path}
    asked |= {b":authority": b"example.test", **kind}
    settings, agreed = _frame(4, 0, 0, struct.pack("!HI", 3, 100)), _frame(4, 1, 0)
    turns = [b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + settings, settings + agreed, agreed, b""]
    for stream, (question, answer) in zip((1, 3), bodies, strict=True):
        turns.append(_message(stream, asked, question))
        turns.append(_message(stream, {b":status": b"200", **kind}, answer))
    return session(at.tcp(80, 120), *turns)


@conversation("http2", "http fileinfo")
def http2(at):
    return _http2(at, b"/two", b"text/plain", (b"hello", BODY), (b"again", b"fine"))


@conversation("doh2", "dns")
def doh2(at):
    names = b"doh.example.test", b"other.example.test"
    exchanges = (messages.dns_exchange(0, name, bytes([198, 18, 0, 1])) for name in names)
    return _http2(at, b"/dns-query", b"application/dns-message", *exchanges)


@conversation("websocket", "http websocket")
def websocket(at):
    upgrade = b"Upgrade: websocket\r\nConnection: Upgrade\r\n"

    def masked(opcode, data):
        key = b"mask"
        hidden = bytes(byte ^ key[index % 4] for index, byte in enumerate(data))
        return bytes([0x80 | opcode, 0x80 | len(data)]) + key + hidden

    return session(
        at.tcp(80, 130),
        b"GET /chat HTTP/1.1\r\nHost: example.test\r\nSec-WebSocket-Version: 13\r\n"
        b"Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n" + upgrade + b"\r\n",
        b"HTTP/1.1 101 Switching Protocols\r\n"
        b"Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n" + upgrade + b"\r\n",
        masked(1, b"hello socket"),
        b"\x81\x7e" + sized(2, BODY),
        masked(8, b"\x03\xe8"),
        b"\x88\x02\x03\xe8",
    )


def _record(kind, data):
    return messages.tls_record_header(kind, len(data)) + data


def _handshake(kind, data):
    return _record(22, kind.to_bytes() + sized(3, data))


def _certificate():
    def rsa(variant):
        return sequence(der(6, bytes.fromhex("2a864886f70d0101") + bytes([variant])), der(5))

    name = sequence(der(0x31, sequence(der(6, b"\x55\x04\x03"), der(12, b"example.test"))))
    validity = sequence(der(23, b"200101000000Z"), der(23, b"400101000000Z"))
    key = sequence(integer(int.from_bytes(noise(64)) | 1), integer(65537))
    fields = der(0xA0, integer(2)), integer(7), rsa(11), name, validity, name
    signed = sequence(*fields, sequence(rsa(1), der(3, b"\0", key)))
    return sequence(signed, rsa(11), der(3, b"\0", noise(64)))


def tls_turns():
    """Version 1.2, which shows its certificate."""
    name = b"\0\0" + sized(2, sized(2, b"\0" + sized(2, b"example.test")))
    start = b"\x03\x03" + noise(32) + b"\0"
    finished = messages.TLS_CHANGE_CIPHER + _record(22, noise(40))
    return (
        _handshake(1, start + sized(2, b"\0\x9c") + b"\1\0" + sized(2, name)),
        _handshake(2, start + b"\0\x9c\0" + sized(2, bytes.fromhex("ff01 0001 00")))
        + _handshake(11, sized(3, sized(3, _certificate())))
        + _handshake(14, b""),
        _handshake(16, sized(2, noise(64))) + finished,
        finished,
        _record(23, noise(90)),
        _record(23, noise(200)),
    )


@conversation("tls")
def tls12(at):
    return session(at.tcp(443, 70), *tls_turns(), ack_every=3)


@conversation("tls")
def tls13(at):
    hello, reply = messages.tls_hellos(Random(1), b"example.test")
    data = messages.TLS_CHANGE_CIPHER + _record(23, noise(150))
    return session(at.tcp(443, 80), hello, reply + data, data, ack_every=0)


@conversation("quic")
def quic(at):
    """Google's version 46, whose handshake is in the clear."""

    def initial(lengths, number, kind, tags):
        index, values = b"", b""
        for tag, value in tags.items():
            values += value
            index += tag + struct.pack("<I", len(values))
        message = kind + struct.pack("<I", len(tags)) + index + values
        header = b"\xc3Q046" + lengths + noise(8) + number.to_bytes(4) + noise(12)
        return header + b"\xa0\x01" + sized(2, message)

    hello = {b"SNI\0": b"quic.example.test", b"VER\0": b"Q046", b"UAID": b"Lab/1"}
    data = b"\x43" + noise(60)
    return datagrams(
        at.udp(443),
        initial(b"\x50", 1, b"CHLO", hello),
        initial(b"\x05", 1, b"REJ\0", {b"STK\0": noise(20)}),
        initial(b"\x50", 2, b"CHLO", {**hello, b"STK\0": noise(20)}),
        *[data] * 3,
    )
