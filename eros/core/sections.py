"""A page's text, cut at its headings."""

from collections.abc import Iterator
from urllib.parse import quote

from msgspec import Struct

from eros.core import urls
from eros.core.records import Heading, Record


class Section(Struct, frozen=True, gc=False):
    """`path` holds the headings above the text, its own last; it is empty for what precedes the first.

    `url` leads to that heading; if it has no id, to the nearest of those above it that has one.
    `text` begins with the heading's own line, which is `at` this offset in the page's text.
    """

    url: str
    path: tuple[str, ...]
    text: str
    at: int = 0

    @property
    def body(self) -> str:
        """The text without its heading."""
        return self.text.removeprefix(self.path[-1]).lstrip() if self.path else self.text


def sections(record: Record) -> Iterator[Section]:
    """All of the record's text, in order. Headings past the end of a text that `--words` cut give none."""
    text = record.text or ""
    above: list[Heading] = []
    start = 0
    for heading in record.headings or ():
        if piece := text[start : heading.at].strip():
            yield _section(record.url, above, piece, start)
        above = [*(outer for outer in above if outer.level < heading.level), heading]
        start = max(start, heading.at)
    if piece := text[start:].strip():
        yield _section(record.url, above, piece, start)


def _section(url: str, headings: list[Heading], text: str, at: int) -> Section:
    if ids := [heading.id for heading in headings if heading.id]:
        if (route := urls.route(url)) and "?" not in route:
            url += "?"  # Some routers would take the anchor for part of the route's path.
        url += "#" + quote(ids[-1], safe="!$&'()*+,/:;=?@[]")
    return Section(url, tuple(heading.text for heading in headings), text, at)
