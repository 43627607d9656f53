"""Lists of pages: sitemaps in every form that is served, and RSS and Atom feeds.

These are scanned, not parsed. Many are ill-formed, an XML parser that recovers damages their URLs, and a
tree of a 50 MB sitemap would take ten times that in memory.
"""

import html
import re
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from msgspec import DecodeError, Struct, json
from msgspec.structs import replace
from w3lib.encoding import html_to_unicode

from eros.core.digest import Digest
from eros.core.errors import ErosError
from eros.core.limits import MIB, SITEMAP_BYTES
from eros.core.records import NEWS_FEED, SITEMAP_INDEX, URL_SET
from eros.core.responses import Response
from eros.summary import kinds
from eros.summary.links import Base

# The protocol allows 50,000, but 50 MB of bare entries is many more.
MOST_ENTRIES = 1_000_000

_COMMENT_OR_CDATA = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_ROOT = re.compile(r"<([\w.-]+:)?(urlset|sitemapindex|rss|feed|RDF)[\s>]", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[\da-fA-F]{1,6});")
_ATTRIBUTE = re.compile(r"""\s([\w:]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_FEED_TAG = re.compile(r"<(/?)(?:atom:)?(item|entry|link|guid|feed|source)(\s[^<>]*)?>([^<]*)", re.IGNORECASE)
_ENTRY_START = re.compile(r"<(?:atom:)?(?:item|entry)[\s>]", re.IGNORECASE)
_ENTRY_END = re.compile(r"</(?:[\w.-]+:)?(?:url|sitemap|item|entry)\s*>", re.IGNORECASE)
_DATE = re.compile(r"<(?:[\w.-]+:)?(?:lastmod|updated|pubDate|published|date)>([^<]{1,100})<", re.IGNORECASE)
_TRANSLATION = re.compile(
    r"""<(?:[\w.-]+:)?link(?=\s)(?=[^<>]*\shreflang\s*=)[^<>]*?\shref\s*=\s*(?:"([^"<]*)"|'([^'<]*)')""",
    re.IGNORECASE,
)
_URL_LINE = re.compile(r"(?:^|(?<=\r))[ \t]*(https?://[^\r\n\t]+)", re.IGNORECASE | re.MULTILINE)


class SitemapLinks(NamedTuple):
    kind: str  # as a record's `skipped` says it
    pages: tuple[str, ...] = ()
    sitemaps: tuple[str, ...] = ()


class _JsonItem(Struct):
    url: str | None = None


class _JsonFeed(Struct):
    items: tuple[_JsonItem, ...] = ()


