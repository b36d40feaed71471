"""A QUIC client's first datagram, encrypted as RFC 9001 and RFC 9369 say."""

import hmac

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

VERSIONS = {
    1: ("00000001", 0xC0, "38762cf7f55934b34d179ae6a4c80cadccbb7f0a", b"quic"),
    2: ("6b3343cf", 0xD0, "0dede3def700a6db819381be6e269dcbf9bd2ed9", b"quicv2"),
}
CONNECTION = bytes(range(8))


def _expand(secret, label, size):
    label = b"tls13 " + label
    info = size.to_bytes(2) + len(label).to_bytes() + label + b"\0\1"
    return hmac.digest(secret, info, "sha256")[:size]


def _number(value):
    return (0x4000 | value).to_bytes(2)


def initial(version, hello, split):
    """The hello goes in two pieces, the later one first, as a browser may send it."""
    number, first_byte, salt, prefix = VERSIONS[version]
    secret = _expand(hmac.digest(bytes.fromhex(salt), CONNECTION, "sha256"), b"client in", 32)
    key, iv, header_key = (
        _expand(secret, prefix + label, size)
        for label, size in ((b" key", 16), (b" iv", 12), (b" hp", 16))
    )
    pieces = (split, hello[split:]), (0, hello[:split])
    frames = b"\1".join(b"\6" + _number(at) + _number(len(data)) + data for at, data in pieces)
    frames = frames.ljust(1170, b"\0")
    rest = bytes.fromhex(number) + b"\x08" + CONNECTION + b"\0\0" + _number(len(frames) + 17)
    sealed = AESGCM(key).encrypt(iv, frames, first_byte.to_bytes() + rest + b"\0")
    mask = Cipher(algorithms.AES(header_key), modes.ECB()).encryptor().update(sealed[3:19])
    return (first_byte ^ mask[0] & 0x0F).to_bytes() + rest + mask[1:2] + sealed
