"""Cookies, as RFC 6265 has them, in bounded memory. No I/O.

Unlike a browser's, a cookie stays with the port that set it, unless that is the default one.
"""

import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from math import inf
from typing import NamedTuple

from eros.core import urls
from eros.core.addresses import is_numeric, registered_domain
from eros.core.errors import UsageError
from eros.core.limits import KIB, MIB
from eros.core.responses import http_date

_COOKIE_BYTES = 4 * KIB
_COOKIES_PER_DOMAIN = 50
# Servers refuse a longer Cookie header.
HEADER_BYTES = 8000
JAR_BYTES = 8 * MIB
_OVERHEAD_BYTES = 400
_ANTI_FORGERY = re.compile("[cx]srf", re.IGNORECASE)
# Editors turn tabs into spaces, and take the last one from a line whose value is empty.
_SAVED = re.compile(
    r"(\S+)\s+(TRUE|FALSE)\s+(/\S*)\s+(TRUE|FALSE)(?:\t| +)(-?\d+(?:\.\d+)?)?(?:\t| +)"
    r"([^\x00-\x20;]*)(?:(?:\t| +)([^\x00-\x1f\x7f]*?))?\s*",
    re.IGNORECASE,
)


class _Key(NamedTuple):
    name: str
    path: str
    subdomains: bool


class _Cookie(NamedTuple):
    pair: str
    secure: bool
    expires: float
    size: int
    is_secret: bool
    is_http_only: bool


class GivenCookie(NamedTuple):
    """One that the user gave. Without a `domain`, it is for every start site."""

    name: str
    pair: str
    domain: str = ""
    subdomains: bool = False
    path: str = "/"
    secure: bool = False
    expires: float = inf

    def is_for(self, host: str) -> bool:
        return self.domain in ("", host) or (self.subdomains and host.endswith(f".{self.domain}"))


def from_header(value: str) -> list[GivenCookie]:
    pairs = filter(None, map(str.strip, value.split(";")))
    return [GivenCookie(pair.partition("=")[0].strip(), pair) for pair in pairs]


def from_file(text: str) -> tuple[GivenCookie, ...]:
    """Reads a cookies.txt. `http.cookiejar` needs a first line that many lack, and its errors show values."""
    cookies = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = line.lstrip().removeprefix("#HttpOnly_")
        if line and not line.startswith("#"):
            if not (found := _SAVED.fullmatch(line)):
                raise UsageError(f"line {number} lacks the seven fields of a cookies.txt (Netscape format)")
            domain, subdomains, path, secure, expires, name, value = found.groups("")
            cookies.append(
                GivenCookie(
                    name,
                    f"{name}={value}" if name else value,
                    domain.lower().removeprefix("."),
                    subdomains.upper() == "TRUE" or domain.startswith("."),
                    path,
                    secure.upper() == "TRUE",
                    float(expires) if float(expires or 0) > 0 else inf,
                )
            )
    if not cookies:
        raise UsageError("it holds no cookie")
    return tuple(cookies)