def read_sitemap(response: Response) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The pages and the further sitemaps named in XML, in a feed, or a URL to a line."""
    found = _read(response) if response.status == 200 else SitemapLinks(URL_SET)
    return found.pages, found.sitemaps


def digest_xml(response: Response, known: Digest) -> Digest:
    """Of all XML, only sitemaps and feeds are read."""
    if (found := _scan(_text(response), Base(response.url))) is None:
        return replace(known, skipped=f"not a document: {known.content_type}")
    return replace(known, skipped=found.kind, links=found.pages + found.sitemaps)


def digest_listing(response: Response) -> Digest:
    """Of a response that `kinds.is_listing`. Raises ErosError if it is past a limit."""
    found = _read(response)
    known = Digest(response.url, response.status, kinds.kind_of(response), len(response.body))
    return replace(known, skipped=found.kind, links=found.pages + found.sitemaps)


def read_dates(response: Response) -> list[tuple[str, str]]:
    """The URL and the dates of each entry that has both. Dates are only compared, so they are not parsed."""
    text, base = _without_comments(_text(response)), Base(response.url)
    if response.status != 200 or not (root := _ROOT.search(text, 0, 4096)):
        return []
    found, start = [], 0
    for end in islice(_ENTRY_END.finditer(text), MOST_ENTRIES):
        entry, start = text[start : end.end()], end.end()
        # What comes before a feed's first entry has the date of the feed itself.
        entry = entry[opening.start() :] if (opening := _ENTRY_START.search(entry)) else entry
        written, dates = next(_written(entry, root, base), None), _DATE.findall(entry)
        if written and dates and (url := base.resolve(written)):
            found.append((url, " ".join(dates)))
    return found


def _read(response: Response) -> SitemapLinks:
    text, base = _text(response), Base(response.url)
    if kinds.JSON_FEED.match(text):
        return SitemapLinks(NEWS_FEED, _resolved(base, _json_entries(text)))
    if found := _scan(text, base):
        return found
    if text.lstrip().startswith("<"):  # a page served in place of a missing sitemap
        return SitemapLinks(URL_SET)
    return SitemapLinks(URL_SET, _resolved(base, (line[1] for line in _URL_LINE.finditer(text))))


def _text(response: Response) -> str:
    body = response.body
    for _ in range(kinds.GZIP_LAYERS):
        if body.startswith(b"\x1f\x8b") and len(body) <= SITEMAP_BYTES:
            body = _gunzip(body)
    if len(body) > SITEMAP_BYTES:
        raise ErosError(f"it is larger than the {SITEMAP_BYTES // MIB} MiB allowed in a sitemap")
    return html_to_unicode(response.header("content-type"), body)[1]


def _gunzip(packed: bytes) -> bytes:
    """Stops just past the limit. Takes several members, junk after them, and the start of a cut one."""
    body = bytearray()
    while packed.startswith(b"\x1f\x8b") and len(body) <= SITEMAP_BYTES:
        member = zlib.decompressobj(zlib.MAX_WBITS | 16)
        try:
            body += member.decompress(packed, SITEMAP_BYTES + 1 - len(body))
        except zlib.error as error:
            raise ErosError(f"its gzip data is damaged ({error})") from None
        packed = member.unused_data
    return bytes(body)


def _scan(text: str, base: Base) -> SitemapLinks | None:
    text = _without_comments(text)
    if not (root := _ROOT.search(text, 0, 4096)):
        return None
    written = _written(text, root, base)
    match root[2].lower():
        case "sitemapindex":
            return SitemapLinks(SITEMAP_INDEX, (), _resolved(base, written))
        case "urlset":
            # Each translation names all the others.
            translations = dict.fromkeys(link[1] or link[2] or "" for link in _TRANSLATION.finditer(text))
            return SitemapLinks(URL_SET, _resolved(base, chain(written, map(_unescape, translations))))
    return SitemapLinks(NEWS_FEED, _resolved(base, written))


def _without_comments(text: str) -> str:
    return _COMMENT_OR_CDATA.sub(lambda section: html.escape(section[1] or ""), text)


def _written(text: str, root: re.Match[str], base: Base) -> Iterator[str]:
    """The URL of each entry, in a document with this root or in a part of one."""
    if root[2].lower() not in ("urlset", "sitemapindex"):
        return _entries(text, base)
    # The root's prefix tells a page's <loc> from an <image:loc>.
    written = re.finditer(rf"<(?:{re.escape(root[1] or '')})?loc(?:\s[^<>]*)?>([^<]*)<", text, re.IGNORECASE)
    return (_unescape(loc[1]) for loc in written)


def _resolved(base: Base, entries: Iterator[str]) -> tuple[str, ...]:
    found = base.resolve_all(filter(None, islice(entries, MOST_ENTRIES)))
    if next(entries, None) is not None:
        raise ErosError(f"it has more than the {MOST_ENTRIES:,} entries allowed in a sitemap")
    return found


def _json_entries(text: str) -> Iterator[str]:
    try:
        return (item.url or "" for item in json.decode(text, type=_JsonFeed).items)
    except (DecodeError, RecursionError) as error:
        raise ErosError(f"the JSON feed cannot be read: {error}") from None


def _entries(text: str, base: Base) -> Iterator[str]:
    """The page of each entry: its link, or failing that a guid that is a permalink."""
    feed_base = entry_base = base.url
    link = guid = None
    in_source = False
    for closing, tag, written, inner in (found.groups("") for found in _FEED_TAG.finditer(text)):
        given = {
            name.lower(): _unescape(double or single) for name, double, single in _ATTRIBUTE.findall(written)
        }
        match closing + tag.lower():
            case "feed":
                feed_base = base.resolve(given.get("xml:base", "")) or base.url
            case "item" | "entry":
                entry_base = Base(feed_base).resolve(given.get("xml:base", "")) or feed_base
                link, guid, in_source = None, None, False
            case "source" | "/source":
                in_source = not closing and not written.endswith("/")
            case "link" if given.get("rel", "alternate") == "alternate" and not in_source:
                link = link or given.get("href") or _unescape(inner)
            case "guid" if given.get("ispermalink") != "false" and inner.lstrip().startswith("http"):
                guid = _unescape(inner)
            case "/item" | "/entry" if page := link or guid:
                yield Base(entry_base).resolve(page) or page


def _unescape(text: str) -> str:
    """Only XML's own entities: a bare "&copy=" in a query stays as it is."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).strip()
