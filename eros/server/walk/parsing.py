"""A response, parsed in the worker and made ready for the catalog."""

from collections.abc import Iterable
from hashlib import sha256
from itertools import filterfalse
from operator import ne

from msgspec import structs

from eros import summary
from eros.core import urls
from eros.core.digest import ANY_ROBOT, Digest
from eros.core.errors import ErosError
from eros.core.limits import URL_LENGTH
from eros.core.options import Selectors
from eros.core.responses import Response
from eros.core.steps import Steps
from eros.policy.judge import Failed, judge
from eros.policy.traits import traits
from eros.server.catalog.documents import document_of, packed
from eros.server.catalog.entries import SITEMAP, CatalogEntry, Kept, Published, ReadResult, Withheld
from eros.server.exposure import is_noindex

# nginx sends a request with this header to the site, never to the gateway.
WALK_HEADER = ("eros-walk", "1")
_CHALLENGE = "a challenge page stands in for it"


class SourceDown(ErosError):
    """Nothing that the source says now can be believed."""


def on_site(site: str, links: Iterable[str | None]) -> list[str]:
    """The links that stay on the site, as a robot would tidy them."""
    within = site + "/"
    tidied = urls.all_tidy([link for link in links if link and (link.startswith(within) or "@" in link)])
    return [link for link in tidied if link.startswith(within) and len(link) <= URL_LENGTH]


def parse(
    target: CatalogEntry,
    response: Response,
    selectors: Selectors,
    stamp: str | None,
    ignore_nofollow: bool,
    dynamic: bool = False,
) -> Steps[ReadResult]:
    """A `dynamic` site may have traps and soft 404s, and may answer 200 while it is down."""
    if target.is_sitemap:
        bare = Digest(response.url, response.status)
        failed = judge(response, bare, replaces=False, as_publisher=True)
        return failed or _parse_sitemap(target, response, stamp)
    kept = response if response.status < 300 else structs.replace(response, body=b"")
    raw_fingerprint = kept.fingerprint
    if kept.body and raw_fingerprint == target.raw_fingerprint:
        return Kept(stamp=stamp, response=packed(response))
    digest, response = (yield from summary.digesting(response, selectors)), kept
    yield
    if digest.unreadable:
        return Withheld(digest.skipped or "an extra is missing")
    fingerprints = digest.fingerprint, raw_fingerprint
    is_new = all(map(ne, fingerprints, target.fingerprints))
    replaces = dynamic and is_new and target.status == 200 and response.status < 300
    if failed := judge(response, digest, replaces=replaces, as_publisher=True):
        return structs.replace(failed, reason=_CHALLENGE) if digest.obstacle else failed
    whole = response.status < 400 and bool(response.body or response.location or summary.wanted(response))
    content, links, found = digest.content, digest.links or (), None
    if dynamic and content:
        found = traits(digest.url, content.title, content.text, links, digest.inventory.assets)
    entry = structs.replace(
        target,
        stamp=stamp,
        gist=found.gist if found else None,
        fingerprint=fingerprints[0],
        raw_fingerprint=fingerprints[1],
        text_hash=content.hash if content and _is_for_sitemap(digest) else None,
        size=len(response.body),
        links_size=sum(map(len, links)),
        text_size=len(content.text.encode()) if content else 0,
        inventory_size=len(digest.packed_inventory),
    )
    onward = _links(digest, ignore_nofollow)
    yield
    document = document_of(onward, digest, response if whole else None)
    if links and not content:  # It may be a news feed.
        document = document._replace(dates=_dates(response, ""))
    is_unselected = content is not None and "select" in digest.unmatched
    return Published(
        response.status, entry, document, onward, digest.modified, found, digest.shell, is_unselected
    )


def _is_for_sitemap(digest: Digest) -> bool:
    is_canonical = urls.key(digest.canonical or digest.url) == urls.key(digest.url)
    return digest.status == 200 and is_canonical and not (digest.location or is_noindex(digest))


def _links(digest: Digest, ignore_nofollow: bool) -> list[str]:
    barred = frozenset(digest.nofollow)
    is_barred = not ignore_nofollow and "nofollow" in digest.directives(ANY_ROBOT)
    links = () if is_barred else digest.links or ()
    followed = filterfalse(barred.__contains__, links)
    return on_site(urls.origin(digest.url), [digest.location, digest.refresh, digest.canonical, *followed])


def _parse_sitemap(target: CatalogEntry, response: Response, stamp: str | None) -> ReadResult:
    try:
        pages, sitemaps, is_page = summary.listed(response) if response.status == 200 else summary.Listing()
    except ErosError as error:
        return Failed(str(error))
    site = urls.origin(response.url)
    links = [*on_site(site, pages), *(SITEMAP + url for url in on_site(site, [response.location, *sitemaps]))]
    status = 404 if is_page else response.status
    fingerprint = sha256("\n".join([str(status), *links]).encode()).digest()[:16]
    dates = _dates(response, SITEMAP * bool(sitemaps))
    with_dates = sha256(fingerprint + (dates or b"")).digest()[:16]
    entry = structs.replace(target, stamp=stamp, fingerprint=fingerprint, raw_fingerprint=with_dates)
    return Published(status, entry, document_of(links)._replace(dates=dates), links)


def _dates(response: Response, prefix: str) -> bytes | None:
    """What a sitemap or a news feed says of when its links changed, packed for the catalog."""
    site = urls.origin(response.url)
    dates = {prefix + link: date for url, date in summary.dates(response) for link in on_site(site, [url])}
    return packed(dates) if dates else None