class Jar:
    """When it is full, the domain that was least recently visited loses its cookies.

    Cookies that were given, or stored as secret, are sent only `with_secrets`.
    """

    def __init__(self) -> None:
        self._domains: OrderedDict[tuple[str, int], dict[_Key, _Cookie]] = OrderedDict()
        self._given: dict[str, list[GivenCookie]] = {}
        self._size = 0

    def give(self, origin: str, cookies: Iterable[GivenCookie]) -> None:
        """They are for this origin alone, until it replaces or deletes them."""
        self._given.setdefault(origin, [*cookies])

    def follow_move(self, former: str, origin: str) -> None:
        self._given.setdefault(origin, self._given.get(former, []))

    def store(self, url: str, header: str, now: float, *, is_secret: bool = False) -> None:
        pair, *rest = header.split(";")
        name, equals, value = (part.strip() for part in pair.partition("="))
        attributes = {key.strip().lower(): text.strip() for key, _, text in (a.partition("=") for a in rest)}
        host, domain = urls.host(url), attributes.get("domain", "").lower().removeprefix(".")
        if not name or len(header) > _COOKIE_BYTES or (domain and not _may_set(host, domain)):
            return
        path = attributes.get("path", "")
        if not path.startswith("/"):
            path = urls.path(url).rpartition("/")[0] or "/"
        key = _Key(name if equals else "", path, bool(domain) and not _is_shared(domain))
        size = len(header) + len(path) + _OVERHEAD_BYTES
        cookie = _Cookie(
            name + equals + value,
            "secure" in attributes,
            _expiry(attributes, now),
            size,
            is_secret,
            "httponly" in attributes,
        )
        if given := self._given.get(urls.origin(url)):
            # A Cookie header does not say which path a cookie had.
            is_deleted = cookie.expires <= now
            given[:] = (
                each
                for each in given
                if each.name != name or not (_covers(path, each.path) or (is_deleted and not each.domain))
            )
        self._put((domain or host, _port(url)), key, cookie if cookie.expires > now else None)

    def header(self, url: str, now: float, *, with_secrets: bool = False) -> str:
        """The value of the Cookie header; empty if there is none to send."""
        if not (self._domains or with_secrets):
            return ""
        path, secure = urls.path(url), urls.is_secure(url)
        found = [
            (key, cookie)
            for key, cookie in self._live(url, now)
            if (secure or not cookie.secure)
            and (with_secrets or not cookie.is_secret)
            and _covers(key.path, path)
        ]
        names = {key.name for key, _ in found}
        given = self._given.get(urls.origin(url), []) if with_secrets else []
        pairs = [
            each.pair
            for each in sorted(given, key=lambda each: -len(each.path))
            if each.name not in names
            and each.expires > now
            and (secure or not each.secure)
            and _covers(each.path, path)
        ]
        room = HEADER_BYTES
        for _, cookie in sorted(found, key=lambda each: -len(each[0].path)):
            room -= len(cookie.pair) + 2
            if room > 0:
                pairs.append(cookie.pair)
        return "; ".join(pairs)

    def for_scripts(self, url: str, now: float, *, with_secrets: bool) -> dict[str, str]:
        """The pairs, by name. A script may pass on what it reads, so its only secret is a token to echo."""
        given = self._given.get(urls.origin(url), []) if with_secrets else []
        tokens = {
            each.name: each.pair for each in given if _ANTI_FORGERY.search(each.name) and each.expires > now
        }
        return tokens | {
            key.name: cookie.pair
            for key, cookie in self._live(url, now)
            if not cookie.is_http_only
            and _covers(key.path, urls.path(url))
            and (urls.is_secure(url) or not cookie.secure)
            and (not cookie.is_secret or (with_secrets and _ANTI_FORGERY.search(key.name)))
        }

    def forget_secrets(self) -> None:
        """Of those that sites have set."""
        for domain, cookies in list(self._domains.items()):
            for key in [key for key, cookie in cookies.items() if cookie.is_secret]:
                self._put(domain, key, None)

    def holds(self, origin: str, now: float) -> bool:
        return any(self._live(origin, now))

    def _live(self, url: str, now: float) -> Iterator[tuple[_Key, _Cookie]]:
        if not self._domains:
            return
        host, port = urls.host(url), _port(url)
        domain = host
        while domain:
            if cookies := self._domains.get((domain, port)):
                self._domains.move_to_end((domain, port))
                for key, cookie in cookies.items():
                    if cookie.expires > now and (key.subdomains or domain == host):
                        yield key, cookie
            domain = domain.partition(".")[2]

    def _put(self, domain: tuple[str, int], key: _Key, cookie: _Cookie | None) -> None:
        cookies = self._domains.pop(domain, {})
        if key in cookies:
            self._size -= cookies.pop(key).size
        if cookie:
            cookies[key] = cookie
            self._size += cookie.size
        if len(cookies) > _COOKIES_PER_DOMAIN:
            self._size -= cookies.pop(next(iter(cookies))).size
        if cookies:
            self._domains[domain] = cookies
        while self._size > JAR_BYTES:
            self._size -= sum(each.size for each in self._domains.popitem(last=False)[1].values())


def _covers(cookie_path: str, path: str) -> bool:
    return f"{path}/".startswith(cookie_path.removesuffix("/") + "/")


def _port(url: str) -> int:
    """One number for both default ports, so that a cookie follows a redirect from http to https."""
    port = urls.port(url)
    return 80 if port == 443 else port


def _expiry(attributes: dict[str, str], now: float) -> float:
    if re.fullmatch(r"-?[0-9]+", age := attributes.get("max-age", "")):
        return now + float(age)
    date = http_date(attributes.get("expires"))
    return date.timestamp() if date else inf


def _may_set(host: str, domain: str) -> bool:
    return domain == host or (host.endswith(f".{domain}") and not is_numeric(host) and not _is_shared(domain))


def _is_shared(domain: str) -> bool:
    """Whether strangers have names under this one, as under co.uk."""
    return is_numeric(domain) or registered_domain(domain) is None
