"""Remote terminals and screens."""

import struct

from .base import conversation, noise, session, sized
from .web import tls_turns


@conversation("ssh")
def ssh(at):
    def packet(payload):
        padding = 4 + -(len(payload) + 9) % 8
        return sized(4, padding.to_bytes() + payload + bytes(padding))

    names = b"curve25519-sha256", b"ssh-ed25519", *[b"aes128-ctr"] * 2, *[b"hmac-sha2-256"] * 2
    offers = b"".join(sized(4, name) for name in (*names, b"none", b"none", b"", b""))
    start, new_keys = packet(b"\x14" + noise(16) + offers + bytes(5)), packet(b"\x15")
    return session(
        at.tcp(22, 90),
        *(b"SSH-2.0-LabClient_1\r\n", b"SSH-2.0-LabServer_1\r\n", start, start),
        packet(b"\x1e" + sized(4, noise(32))),
        packet(b"\x1f" + b"".join(sized(4, noise(size)) for size in (51, 32, 83))) + new_keys,
        *(new_keys + noise(64), noise(64), noise(96), noise(48)),
    )


@conversation("telnet", "frame")
def telnet(at):
    options = b"\xff\xfd\x03\xff\xfb\x18", b"\xff\xfb\x03\xff\xfd\x18"
    login = b"", b"Welcome\r\nlogin: ", b"ann\r\n", b"Password: ", b"secret\r\n", b"Hello ann\r\n"
    return session(at.tcp(23, 12), *options, *login)


@conversation("rfb")
def rfb(at):
    version = b"RFB 003.008\n"
    screen = struct.pack("!HH4B3H3B3x", 800, 600, 32, 24, 0, 1, 255, 255, 255, 16, 8, 0)
    security = b"\1\2", b"\2", noise(16), noise(16)[::-1], bytes(4)
    start = b"\1", screen + sized(4, b"lab desktop"), struct.pack("!BB4H", 3, 0, 0, 0, 800, 600)
    return session(at.tcp(5900, 14), b"", version, version, *security, *start)


@conversation("rdp")
def rdp(at):
    def tpkt(kind, data):
        unit = sized(1, kind + bytes(5) + data)
        return struct.pack("!BxH", 3, 4 + len(unit)) + unit

    asked = tpkt(b"\xe0", b"Cookie: mstshash=ann\r\n" + struct.pack("<BxHI", 1, 8, 1))
    agreed = tpkt(b"\xd0", struct.pack("<BxHI", 2, 8, 1))
    return session(at.tcp(3389, 150), asked, agreed, *tls_turns())
