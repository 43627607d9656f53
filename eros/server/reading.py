"""What a source is asked for, and what it gives: a response, parsed and made ready for the catalog."""

from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

from msgspec import Struct, structs

from eros import summary
from eros.core import urls
from eros.core.digest import ANY_ROBOT, Digest
from eros.core.errors import ErosError
from eros.core.limits import DOCUMENT_BYTES, SITEMAP_BYTES, URL_LENGTH
from eros.core.options import Selectors
from eros.core.responses import Response
from eros.policy.judge import outage
from eros.policy.traits import Traits, traits
from eros.server.shelf import Document, shelve

# A lead is a URL to read, with this before it if it is a sitemap. It sorts first, and matches no prefix.
SITEMAP = "#sitemap "

# nginx sends a request with this header to the site, never to the gateway.
WALK_HEADER = ("eros-walk", "1")
# All that the catalog keeps of the cookies that came with a page.
SETS_COOKIE = ("set-cookie", "")

# A worker starts no document later than this into a job, so that it soon notices a gate that has closed.
SLICE_SECONDS = 0.4


class SourceDown(ErosError):
    """Nothing that the source says now can be believed."""


class Target(Struct, frozen=True):
    """A URL to read, with what the catalog holds of it."""

    key: str
    url: str
    status: int | None = None
    stamp: str | None = None
    read_at: float | None = None
    listed: bool = False
    fingerprint: bytes | None = None
    barren: bool = False

    @property
    def is_sitemap(self) -> bool:
        return self.key.startswith(SITEMAP)

    @property
    def limit(self) -> int:
        return SITEMAP_BYTES if self.is_sitemap else DOCUMENT_BYTES


class Sizes(NamedTuple):
    size: int = 0
    links_size: int = 0
    text_size: int = 0
    inventory_size: int = 0


class Page(Struct, frozen=True):
    """An answer that we vouch for, whatever its status."""

    status: int
    stamp: str | None
    fingerprint: bytes
    raw_fingerprint: bytes
    document: Document
    sizes: Sizes = Sizes()
    modified: float | None = None
    traits: Traits | None = None
    text_hash: str | None = None  # Only of a page that belongs in a sitemap.


class Withheld(Struct, frozen=True):
    """Robots are told to use HTTP. The reason is for the operator alone."""

    reason: str
    leads: tuple[str, ...] = ()
    missing: bool = False  # There is nothing to withhold, though the web server might not say 404.


class Kept(Struct, frozen=True):
    """What the catalog holds stands: the document is unchanged, reading it has failed, or it was `spared`.

    After a 304, `stamp` and the shelved `response` have its headers.
    """

    failure: str | None = None
    spared: bool = False
    stamp: str | None = None
    response: bytes | None = None


Outcome = Page | Withheld | Kept


def on_site(site: str, links: Iterable[str | None]) -> list[str]:
    """The links that stay on the site, as a robot would tidy them."""
    within = site + "/"
    tidied = (urls.tidy(link) for link in links if link and (link.startswith(within) or "@" in link))
    return [link for link in tidied if link.startswith(within) and len(link) <= URL_LENGTH]


def parse(
    target: Target, response: Response, selectors: Selectors, stamp: str | None, dynamic: bool = False
) -> Outcome:
    """A `dynamic` site may have traps and soft 404s, and may answer 200 while it is down."""
    if target.is_sitemap:
        return _parse_sitemap(response, stamp)
    digest = summary.digest(response, selectors)
    if digest.obstacle:
        return Kept("a challenge page stands in for it")
    if digest.unreadable:
        return Withheld(digest.skipped or "an extra is missing")
    is_replaced = target.status == 200 and response.status < 300 and digest.fingerprint != target.fingerprint
    if dynamic and is_replaced and (reason := outage(response, digest)):
        return Kept(reason)
    if response.status >= 300:
        response = structs.replace(response, body=b"")
    whole = response.status < 400 and bool(response.body or response.location or summary.wanted(response))
    content = digest.content
    return Page(
        response.status,
        stamp,
        digest.fingerprint,
        sha256(response.body).digest()[:16],
        shelve(_leads(digest), digest, response if whole else None),
        Sizes(
            len(response.body),
            sum(map(len, digest.links or ())),
            len(content.text.encode()) if content else 0,
            len(digest.packed_inventory),
        ),
        digest.modified.timestamp() if digest.modified else None,
        traits(digest.url, content.title, content.text, digest.links or (), digest.inventory.assets)
        if dynamic and content
        else None,
        content.hash if content and _is_for_sitemap(digest) else None,
    )


def is_noindex(digest: Digest) -> bool:
    """Whether the page asks any robot at all not to keep it."""
    return any(directive == "noindex" for _, directive in digest.robots)


def _is_for_sitemap(digest: Digest) -> bool:
    is_canonical = urls.key(digest.canonical or digest.url) == urls.key(digest.url)
    return digest.status == 200 and is_canonical and not (digest.location or is_noindex(digest))


def _leads(digest: Digest) -> list[str]:
    barred = frozenset(digest.nofollow)
    links = () if "nofollow" in digest.directives(ANY_ROBOT) else digest.links or ()
    followed = [link for link in links if link not in barred]
    return on_site(urls.origin(digest.url), [digest.location, digest.refresh, digest.canonical, *followed])


def _parse_sitemap(response: Response, stamp: str | None) -> Outcome:
    try:
        pages, sitemaps, is_page = summary.listed(response) if response.status == 200 else summary.Listing()
    except ErosError as error:
        return Kept(str(error))
    site = urls.origin(response.url)
    leads = [*on_site(site, pages), *(SITEMAP + url for url in on_site(site, [response.location, *sitemaps]))]
    status = 404 if is_page else response.status
    fingerprint = sha256("\n".join([str(status), *leads]).encode()).digest()[:16]
    return Page(status, stamp, fingerprint, fingerprint, shelve(leads))
