"""Names, time, keys, directories, databases and signalling."""

import struct
from ipaddress import ip_address

from spillway.traffic.messages import dns_exchange

from .base import (
    BODY,
    conversation,
    datagrams,
    der,
    integer,
    noise,
    octets,
    sequence,
    session,
    sized,
)


def _lookups(*names):
    address = bytes([198, 18, 0, 1])
    return [part for pair in enumerate(names, 1) for part in dns_exchange(*pair, address)]


@conversation("dns")
def dns_udp(at):
    return datagrams(at.udp(53), *_lookups(b"one.example.test", b"two.example.test"))


@conversation("dns")
def dns_tcp(at):
    turns = _lookups(b"one.example.test", b"two.example.test")
    return session(at.tcp(53, 20), *(sized(2, turn) for turn in turns))


@conversation("mdns")
def mdns(at):
    return datagrams(at.udp(5353, port=5353), *_lookups(b"printer.local", b"scanner.local"))


@conversation("ntp")
def ntp(at):
    asked, told = (bytes([0x20 | mode, 2, 6, 0xEC]) + bytes(12) + noise(32) for mode in (3, 4))
    return datagrams(at.udp(123), asked, told, asked, told)


@conversation("dhcp")
def dhcp(at):
    def message(operation, kind):
        given = ip_address(at.client).packed if operation == 2 else bytes(4)
        fixed = struct.pack("!4BI8x4s8x16s192x", operation, 1, 6, 0, 77, given, b"\2\0\0\0\0\1")
        options = bytes([53, 1, kind, 51, 4, 0, 0, 14, 16, 12]) + sized(1, b"ann") + b"\xff"
        return fixed + b"\x63\x82\x53\x63" + options

    return datagrams(at.udp(67, port=68), *map(message, (1, 2, 1, 2), (1, 2, 3, 5)))


@conversation("ike")
def ike(at):
    def payload(following, data):
        return struct.pack("!BxH", following, 4 + len(data)) + data

    def message(responder, first, exchange, flags, body):
        fields = first, 0x20, exchange, flags, exchange - 34, 28 + len(body)
        return b"initiate" + responder + struct.pack("!4BII", *fields) + body

    choices = (3, 1, 20), (3, 2, 5), (0, 4, 19)  # AES-GCM, SHA-256, P-256
    transforms = b"".join(payload(more, struct.pack("!BxH", *pair)) for more, *pair in choices)
    offer = payload(34, payload(0, bytes([1, 1, 0, 3]) + transforms))
    offer += payload(40, b"\0\x13\0\0" + noise(64)) + payload(0, noise(32))
    secret = payload(35, noise(80))
    return datagrams(
        at.udp(500, port=500),
        message(bytes(8), 33, 34, 0x08, offer),
        message(b"responds", 33, 34, 0x20, offer),
        message(b"responds", 46, 35, 0x08, secret),
        message(b"responds", 46, 35, 0x20, secret),
    )


def _kerberos():
    def fields(**numbered):
        return sequence(*(der(0xA0 | int(key[1:]), value) for key, value in numbered.items()))

    def name(*parts):
        return fields(f0=integer(1), f1=sequence(*(der(27, part) for part in parts)))

    realm, user, service = der(27, b"EXAMPLE.TEST"), name(b"ann"), name(b"krbtgt", b"EXAMPLE.TEST")
    sealed, version = fields(f0=integer(18), f2=octets(noise(60))), integer(5)
    until, ciphers = der(24, b"20400101000000Z"), sequence(integer(18))
    body = fields(
        f0=der(3, bytes(5)), f1=user, f2=realm, f3=service, f5=until, f7=integer(9), f8=ciphers
    )
    ticket = der(0x61, fields(f0=version, f1=realm, f2=service, f3=sealed))
    asked = der(0x6A, fields(f1=version, f2=integer(10), f4=body))
    given = der(0x6B, fields(f0=version, f1=integer(11), f3=realm, f4=user, f5=ticket, f6=sealed))
    return asked, given, asked, given


@conversation("krb5")
def krb5_udp(at):
    return datagrams(at.udp(88), *_kerberos())


@conversation("krb5")
def krb5_tcp(at):
    return session(at.tcp(88, 100), *(sized(4, turn) for turn in _kerberos()))


