"""The key of `spool.key-file`, derived as the plugin does it."""

import codecs
import hashlib
from pathlib import Path

from spillway.errors import SpillwayError

_SHORTEST, _LONGEST = 24, 4096
_NONCE, _TAG = 24, 16


class Key:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            text = file.read(_LONGEST + 1)
        secret = text.removeprefix(codecs.BOM_UTF8).strip()
        if len(secret) < _SHORTEST or len(text) > _LONGEST:
            raise SpillwayError(f"{path} is no key: it must hold {_SHORTEST} to {_LONGEST} bytes")
        self.path = path
        self._bytes = hashlib.blake2b(secret, digest_size=32).digest()

    def decrypt(self, body: bytes, header: bytes) -> bytes | None:
        """`body` ends in its nonce and tag. None if the tag does not fit."""
        from nacl import bindings, exceptions

        text, nonce, tag = body[: -_NONCE - _TAG], body[-_NONCE - _TAG : -_TAG], body[-_TAG:]
        try:
            return bindings.crypto_aead_xchacha20poly1305_ietf_decrypt(
                text + tag, header, nonce, self._bytes
            )
        except exceptions.CryptoError:
            return None


def load(path: Path | None) -> Key | None:
    return Key(path) if path else None
