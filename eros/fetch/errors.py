"""Why a URL could not be fetched."""

from enum import Flag, auto

from eros.core.errors import ErosError
from eros.core.limits import MIB
from eros.core.reasons import FailReason
from eros.core.text import amount, printable


class FetchError(ErosError):
    """The message is a short reason, fit for a record. A `passing` failure is worth another try."""

    def __init__(self, reason: str, passing: bool = False) -> None:
        super().__init__(printable(reason))
        self.passing = passing


class ForbiddenAddress(FetchError):
    """The address guard refused; nothing was sent."""


class Flaw(Flag):
    """What is wrong with a site's TLS, that another handshake can avoid."""

    NONE = 0
    WEAK_DH_KEY = auto()
    NO_RFC_5746 = auto()


class FlawedTLS(FetchError):
    def __init__(self, reason: str, flaw: Flaw) -> None:
        super().__init__(reason)
        self.flaw = flaw


class ProxyLoginNeeded(FetchError):
    """A 407 is never the site's answer. Another run may have the right password."""

    def __init__(self, site: str) -> None:
        super().__init__(FailReason.PROXY_LOGIN(site.partition(":")[0]))


class TooLarge(FetchError):
    def __init__(self, limit: int) -> None:
        super().__init__(FailReason.TOO_LARGE(amount(limit) if limit % MIB else f"{limit // MIB} MiB"))


class BadReply(FetchError):
    """The connection ended early, or what came over it was not HTTP."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, passing=True)


class TimedOut(FetchError):
    def __init__(self, doing: str) -> None:
        super().__init__(f"timed out {doing}", passing=True)
