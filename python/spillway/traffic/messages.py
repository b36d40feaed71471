"""Application messages, as plain as a parser will accept."""

import struct
from random import Random

TLS_HANDSHAKE, TLS_DATA = 22, 23
TLS_CHANGE_CIPHER = bytes.fromhex("14 0303 0001 01")

_USER_AGENT = b"Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"


def _vector(width: int, data: bytes) -> bytes:
    return len(data).to_bytes(width) + data


def http_request(host: bytes, path: bytes, body_size: int) -> bytes:
    lines = [
        b"%s %s HTTP/1.1" % (b"POST" if body_size else b"GET", path),
        b"Host: " + host,
        b"User-Agent: " + _USER_AGENT,
        b"Accept: */*",
        b"Accept-Language: en-US,en;q=0.5",
        b"Referer: http://%s/" % host,
        b"Connection: keep-alive",
    ]
    if body_size:
        lines += [b"Content-Type: application/octet-stream", b"Content-Length: %d" % body_size]
    return b"\r\n".join(lines) + b"\r\n\r\n"


def http_response(content_type: bytes, body_size: int) -> bytes:
    return (
        b"HTTP/1.1 200 OK\r\nServer: nginx\r\nContent-Type: %s\r\nContent-Length: %d\r\n"
        b"Connection: keep-alive\r\n\r\n" % (content_type, body_size)
    )


def dns_exchange(identifier: int, name: bytes, address: bytes) -> tuple[bytes, bytes]:
    """A query for the name, and the answer that gives the address."""
    kind = struct.pack("!HH", 1 if len(address) == 4 else 28, 1)
    question = b"".join(_vector(1, label) for label in name.split(b".")) + b"\0" + kind
    answer = b"\xc0\x0c" + kind + (300).to_bytes(4) + _vector(2, address)
    return (
        struct.pack("!6H", identifier, 0x0100, 1, 0, 0, 0) + question,
        struct.pack("!6H", identifier, 0x8180, 1, 1, 0, 0) + question + answer,
    )


def tls_record_header(content_type: int, length: int) -> bytes:
    return struct.pack("!BHH", content_type, 0x0303, length)


def tls_hellos(random: Random, name: bytes) -> tuple[bytes, bytes]:
    """The client's and the server's hello: all that TLS 1.3 sends in the clear."""
    session = _vector(1, random.randbytes(32))

    def key_share() -> bytes:
        return b"\x00\x1d" + _vector(2, random.randbytes(32))

    def hello(kind: int, ciphers: bytes, extensions: dict[int, bytes]) -> bytes:
        tail = b"".join(key.to_bytes(2) + _vector(2, data) for key, data in extensions.items())
        body = b"\x03\x03" + random.randbytes(32) + session + ciphers + _vector(2, tail)
        message = kind.to_bytes() + _vector(3, body)
        return tls_record_header(TLS_HANDSHAKE, len(message)) + message

    offers = {
        0: _vector(2, b"\0" + _vector(2, name)),  # server_name
        10: _vector(2, bytes.fromhex("001d 0017")),  # supported_groups
        13: _vector(2, bytes.fromhex("0403 0804 0401")),  # signature_algorithms
        43: _vector(1, b"\x03\x04"),  # supported_versions
        51: _vector(2, key_share()),
    }
    return (
        hello(1, _vector(2, bytes.fromhex("1301 1302 1303")) + _vector(1, b"\0"), offers),
        hello(2, b"\x13\x01\0", {43: b"\x03\x04", 51: key_share()}),
    )