@conversation("snmp")
def snmp(at):
    def message(kind, number, value):
        bindings = sequence(sequence(der(6, bytes([43, 6, 1, 2, 1, 1, number, 0])), value))
        pdu = der(kind, integer(number), integer(0), integer(0), bindings)
        return sequence(integer(1), octets(b"public"), pdu)

    pair = (0xA0, der(5)), (0xA2, octets(b"lab"))
    return datagrams(
        at.udp(161), *(message(kind, n, value) for n in (1, 5) for kind, value in pair)
    )


def _sip(at, transport):
    def message(first, number, method, body=""):
        headers = (
            f"{first}\nVia: SIP/2.0/{transport} {at.client};branch=z9hG4bK{number}\n"
            "From: <sip:ann@example.test>;tag=1\nTo: <sip:bob@example.test>\n"
            f"Call-ID: 1@example.test\nCSeq: {number} {method}\n"
        )
        headers += "Content-Type: application/sdp\n" if body else ""
        length = len(body) + body.count("\n")
        return f"{headers}Content-Length: {length}\n\n{body}".replace("\n", "\r\n").encode()

    host = f"IN IP4 {at.client}"
    offer = f"v=0\no=ann 1 1 {host}\ns=call\nc={host}\nt=0 0\nm=audio 4000 RTP/AVP 0\n"
    return [
        message(first, number, method, body)
        for number, method, body in ((1, "INVITE", offer), (2, "BYE", ""))
        for first in (f"{method} sip:bob@example.test SIP/2.0", "SIP/2.0 200 OK")
    ]


@conversation("sip")
def sip_udp(at):
    return datagrams(at.udp(5060), *_sip(at, "UDP"))


@conversation("sip")
def sip_tcp(at):
    return session(at.tcp(5060, 180), *_sip(at, "TCP"))


@conversation("ldap")
def ldap(at):
    def message(number, kind, *parts):
        return sequence(integer(number), der(kind, *parts))

    ann, success = octets(b"cn=ann,dc=test"), integer(0, 10) + octets(b"") * 2
    scope = integer(2, 10), integer(0, 10), integer(0), integer(0), der(1, b"\0")
    attributes = sequence(sequence(octets(b"mail"), der(0x31, octets(b"ann@example.test"))))
    return session(
        at.tcp(389, 30),
        message(1, 0x60, integer(3), ann, der(0x80, b"secret")),
        message(1, 0x61, success),
        message(2, 0x63, octets(b"dc=test"), *scope, der(0x87, b"mail"), sequence()),
        message(2, 0x64, ann, attributes) * 2 + message(2, 0x65, success),
        message(3, 0x42),
    )


@conversation("pgsql")
def pgsql(at):
    def message(kind, data=b""):
        return kind + (4 + len(data)).to_bytes(4) + data

    ready = message(b"Z", b"I")
    columns = message(b"T", b"\0\1name\0" + struct.pack("!IHIhiH", 0, 0, 25, -1, -1, 0))
    rows = message(b"D", b"\0\1" + sized(4, b"a row of the table")) * 3
    return session(
        at.tcp(5432, 40),
        message(b"", b"\0\3\0\0user\0ann\0database\0lab\0\0"),
        message(b"R", (3).to_bytes(4)),
        message(b"p", b"secret\0"),
        message(b"R", bytes(4)) + message(b"K", noise(8)) + ready,
        message(b"Q", b"SELECT name FROM people WHERE name IS NOT NULL;\0"),
        columns + rows + message(b"C", b"SELECT 3\0") + ready,
        message(b"X"),
    )


@conversation("mqtt")
def mqtt(at):
    def message(kind, data=b""):
        high, low = divmod(len(data), 128)
        return bytes([kind, low | 128, high] if high else [kind, low]) + data

    topic = sized(2, b"lab/news")
    return session(
        at.tcp(1883, 120),
        message(0x10, sized(2, b"MQTT") + b"\4\2\0\x3c" + sized(2, b"ann")),
        message(0x20, b"\0\0"),
        message(0x82, b"\0\1" + topic + b"\0"),
        message(0x90, b"\0\1\0"),
        message(0x32, topic + b"\0\2" + BODY),
        message(0x40, b"\0\2"),
        message(0xE0),
    )
