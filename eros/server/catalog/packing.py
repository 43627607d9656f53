"""The worker's side of an answer: entries of the catalog become summaries, and those a parcel."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from functools import lru_cache
from operator import attrgetter
from pathlib import Path

from msgspec import Struct, json, structs

from eros import summary
from eros.core.digest import ANY_ROBOT, Digest
from eros.core.limits import MIB
from eros.core.options import INVENTORY_PARTS, Selectors, SummaryOptions
from eros.core.records import AVOID, NOT_MODIFIED, USE_HTTP, Record
from eros.core.robots import Robots
from eros.policy.terms import under_terms
from eros.protocol import parcel
from eros.protocol.requests import Request
from eros.runtime.connection import Connection, Row
from eros.server.catalog import documents
from eros.server.catalog.catalog import open_catalog
from eros.server.catalog.entries import SLICE_SECONDS, CatalogEntry, FeedEntry
from eros.server.exposure import allows, singled_out

# Stands in the catalog for the Markdown of a page that kills the worker.
UNRENDERABLE = b""

_LOADED_AT_ONCE = 32
_RECORD_WEIGHT = 200
_WORD_WEIGHT = 8


class Answer(Struct, frozen=True):
    """A parcel before sealing, and the size of the documents that it tells of.

    `onward` is its cursor, if its feed has more. `pages` counts the records that need no HTTP request.
    """

    data: bytes
    stands_for: int
    onward: str | None = None
    pages: int = 0


def weight(entry: FeedEntry, options: SummaryOptions) -> int:
    """About how many bytes the entry's summary has."""
    total = _RECORD_WEIGHT + len(entry.url)
    if _is_unchanged(entry, options):
        return total
    if options.type != "C":
        total += entry.links_size
    if options.type != "L":
        words = options.keywords + (entry.text_size if options.words is None else options.words)
        total += min(words * _WORD_WEIGHT, entry.text_size)
        if options.markdown:
            total += entry.text_size + entry.inventory_size
    if not INVENTORY_PARTS.isdisjoint(options.parts):
        total += entry.inventory_size
    if options.type == "T":
        total += entry.size * 4 // 3
    return total


def pack(
    state: Path,
    request: Request,
    robots_txt: bytes,
    head: parcel.ParcelHead,
    items: Sequence[FeedEntry | Record],
) -> Answer:
    robots, summarizer = parsed_robots(robots_txt), _Summarizer(request, head.selectors)
    lines, stands_for, pages = [], 0, 0
    # Each record may need room for a verdict in its place.
    room = (
        parcel.PARCEL_BYTES - len(json.encode(head)) - sum(len(each.url) + _RECORD_WEIGHT for each in items)
    )
    with closing(open_catalog(state, read_only=True)) as db, db.reading():
        for item, pieces in summarizer.with_pieces(db, sorted(items, key=attrgetter("url"))):
            record: Record | None = None
            if allows(robots, item.url, ANY_ROBOT) and allows(robots, item.url, request.robot):
                record = item if isinstance(item, Record) else summarizer.record(db, item, pieces)
            if record and request.robot != ANY_ROBOT:
                record = under_terms(record, robots, request.robot)
            if record and len(line := json.encode(record)) <= min(room, parcel.RECORD_BYTES):
                room -= len(line)
                stands_for += (record.hash and record.size) or 0
                pages += record.verdict not in (USE_HTTP, AVOID)
            else:
                line = json.encode(Record(item.url, verdict=USE_HTTP))
            lines.append(line)
    onward = head.cursor if head.end == "more" else None
    return Answer(parcel.pack(head, lines, request.encodings), stands_for, onward, pages)


def render(
    state: Path, selectors: Selectors, entries: list[CatalogEntry]
) -> list[tuple[CatalogEntry, bytes]]:
    """The Markdown of the first entry, and of as many more as a moment allows."""
    made, deadline = [], time.monotonic() + SLICE_SECONDS
    with closing(open_catalog(state, read_only=True)) as db, db.reading():
        for entry in entries:
            made.append((entry, _rendered(db, entry, selectors)))
            if time.monotonic() > deadline:
                break
    return made


class _Summarizer:
    def __init__(self, request: Request, selectors: Selectors) -> None:
        self._request = request
        self._selectors = selectors
        # The catalog knows better than a document's own time when it last changed.
        self._options = options = structs.replace(request.options, date=None)
        wanted = {
            "content": documents.needs_content(options),
            "inventory": not INVENTORY_PARTS.isdisjoint(options.parts),
            "markdown": options.markdown,
            "response": options.type == "T",
        }
        columns = ", ".join(column if is_wanted else "NULL" for column, is_wanted in wanted.items())
        self._query = f"""SELECT id, short_digest, {columns} FROM documents
            WHERE id = ANY($1) AND short_digest IS NOT NULL"""

    def with_pieces(
        self, db: Connection, items: list[FeedEntry | Record]
    ) -> Iterator[tuple[FeedEntry | Record, Row | None]]:
        """Each item, with what its summary needs of its document."""
        for start in range(0, len(items), _LOADED_AT_ONCE):
            some = items[start : start + _LOADED_AT_ONCE]
            ids = [
                None if isinstance(each, Record) or _is_unchanged(each, self._request.options) else each.id
                for each in some
            ]
            rows = {row[0]: row for row in db.all(self._query, ids)}
            yield from zip(some, map(rows.get, ids), strict=True)

    def record(self, db: Connection, entry: FeedEntry, pieces: Row | None) -> Record | None:
        """None if the robot must use HTTP."""
        if entry.is_avoided:
            return Record(entry.url, verdict=AVOID)
        if _is_unchanged(entry, self._request.options):
            changed = datetime.fromtimestamp(int(_changed_at(entry, self._options)), UTC)
            return Record(entry.url, entry.status, verdict=NOT_MODIFIED, modified=changed)
        if not pieces:
            return None
        _, short_digest, content, inventory, markdown, response = pieces
        digest = documents.digest_in(short_digest, content, inventory)
        if markdown == UNRENDERABLE or (self._options.type == "T" and digest.status < 400 and not response):
            return None
        if self._options.markdown and digest.content and not markdown:  # It has changed just now.
            markdown = _rendered(db, entry, self._selectors)
        record = summary.project(
            digest,
            self._options,
            self._request.robot,
            response=response and documents.response_in(response),
            markdown=markdown and documents.markdown_in(markdown),
        )
        record = record if record.url == entry.url else structs.replace(record, url=entry.url)
        return _for_any_robot(record, digest) if self._request.robot == ANY_ROBOT else record


def _for_any_robot(record: Record, digest: Digest) -> Record | None:
    """For a file, which must stay the same while the page does, and cannot address one robot alone."""
    if singled_out(digest):
        return None
    # A date in the footer changes a page's size. That of a large one is kept, for --max-size.
    size = record.size if digest.links is None or (record.size or 0) > MIB else None
    return structs.replace(record, modified=None, size=size)


def _rendered(db: Connection, entry: FeedEntry, selectors: Selectors) -> bytes:
    response = db.value("SELECT response FROM documents WHERE id = $1", entry.id)
    return documents.packed(response and summary.markdown(documents.response_in(response), selectors))


def _is_unchanged(entry: FeedEntry, options: SummaryOptions) -> bool:
    if options.date is None or entry.status != 200:
        return False
    return _changed_at(entry, options) <= options.date.timestamp()


def _changed_at(entry: FeedEntry, options: SummaryOptions) -> float:
    return max(entry.changed_at, entry.raw_changed_at) if options.type == "T" else entry.changed_at


parsed_robots = lru_cache(maxsize=1)(Robots.parse)
