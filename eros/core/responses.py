"""A document as a web server gave it, or as one would have."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from msgspec import Struct

from eros.core import urls

Headers = tuple[tuple[str, str], ...]

TEMPORARY_REDIRECTS = frozenset({302, 303, 307})
REDIRECTS = TEMPORARY_REDIRECTS | {301, 308}
GONE = frozenset({404, 410})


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
    def location(self) -> str | None:
        """Where a redirect leads, without its fragment; None if this is no redirect to a web page."""
        written = self.header("location") if self.status in REDIRECTS else None
        url = None if written is None else urls.resolve(self.url, written)
        return url and urls.without_fragment(url)

    @property
    def conditions(self) -> Headers:
        """The request headers that ask for this document only if it has changed."""
        names = {"etag": "if-none-match", "last-modified": "if-modified-since"}
        return tuple((asking, value) for given, asking in names.items() if (value := self.header(given)))


def http_date(text: str | None) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text or "")
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
