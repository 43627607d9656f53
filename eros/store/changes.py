"""The change log: what has changed in a crawl since an earlier look at it. These calls block, and only read.

Each site numbers its changes, and each record has the number of its latest.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from eros.core.errors import UsageError
from eros.core.records import Record
from eros.policy.edits import Edit
from eros.runtime.connection import Connection
from eros.store.duplicates import Originals
from eros.store.records import read_edit

# The keys of one of the crawl's URLs, and the instant at which it was first read. That never changes, and
# another crawl, even of the same site, read it at another instant or not at all.
CrawlId = tuple[int, int, float]

_MAY_BE_DUPLICATE = """canonical <> id OR EXISTS (SELECT 1 FROM records AS other
    WHERE other.content_key = records.content_key AND other.id <> records.id)"""


class ChangeCursor(NamedTuple):
    """A place in the log: the last change of each site, by origin. An empty crawl has no id yet."""

    crawl: CrawlId | None = None
    changes: Mapping[str, int] = {}


class Version(NamedTuple):
    """A record's latest change, and whether it is a page: one with content that duplicates no other."""

    key: tuple[int, int]
    change: int
    is_page: bool


class PageChange(NamedTuple):
    url: str
    at: float
    kind: Literal["new", "changed", "gone"]
    edit: Edit | None


class WrongCursor(UsageError):
    """The log cannot say what has changed since. `fault` follows the name of whatever holds the cursor."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"the cursor {fault}: read everything again")
        self.fault = fault


class ChangeLog:
    def __init__(
        self, db: Connection, stored: Callable[[int, int], Record | None], originals: Originals
    ) -> None:
        self._db, self._stored, self._originals = db, stored, originals

    def end(self) -> ChangeCursor:
        crawl = self._db.one(  # A link check forgets its probes.
            """SELECT site, id, first_at FROM records JOIN urls USING (site, id) WHERE role <> 'probe'
            ORDER BY site, id LIMIT 1"""
        )
        return ChangeCursor(crawl, dict(self._db.all("SELECT origin, change FROM sites WHERE change > 0")))

    def check(self, cursor: ChangeCursor) -> None:
        """Raises WrongCursor unless it marks a moment in this crawl's past."""
        query = "SELECT 1 FROM urls WHERE site = $1 AND id = $2 AND first_at = $3"
        if cursor.crawl and not self._db.one(query, *cursor.crawl):
            raise WrongCursor("belongs to another crawl")
        last = self.end().changes
        if any(change > last.get(origin, 0) for origin, change in cursor.changes.items()):
            raise WrongCursor("is ahead of this crawl, which was made anew or restored from a backup")

    def cursor_at(self, crawl: CrawlId | None, versions: Iterable[Version]) -> ChangeCursor:
        """The moment at which the records had these versions."""
        last: dict[int, int] = {}
        for (site, _), change, _ in versions:
            last[site] = max(change, last.get(site, 0))
        origins = self._db.all("SELECT site, origin FROM sites")
        return ChangeCursor(crawl, {origin: last[site] for site, origin in origins if site in last})

    def written(self, since: ChangeCursor) -> Iterator[tuple[int, int, str]]:
        """The keys and URL of each record that has been written since, in each site's order."""
        query = "SELECT site, id, url FROM records WHERE site = $1 AND change > $2 ORDER BY change"
        return (row for site, seen in self._behind(since).items() for row in self._db.each(query, site, seen))

    def records(self, since: ChangeCursor) -> Iterator[Record]:
        """Every record that has changed since, with or without content. Raises WrongCursor at once.

        So does a page that another's change may have turned into a duplicate, or back into an original.
        """
        self.check(since)
        return filter(None, (self._stored(*key) for key in self._affected(since)))

    def latest(self, since: float, most: int) -> list[PageChange]:
        """The changes of content after that time, the latest first, as far as the history goes back."""
        rows = self._db.all(
            """SELECT url, at,
                CASE WHEN hash IS NULL THEN 'gone' WHEN at = first_at THEN 'new' ELSE 'changed' END, edit
            FROM history JOIN urls USING (site, id) WHERE at > $1 ORDER BY at DESC, url LIMIT $2""",
            since,
            most,
        )
        return [PageChange(url, at, kind, read_edit(edit)) for url, at, kind, edit in rows]

    def versions(self) -> Iterator[Version]:
        """Of every record, in the order of the keys. Only a page that may be a duplicate is decoded."""
        for site, id, change, has_content, may_be_duplicate in self._db.each(
            f"""SELECT site, id, change, content_key IS NOT NULL, {_MAY_BE_DUPLICATE}
            FROM records ORDER BY site, id"""
        ):
            record = self._stored(site, id) if has_content and may_be_duplicate else None
            yield Version((site, id), change, record.has_content if record else bool(has_content))

    def count_duplicates(self, most: int) -> int | None:
        """How many pages an export leaves out. None if over `most` would have to be looked at to tell."""
        query = (
            f"SELECT site, id FROM records WHERE content_key IS NOT NULL AND ({_MAY_BE_DUPLICATE}) LIMIT $1"
        )
        if len(candidates := self._db.all(query, most + 1)) > most:
            return None
        return sum(bool((record := self._stored(*key)) and record.duplicate_of) for key in candidates)

    def differences(self, held: Iterable[Version], *, everything: bool) -> Iterator[Record]:
        """The pages that are new or changed, and the records of those that are pages no longer.

        `held` is what `versions` once gave. With it, unlike with a cursor alone, no page comes needlessly.
        `everything` adds the other records that have changed.
        """
        earlier = iter(held)
        then = next(earlier, None)
        for now in self.versions():
            while then and then.key < now.key:
                then = next(earlier, None)
            _, change, was_page = then if then and then.key == now.key else (None, 0, False)
            if now.is_page != was_page or (now.change > change and (now.is_page or everything)):
                yield from filter(None, [self._stored(*now.key)])

    def _behind(self, since: ChangeCursor) -> dict[int, int]:
        """The last change seen of each site that has had more."""
        sites = self._db.all("SELECT site, origin, change FROM sites WHERE change > 0 ORDER BY origin")
        return {site: seen for site, origin, last in sites if last > (seen := since.changes.get(origin, 0))}

    def _affected(self, since: ChangeCursor) -> Iterator[tuple[int, int]]:
        yield from ((site, id) for site, id, _ in self.written(since))
        behind = self._behind(since) if since.changes else {}
        for site, id, change in self._originals.unsettled(behind):
            if change <= behind.get(site, change):
                yield site, id
