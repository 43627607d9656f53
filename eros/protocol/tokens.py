"""Proof that a sender receives at its address, which costs the server no memory."""

import hmac
from base64 import urlsafe_b64encode
from dataclasses import dataclass, field

# An address changes hands, and whoever held it must not be able to aim chunks at it for long.
LIFETIME = 3600


@dataclass(frozen=True)
class Tokens:
    """`secret` is 32 random bytes. A new one costs each robot a round trip."""

    secret: bytes = field(repr=False)

    def issue(self, host: str, now: float) -> str:
        return self._token(host, int(now) + LIFETIME)

    def proves(self, token: str | None, host: str, now: float) -> bool:
        if token is None or not token.isascii():
            return False
        try:
            expiry = int(token.partition(".")[0], 16)
        except ValueError:
            return False
        return now < expiry <= now + LIFETIME and hmac.compare_digest(token, self._token(host, expiry))

    def _token(self, host: str, expiry: int) -> str:
        signature = hmac.digest(self.secret, f"{expiry} {host}".encode(), "sha256")
        return f"{expiry:x}.{urlsafe_b64encode(signature[:12]).decode()}"
