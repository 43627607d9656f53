"""A document as a web server gave it, or as one would have."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from hashlib import sha256
from operator import itemgetter

from msgspec import Struct, msgpack
from msgspec.structs import replace

from eros.core import urls, usage

Headers = tuple[tuple[str, str], ...]

TEMPORARY_REDIRECTS = frozenset({302, 303, 307})
REDIRECTS = TEMPORARY_REDIRECTS | {301, 308}
GONE = frozenset({404, 410})
# It marks a page whose scripts have been run, wherever that is stored or sent.
RENDERED = ("eros-rendered", "1")
# It names another header, whose bytes were not UTF-8.
LATIN_1 = "eros-latin-1"
# These hold only for the body as it was sent, with its content codings.
BODY_DIGESTS = frozenset(
    {"content-digest", "repr-digest", "digest", "content-md5", "x-goog-hash", "x-ms-blob-content-md5"}
    | {f"x-amz-checksum-{name}" for name in ("crc32", "crc32c", "crc64nvme", "sha1", "sha256")}
)

# Apache adds the coding to a tag that it sends, and then knows the tag only without it.
_CODED_TAG = re.compile(r'-(gzip|deflate|br|zstd)"$')
# A 304 has no body, so whatever it says of one is a slip of the server's.
_OF_THE_BODY = frozenset({"content-length", "content-type"})
_DIRECTIVES = frozenset({"x-robots-tag", "refresh", *usage.HEADERS})
_DIRECTING_LINK = re.compile("canonical|hreflang", re.IGNORECASE)
# The summarizer is shown no other headers. The last two give only a digest's `size` and `modified`.
_MEANINGFUL = _DIRECTIVES | {"content-type", "content-language", "link", "location", RENDERED[0]}
_MEANINGFUL |= {"cf-mitigated", "x-amzn-waf-action"}
_SUMMARIZED = _MEANINGFUL | {"content-length", "last-modified"}


class Response(Struct, frozen=True):
    """Header names are lower case. Content codings are undone, and the headers that named them removed."""

    url: str
    status: int
    headers: Headers = ()
    body: bytes = b""

    def header(self, name: str) -> str | None:
        for each, value in self.headers:
            if each == name:
                return value
        return None

    def header_values(self, name: str) -> list[str]:
        return [value for each, value in self.headers if each == name]

    @property
    def is_rendered(self) -> bool:
        return RENDERED in self.headers

    @property
    def location(self) -> str | None:
        """Where a redirect leads, without its fragment; None if this is no redirect to a web page."""
        written = self.header("location") if self.status in REDIRECTS else None
        url = None if written is None else urls.resolve(self.url, written)
        return url and urls.without_fragment(url)

    def for_summarizer(self) -> "Response":
        return replace(self, headers=tuple([each for each in self.headers if each[0] in _SUMMARIZED]))

    @property
    def fingerprint(self) -> bytes:
        """Responses that have the same give the same digest, but for its `modified`."""
        stated_size = self.header("content-length") if self.status == 200 and not self.body else None
        headers = sorted((each for each in self.headers if each[0] in _MEANINGFUL), key=itemgetter(0))
        whole = sha256(msgpack.encode((self.url, self.status, headers, stated_size)))
        whole.update(self.body)
        return whole.digest()[:16]

    @property
    def conditions(self) -> Headers:
        """The request headers that ask for this document only if it has changed."""
        tags = self.header("etag") or ""
        if coding := _CODED_TAG.search(tags):
            tags += f', {tags[: coding.start()]}"'
        asked = ("if-none-match", tags), ("if-modified-since", self.header("last-modified") or "")
        return tuple(filter(itemgetter(1), asked))

    @property
    def directives(self) -> Headers:
        """The headers that tell a crawler what to do with the document."""
        return tuple(
            (name, value)
            for name, value in self.headers
            if name in _DIRECTIVES or (name == "link" and _DIRECTING_LINK.search(value))
        )

    def updated_by(self, not_modified: "Response") -> "Response":
        """With the headers of a 304 in the place of its own (RFC 9111, 4.3.4)."""
        news = tuple(header for header in not_modified.headers if header[0] not in _OF_THE_BODY)
        return replace(self, headers=updated(self.headers, news))


def updated(headers: Headers, news: Headers) -> Headers:
    names = {name for name, _ in news}
    return (*(header for header in headers if header[0] not in names), *news)


def as_sent(headers: Headers) -> list[tuple[str, bytes]]:
    """Each value in the bytes that the site sent."""
    latin = {value for name, value in headers if name == LATIN_1}
    return [
        (name, value.encode("latin-1" if name in latin else "utf-8", "replace"))
        for name, value in headers
        if name != LATIN_1
    ]


def http_date(text: str | None) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text or "")
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
