"""Where a site's EROS server or its published feed is, as robots.txt, a page or a user says it."""

import re
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from eros.core import urls
from eros.core.addresses import Address
from eros.core.errors import UsageError
from eros.core.text import quoted
from eros.protocol.messages import KEY, SERVER_PORT

_OFFER = re.compile(r"udp://(\[[^\]]+\]|[^/\\:@?#\[]{1,253})(?::([0-9]{1,5}))?(?:/(.*))?", re.IGNORECASE)
_WEB = re.compile("https?://", re.IGNORECASE)

# How many of a site's offers are tried, and how long it is read by HTTP when all of those have failed.
OFFERS_TRIED = 4
TRY_AGAIN_AFTER = 600.0


class Offer(Struct, frozen=True):
    """`host` is a name, or an address without brackets."""

    host: str
    port: int = SERVER_PORT
    key: str | None = None

    def __str__(self) -> str:
        return f"udp://{Address(self.host, self.port)}" + (f"/{self.key}" if self.key else "")

    @classmethod
    def parse(cls, text: str) -> "Offer":
        """Reads `udp://HOST[:PORT][/KEY]`, and ignores further words. Raises UsageError."""
        parts = _OFFER.fullmatch(next(iter(text.split()), ""))
        url = parts and urls.resolve("http://host/", f"//{parts[1]}/")
        if not parts or not url:
            raise UsageError(f"{quoted(text)} is not of the form udp://HOST[:PORT][/KEY]")
        port, key = int(parts[2] or SERVER_PORT), parts[3] or None
        if not 0 < port < 65536:
            raise UsageError(f"{port} is not a port, in {quoted(text)}")
        if key and not re.fullmatch(KEY, key):
            raise UsageError(f"the key in {quoted(text)} is not 43 characters of base64url")
        return cls(urls.host(url), port, key)


class FilesOffer(Struct, frozen=True):
    """`url` is that of an index. The feed may speak only for the URLs under `folder`."""

    url: str
    folder: str

    def __str__(self) -> str:
        return self.url

    def speaks_for(self, url: str) -> bool:
        return urls.is_under(url, self.folder)

    @classmethod
    def linked(cls, url: str, page: str) -> "FilesOffer | None":
        """Whoever can write a page may not own the whole site, so its link counts only near both ends."""
        above = urls.resolve(url, "..") or url
        outer, inner = sorted((above, urls.folder(page)), key=len)
        return cls(urls.tidy(url), inner) if urls.is_under(inner, outer) else None


def parse_offer(text: str) -> Offer | FilesOffer:
    """As a user types it. Raises UsageError."""
    if not _WEB.match(text.strip()):
        return Offer.parse(text)
    url = urls.tidy(urls.typed(text))
    return FilesOffer(url, urls.origin(url) + "/")


def files_offers(values: Iterable[str], site: str) -> list[FilesOffer]:
    """The feeds among a robots.txt's Eros: lines, in order. An https site takes only an https feed."""
    named = (urls.resolve(site + "/", value.split()[0]) for value in values if _WEB.match(value))
    usable = [url for url in named if url and urls.is_secure(url) >= urls.is_secure(site)]
    return [FilesOffer(urls.tidy(url), site + "/") for url in usable[:OFFERS_TRIED]]


def usable_offers(values: Iterable[str], site: str) -> list[Offer]:
    """The servers among a robots.txt's Eros: lines, in order. An https site is never read unsealed."""
    offers = []
    for value in values:
        with suppress(UsageError):
            offers.append(Offer.parse(value))
    return [offer for offer in offers if offer.key or not urls.is_secure(site)]
