"""The catalog's copy of a page, as a reply. All of this runs on the database's thread."""

import re

from msgspec import Struct

from eros.core.responses import BODY_DIGESTS, LATIN_1, TEMPORARY_REDIRECTS, Headers, Response, http_date
from eros.runtime.connection import Connection
from eros.server.catalog import catalog, documents, passes
from eros.server.catalog.entries import SETS_COOKIE, CatalogEntry
from eros.server.exposure import is_noindex
from eros.server.gateway.messages import TAG, GatewayReply, GatewayRequest, tag_of, to_site
from eros.summary.kinds import MARKDOWN

# These tell of one exchange, or are written anew. The fetcher has dropped the hop-by-hop ones.
_NOT_REPEATED = frozenset(
    {"accept-ranges", "server", "set-cookie", "content-length", "etag", LATIN_1, *BODY_DIGESTS}
)
# The body is not the page: the application expects its web server to put a file in its place.
_SENDFILE = frozenset({"x-accel-redirect", "x-sendfile"})
_NOT_FOR_SHARING = frozenset({"private", "no-store", "no-cache"})
# A form's token is tied to the cookie that came with it, which was the walk's.
_FORM_OR_TOKEN = re.compile(rb"""(?i)\bmethod\s{0,9}=\s{0,9}["']?post\b|[cx]srf""")
_PASSWORD_FIELD = re.compile(rb"""(?i)\btype\s{0,9}=\s{0,9}["']?password\b""")


class Lookup(Struct, frozen=True):
    """`entry` is set if a walk has listed the URL. `upcoming`: the pass under way is about to read it."""

    entry: CatalogEntry | None
    upcoming: bool
    walked: bool  # Some pass has begun.


class Copy(Struct, frozen=True):
    """`unrendered` is set if the visitor would rather have had Markdown, which is not made yet."""

    reply: GatewayReply
    unrendered: CatalogEntry | None = None


def look_up(db: Connection, key: str, fresh_since: float) -> Lookup:
    """Also moves the URL to the head of the pass, if that is to read it and there is no fresh copy."""
    entry = _listed(db, key)
    upcoming = not (entry and entry.is_read_since(fresh_since)) and passes.prioritize(db, key)
    return Lookup(entry, upcoming, bool(entry or passes.latest(db)))


def has_text(db: Connection, key: str) -> bool:
    return bool((entry := _listed(db, key)) and entry.text_size)


def copy_for(db: Connection, key: str, request: GatewayRequest, any_variant: bool) -> Copy:
    """With `any_variant`, a copy of the right type will do, whatever else the page varies by."""
    query = "SELECT short_digest, markdown, response FROM documents WHERE id = $1 AND response IS NOT NULL"
    if not ((entry := _listed(db, key)) and (pieces := db.one(query, entry.id))):
        return Copy(to_site("no copy"))
    digest, markdown, response = documents.digest_in(pieces[0]), pieces[1], documents.response_in(pieces[2])
    kind = digest.content_type or ""
    if (
        is_noindex(digest)
        or not _may_share(response, request)
        or not _suits(response, kind, request, any_variant)
    ):
        return Copy(to_site("not for sharing"))
    if response.location:
        return Copy(GatewayReply("redirect", response.status, _repeated(response), b"", entry.confirmed_at))
    if response.status != 200:
        return Copy(to_site("no copy"))
    if digest.content and request.prefers_markdown(to=kind):
        if markdown is None:
            return Copy(_page(entry, response), unrendered=entry)
        if markdown and (text := documents.markdown_in(markdown)):
            return Copy(_markdown(entry, response, text.encode()))
    return Copy(_page(entry, response))


def _listed(db: Connection, key: str) -> CatalogEntry | None:
    return next(iter(list(catalog.entries(db, "key = $1 AND listed", key))), None)


def _may_share(response: Response, request: GatewayRequest) -> bool:
    if not request.is_a_robot and _forbids_reuse(response):
        return False  # A robot may have it, as a search engine would keep it.
    if response.is_rendered and not request.is_a_robot:
        return False  # A person needs the page's scripts, which it has lost.
    if not request.is_unattended and _has_login(response):
        return False
    if response.status in TEMPORARY_REDIRECTS and "cookie" in request.headers:
        return False  # The walk may have been sent to log in, which this visitor has done.
    return not any(name in _SENDFILE for name, _ in response.headers)


def _forbids_reuse(response: Response) -> bool:
    """Whether a shared cache would have to ask the site for every visitor (RFC 9111, 4.2.1 and 5.2.2)."""
    directives = _items_in(response, "cache-control")
    if _NOT_FOR_SHARING & directives.keys():
        return True
    if (lifetime := directives.get("s-maxage", directives.get("max-age"))) is not None:
        return not (lifetime.isdigit() and lifetime.strip("0"))
    if (expires := response.header("expires")) is None:
        return False
    until, sent = http_date(expires), http_date(response.header("date"))
    return until is None or (sent is not None and until <= sent)


def _has_login(response: Response) -> bool:
    is_for_session = SETS_COOKIE in response.headers and _FORM_OR_TOKEN.search(response.body)
    return bool(is_for_session or _PASSWORD_FIELD.search(response.body))


def _suits(response: Response, kind: str, request: GatewayRequest, any_variant: bool) -> bool:
    """Whether the site would have given this visitor what it gave the walk."""
    varies = set(_items_in(response, "vary"))
    differs = "*" in varies or any(name in request.headers for name in varies - {"accept", "accept-encoding"})
    if differs and not any_variant:
        return False
    return "accept" not in varies or request.is_content_with(kind)


def _items_in(response: Response, header: str) -> dict[str, str]:
    """The items of a list, each with its argument. Some sites separate them by semicolons."""
    items = re.split("[,;]", ",".join(response.header_values(header)))
    pairs = (item.partition("=") for item in items)
    return {name.strip().lower(): argument.strip(' "') for name, _, argument in pairs}


def _page(entry: CatalogEntry, response: Response) -> GatewayReply:
    """The origin's own validators hold at the gateway too. A weak tag may outlast a change of the bytes."""
    tag = response.header("etag") or ""
    tag = tag if TAG.fullmatch(tag) else f'"{(entry.raw_fingerprint or b"").hex()}"'
    return GatewayReply(
        "page", 200, (*_negotiated(response), ("etag", tag)), response.body, entry.confirmed_at
    )


def _markdown(entry: CatalogEntry, response: Response, body: bytes) -> GatewayReply:
    of_original = "content-type", "content-disposition", "content-location"
    headers = [header for header in _negotiated(response) if header[0] not in of_original]
    headers += ("content-type", f"{MARKDOWN}; charset=utf-8"), ("etag", tag_of(body))
    return GatewayReply("markdown", 200, tuple(headers), body, entry.confirmed_at)


def _negotiated(response: Response) -> Headers:
    """The headers that a page and its Markdown share."""
    varies = [*response.header_values("vary"), *["Accept"] * ("accept" not in _items_in(response, "vary"))]
    others = (header for header in _repeated(response) if header[0] != "vary")
    return (*others, ("vary", ", ".join(varies)))


def _repeated(response: Response) -> Headers:
    return tuple(header for header in response.headers if header[0] not in _NOT_REPEATED)
