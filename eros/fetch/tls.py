"""TLS over any stream: a socket, or a tunnel through a proxy.

The standard library's is used, not Twisted's: it needs no pyOpenSSL (13 MB), and takes every host name that
a browser does.
"""

import ssl
from contextlib import suppress
from pathlib import Path

from eros.core.errors import UsageError
from eros.core.limits import KIB, MIB
from eros.core.text import decode_saved
from eros.fetch.errors import BadReply, FetchError, Flaw, FlawedTLS
from eros.fetch.stream import Stream

_RECORD_BYTES = 16 * KIB
# All the public authorities together take a quarter of a megabyte.
_CA_FILE_BYTES = 4 * MIB

# What browsers offer, from the best down. Python's own list lacks RSA key exchange and CBC with SHA-1.
_CIPHERS = "@SECLEVEL=2:ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:kRSA+AESGCM:kRSA+AES:!AESCCM:!aNULL:!aDSS"
# curl offers these too.
_DHE_CIPHERS = ":DHE+AESGCM:DHE+CHACHA20:DHE+AES"
_OP_LEGACY_SERVER_CONNECT = 0x4  # `ssl` names it from Python 3.12 on.
_UNKNOWN_AUTHORITY = (18, 19, 20)  # OpenSSL's codes: self-signed, a self-signed root, no known issuer
_FLAWS = {
    "DH_KEY_TOO_SMALL": Flaw.WEAK_DH_KEY,
    "BAD_DH_VALUE": Flaw.WEAK_DH_KEY,
    "UNSAFE_LEGACY_RENEGOTIATION_DISABLED": Flaw.NO_RFC_5746,
}


def client_context(ca_file: Path | str | None, flaws: Flaw = Flaw.NONE) -> ssl.SSLContext:
    """Trusts the system's authorities, and those in `ca_file`: PEM, or one certificate in DER."""
    context = ssl.create_default_context()
    # Python 3.13 turns this on, and then refuses private authorities that browsers take.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    # Browsers read a site with a weak key, since they do not offer it DHE.
    context.set_ciphers(_CIPHERS + _DHE_CIPHERS * (Flaw.WEAK_DH_KEY not in flaws))
    # OpenSSL would renegotiate with any site that it connects to, which only RFC 5746 makes safe.
    if Flaw.NO_RFC_5746 in flaws:
        context.options |= _OP_LEGACY_SERVER_CONNECT | ssl.OP_NO_RENEGOTIATION
    context.set_alpn_protocols(["http/1.1"])
    if ca_file is not None:
        try:
            context.load_verify_locations(cadata=_certificates(Path(ca_file)))
        except (ssl.SSLError, ValueError):
            raise UsageError(f"the CA file {ca_file} holds no certificate") from None
        except OSError as error:
            raise UsageError(f"cannot read the CA file {ca_file}: {error.strerror}") from None
    return context


def _certificates(file: Path) -> str | bytes:
    with file.open("rb") as opened:
        data = opened.read(_CA_FILE_BYTES + 1)
    if len(data) > _CA_FILE_BYTES:
        raise UsageError(f"the CA file {file} is larger than {_CA_FILE_BYTES // MIB} MiB")
    text = decode_saved(data)
    return "\n".join(text.splitlines()).encode("ascii", "ignore").decode() if "-----BEGIN" in text else data


class TLSStream:
    def __init__(self, below: Stream, context: ssl.SSLContext, name: str) -> None:
        self._below = below
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        try:
            self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=name.rstrip("."))
        except ValueError:
            raise FetchError("TLS failed: no certificate can have this host name") from None

    @property
    def is_quiet(self) -> bool:
        return self._below.is_quiet and not (self._incoming.pending or self._tls.pending())

    async def handshake(self) -> None:
        while True:
            try:
                return self._tls.do_handshake()
            except ssl.SSLWantReadError:
                pass
            except ssl.SSLCertVerificationError as error:
                hint = " (--ca-file adds an authority)" * (error.verify_code in _UNKNOWN_AUTHORITY)
                raise FetchError(
                    f"TLS certificate refused: {error.verify_message.rstrip('.')}{hint}"
                ) from None
            except ssl.SSLError as error:
                reason, flaw = f"TLS failed: {_reason(error)}", _FLAWS.get(error.reason)
                raise (FlawedTLS(reason, flaw) if flaw else FetchError(reason)) from None
            finally:
                self._flush()
            if not await self._fill():
                raise BadReply("the connection was closed during the TLS handshake")

    async def read(self) -> bytes:
        """A close without TLS's own notice counts as a close, as in browsers: many servers send none."""
        while True:
            try:
                return self._tls.read(_RECORD_BYTES)
            except ssl.SSLWantReadError:
                self._flush()
            except ssl.SSLError as error:
                raise BadReply(f"TLS failed: {_reason(error)}") from None
            if not await self._fill():
                return b""

    def write(self, data: bytes) -> None:
        with suppress(ssl.SSLError):  # The next read reports it.
            self._tls.write(data)
        self._flush()

    def set_timeout(self, seconds: float, doing: str) -> None:
        self._below.set_timeout(seconds, doing)

    def abort(self) -> None:
        self._below.abort()

    async def _fill(self) -> bool:
        return bool(self._incoming.write(await self._below.read()))

    def _flush(self) -> None:
        if self._outgoing.pending:
            self._below.write(self._outgoing.read())


def _reason(error: ssl.SSLError) -> str:
    return (error.reason or "protocol error").replace("_", " ").lower()
