"""How far a crawl goes from each start URL.

A scope is a folder of one site. It opens when a start URL has been read, so that it can follow that URL's
redirects. A site's reach says which other sites its links may open.
"""

from enum import IntEnum
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple, get_args

from eros.core import urls
from eros.core.addresses import Trust, is_numeric, registered_domain
from eros.core.option_types import choice

ScopeName = Literal["prefix", "site", "domain", "web"]
ScopeOption = Annotated[
    ScopeName,
    choice(
        "How far links are followed: the start URL's folder, site or domain, or anywhere.",
        get_args(ScopeName),
    ),
]

OUT_OF_SCOPE = "out of scope"


class Reach(IntEnum):
    NONE = 0
    DOMAIN = 1
    WEB = 2

    def extends(self, source: str, target: str) -> bool:
        """Whether a link from the site `source` opens the whole of the site `target`."""
        return self is Reach.WEB or (self is Reach.DOMAIN and same_domain(source, target))


class Start(NamedTuple):
    """Without `scheme_typed`, its `http://` is our guess, and no consent to send a secret unencrypted.

    One that an agent has named has less `trust` than one that the user typed.
    """

    url: str
    scope: ScopeName = "prefix"
    scheme_typed: bool = True
    trust: Trust = Trust.TYPED

    @classmethod
    def of(cls, given: str, scope: ScopeName = "prefix") -> "Start":
        """From what `urls.as_typed` gave."""
        return cls("http:" + given, scope, False) if given.startswith("//") else cls(given, scope)

    @property
    def path(self) -> str:
        """The path that the scope is worked out from."""
        return urls.path(self.url) if self.scope == "prefix" else "/"

    @property
    def reach(self) -> Reach:
        return {"domain": Reach.DOMAIN, "web": Reach.WEB}.get(self.scope, Reach.NONE)


def prefix(start_path: str, arrived: str) -> str:
    """The scope of a start URL that led to the page `arrived`: the typed folder, if still above it."""
    site = urls.origin(arrived)
    typed = site + start_path
    if typed == arrived.partition("?")[0] + "/":  # The site spells its folders without the slash.
        return typed
    folders = typed.removesuffix("/") + "/", urls.folder(typed)
    return next((each for each in folders if urls.is_under(arrived, each)), urls.folder(arrived))


def folders_above(url: str) -> list[str]:
    """Every scope that would hold this URL, widest first."""
    front = url.partition("?")[0]
    root = front.index("/", 8)
    return [front[: at + 1] for at in range(root, len(front)) if front[at] == "/"]


def is_near(one: str, other: str) -> bool:
    """Whether two URLs are on one site, or on sites of one domain that name no port."""
    sites = urls.origin(one), urls.origin(other)
    if sites[0] == sites[1]:
        return True
    return all(urls.port(site) in (80, 443) for site in sites) and same_domain(one, other)


def same_domain(one: str, other: str) -> bool:
    return _domain(urls.host(one)) == _domain(urls.host(other))


@lru_cache(maxsize=4096)
def _domain(host: str) -> str:
    """What its owner registered. An address, or a name on a private network, stands for itself."""
    return host if is_numeric(host) or "." not in host else registered_domain(host) or host
