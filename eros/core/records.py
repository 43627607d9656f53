"""What is known of one URL: a line of a parcel, a row of the store, a line of an export."""

from datetime import datetime
from itertools import filterfalse
from typing import Any

from msgspec import Struct, json

from eros.core.responses import Headers

# Verdicts: what a server says of a URL in place of a summary. A robot reads any other as USE_HTTP.
USE_HTTP = "http"
NOT_MODIFIED = "unchanged"
AVOID = "avoid"

# The one reason for `skipped` on which the robot and the link check have something to say.
SHELL = "an empty JavaScript shell: the content appears only when scripts run"
# The reasons for `skipped` that tell a list of pages from a page.
NEWS_FEED = "a feed: only its links are kept"
URL_SET = "a sitemap: only its links are kept"
SITEMAP_INDEX = "a sitemap index: only its links are kept"
LISTINGS = frozenset({NEWS_FEED, URL_SET, SITEMAP_INDEX})


class Heading(Struct, frozen=True, omit_defaults=True, kw_only=True, gc=False):
    """`at` is the heading's offset in the page's whole text."""

    level: int
    text: str
    id: str | None = None
    at: int


class Anchor(Struct, frozen=True, omit_defaults=True, gc=False):
    """One link as it was written: with its fragment, text and `rel`."""

    url: str
    text: str
    rel: str | None = None


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    """A field is None when it was not asked for, or the page has no such thing."""

    url: str
    status: int | None = None
    via: str | None = None
    fetched_at: datetime | None = None

    # Why there is no content.
    verdict: str | None = None
    skipped: str | None = None
    location: str | None = None
    duplicate_of: str | None = None

    # Whether the page's scripts were run; or else whether it waits for them to fill it.
    rendered: bool | None = None
    shell: bool | None = None

    content_type: str | None = None
    size: int | None = None
    modified: datetime | None = None
    hash: str | None = None
    lang: str | None = None
    title: str | None = None
    headline: str | None = None
    author: str | None = None
    published: str | None = None
    description: str | None = None
    meta: dict[str, str] | None = None
    headings: tuple[Heading, ...] | None = None
    bold: tuple[str, ...] | None = None
    italic: tuple[str, ...] | None = None
    keywords: tuple[str, ...] | None = None
    text: str | None = None
    word_count: int | None = None
    markdown: str | None = None

    # What a crawler acts on. `robots` holds the directives that address it; `nofollow` is part of `links`.
    robots: tuple[str, ...] | None = None
    usage: dict[str, bool] | None = None
    canonical: str | None = None
    refresh: str | None = None
    links: tuple[str, ...] | None = None
    nofollow: tuple[str, ...] | None = None

    anchors: tuple[Anchor, ...] | None = None
    ids: tuple[str, ...] | None = None
    assets: tuple[str, ...] | None = None
    headers: Headers | None = None
    body: bytes | None = None

    # The page's JSON-LD and microdata; the values of --field; which of "select" and "drop" matched nothing.
    data: tuple[dict[str, Any], ...] | None = None
    fields: dict[str, str] | None = None
    unmatched: tuple[str, ...] | None = None

    # For a link check: the fragment of `location`; og:image and its kin; the references that are no URL.
    fragment: str | None = None
    previews: tuple[str, ...] | None = None
    malformed: tuple[Anchor, ...] | None = None

    @property
    def has_content(self) -> bool:
        return self.hash is not None and not (self.skipped or self.location or self.duplicate_of)

    @property
    def has_body(self) -> bool:
        """Whether it holds the whole response. One that was no document may have been let go unread."""
        return bool(self.body) or (self.body is not None and (self.size == 0 or self.location is not None))

    def as_line(self) -> bytes:
        """As it is printed: always with a `status`, which is null if the URL never answered."""
        line = json.encode(self)
        return (line if self.status is not None else line[:-1] + b',"status":null}') + b"\n"

    def followed(self) -> tuple[str, ...]:
        """The links that a polite crawler may follow."""
        if not self.links or "nofollow" in (self.robots or ()):
            return ()
        barred = frozenset(self.nofollow or ())
        return tuple(filterfalse(barred.__contains__, self.links)) if barred else self.links


read_record = json.Decoder(Record).decode
