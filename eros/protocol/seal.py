"""Encryption of a request to the server's key, and of its parcel under the key that the request carries.

Keys are 32 bytes in base64url without padding. `cryptography` takes 9 MB, so each function imports it.
"""

import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import TYPE_CHECKING

from msgspec import Struct

from eros.protocol.fields import Malformed
from eros.protocol.messages import VERSION

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.hpke import Suite

_NONCE_BYTES = 12


class ServerKey(Struct, frozen=True):
    """Both halves are stored, so that a server can name its key without loading `cryptography`."""

    secret: str
    public: str

    def __repr__(self) -> str:
        return f"ServerKey(public={self.public!r})"

    @classmethod
    def generate(cls) -> "ServerKey":
        from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

        key = X25519PrivateKey.generate()
        return cls(_text(key.private_bytes_raw()), _text(key.public_key().public_bytes_raw()))


def new_reply_key() -> str:
    return _text(secrets.token_bytes(32))


def seal_request(body: bytes, public: str, id: str) -> bytes:
    """Raises Malformed for one of the few keys that nothing can be sealed to."""
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PublicKey

    try:
        return _suite().encrypt(body, X25519PublicKey.from_public_bytes(_raw(public)), info=_info(id))
    except ValueError:
        raise Malformed("the key is not a usable X25519 key") from None


def open_request(body: bytes, key: ServerKey, id: str) -> bytes:
    """Raises Malformed."""
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

    try:
        return _suite().decrypt(body, X25519PrivateKey.from_private_bytes(_raw(key.secret)), info=_info(id))
    except InvalidTag:
        raise Malformed("a request's seal does not hold") from None


def seal_parcel(data: bytes, reply_key: str, id: str) -> bytes:
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

    nonce = secrets.token_bytes(_NONCE_BYTES)  # A request may be answered twice, under the same key.
    return nonce + ChaCha20Poly1305(_raw(reply_key)).encrypt(nonce, data, id.encode())


def open_parcel(data: bytes, reply_key: str, id: str) -> bytes:
    """Raises Malformed."""
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

    try:
        return ChaCha20Poly1305(_raw(reply_key)).decrypt(
            data[:_NONCE_BYTES], data[_NONCE_BYTES:], id.encode()
        )
    except (InvalidTag, ValueError):
        raise Malformed("a parcel's seal does not hold") from None


def _suite() -> "Suite":
    from cryptography.hazmat.primitives.hpke import AEAD, KDF, KEM, Suite

    return Suite(KEM.X25519, KDF.HKDF_SHA256, AEAD.CHACHA20_POLY1305)


def _info(id: str) -> bytes:
    return f"{VERSION} {id}".encode()


def _text(key: bytes) -> str:
    return urlsafe_b64encode(key).decode().rstrip("=")


def _raw(key: str) -> bytes:
    return urlsafe_b64decode(key + "=")
