"""What an agent may ask of a crawl, answered in a size that it can take. These calls block."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import accumulate, dropwhile, takewhile
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from eros.apps.export.chunks import chunks
from eros.apps.export.texts import markdown_of
from eros.apps.search.snippets import split_directive
from eros.apps.search.words import composed
from eros.core import urls
from eros.core.errors import ErosError, UsageError
from eros.core.options import Selectors, parse_date
from eros.core.records import Record
from eros.core.sections import sections
from eros.core.text import quoted
from eros.core.usage import as_statement
from eros.store.location import Location
from eros.store.reader import reading

_NAMED_SECTIONS = 50


def web_url(given: str) -> tuple[str, str]:
    """A page's URL, and the anchor in it. It is never the name of a file, and brings no credentials."""
    url = urls.typed(given)
    if urls.credentials(url):
        raise UsageError("a URL may not hold a name or a password")
    fragment = "".join(given.strip().partition("#")[1:])
    return urls.tidy(url), fragment.removeprefix(urls.route(url)).removeprefix("#")


def read(location: Location, given: str, size: int, part: int | None) -> str:
    url, anchor = web_url(given)
    with reading(location) as reader:
        if urls.route(url) and not anchor and not reader.get(url):  # A heading's id may look like a route.
            url, _, anchor = url.partition("#")
        record = next(reversed(reader.follow(url)), None)
        if record and record.duplicate_of:
            record = reader.get(record.duplicate_of)
        if not record:
            raise ErosError(f"the crawl has not met {url}")
        return excerpt(record, reader.record_options.selectors, anchor, size, part)


def excerpt(record: Record, selectors: Selectors, fragment: str, size: int, part: int | None) -> str:
    """One part of the page, or of the fragment's section, as Markdown of at most `size` characters.

    Unless a `part` is named, it is the one with the words that the fragment quotes, or else the first.
    """
    if not record.has_content:
        raise ErosError(f"{record.url} has no content: {record.skipped or f'HTTP {record.status}'}")
    pieces = list(chunks(replace(record, markdown=markdown_of(record, selectors)), size))
    id, words = split_directive(fragment)
    within = _section(record, pieces, id) if id else pieces
    parts = list(_joined([str(piece.get("markdown", "")) for piece in within or pieces], size))
    part = part or _part_with(words, within or pieces, parts)
    if part > len(parts):
        raise UsageError(f"there is no part {part}: it has {len(parts)} of this size")
    anchors = [heading.id for heading in record.headings or () if heading.id][:_NAMED_SECTIONS]
    head = {
        "url": record.url + f"#{fragment.partition(':~:')[0]}" * bool(id and within),
        "title": record.title,
        "terms of use": as_statement(record.usage),
        "note": None
        if within
        else f"no section with text has the id {quoted(id)}, so this is the whole page",
        "part": f"{part} of {len(parts)}" if len(parts) > 1 else None,
        "sections": " ".join(f"#{id}" for id in anchors) if len(parts) > 1 and part == 1 else None,
    }
    return "".join(f"{name}: {value}\n" for name, value in head.items() if value) + "\n" + parts[part - 1]


def changes(location: Location, since: str | None, limit: int) -> dict[str, Any]:
    """The latest first."""
    with reading(location, duplicates=False) as reader:
        found = reader.changes.latest(parse_date(since).timestamp() if since else 0, limit + 1)
        told = [
            {
                "url": change.url,
                "change": change.kind,
                "at": datetime.fromtimestamp(int(change.at), UTC).isoformat(),
                "title": record.title if (record := reader.get(change.url)) else None,
                **to_builtins(change.edit or {}),
            }
            for change in found[:limit]
        ]
    return {"changes": told, "has_more": len(found) > limit}


def _section(record: Record, pieces: list[dict[str, Any]], id: str) -> list[dict[str, Any]]:
    """The chunks under the heading with this id, those of its subsections too."""
    at = next((heading.at for heading in record.headings or () if heading.id == id), None)
    if not (own := next((each for each in sections(record) if each.path and each.at == at), None)):
        return []

    def is_within(piece: dict[str, Any]) -> bool:
        return bool(piece.get("path", ())[: len(own.path)] == own.path)

    # Two sections may have the same headings above them.
    has_own_text = any(piece["url"] == own.url for piece in pieces)
    rest = dropwhile(lambda piece: piece["url"] != own.url if has_own_text else not is_within(piece), pieces)
    return list(takewhile(is_within, rest))


def _part_with(words: str, pieces: list[dict[str, Any]], parts: list[str]) -> int:
    """The words are sought in the plain text. They may run on into the next chunk."""
    texts = [" ".join(composed(piece["text"]).split()) + " " for piece in pieces]
    at = max("".join(texts).find(words), 0)
    found = pieces[bisect_right(list(accumulate(map(len, texts))), at)] if pieces else {}
    return next(number for number, part in enumerate(parts, 1) if found.get("markdown", "") in part)


def _joined(pieces: list[str], size: int) -> Iterator[str]:
    part, *rest = pieces or [""]
    for piece in rest:
        if len(joined := f"{part}\n\n{piece}") > size:
            yield part
        part = joined if len(joined) <= size else piece
    yield part
