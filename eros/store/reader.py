"""Reading a crawl's records, also while it runs. These calls block."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from msgspec.structs import replace

from eros.core.records import Record, read_record
from eros.policy.rules import REDIRECTS
from eros.runtime.connection import UNDECODABLE, Connection, Row
from eros.store import runs
from eros.store.keys import keys
from eros.store.location import Location
from eros.store.twins import Originals

NOT_YET = "not fetched yet"


@contextmanager
def reading(location: Location, *, with_links: bool = False, duplicates: bool = True) -> Iterator["Reader"]:
    with closing(location.open_to_read()) as db, db.reading():
        yield Reader(db, with_links=with_links, duplicates=duplicates)


class Reader:
    """One steady view of the store. Its iterators hold one record in memory at a time.

    With `with_links`, a type C crawl's records have the links that the robot kept for its own use.
    Without `duplicates`, every page is given as it was stored, whatever twins it has.
    """

    def __init__(self, db: Connection, *, with_links: bool = False, duplicates: bool = True) -> None:
        self.db = db
        self.recipe = runs.recipe(db)
        self.originals = Originals(db)
        self._duplicates = duplicates
        self._hide_links = self.recipe.summary.type == "C" and not with_links

    def pages(self) -> Iterator[Record]:
        """The pages with content, in the order of their URLs."""
        for site, id in self.db.each("SELECT site, id FROM records WHERE twin IS NOT NULL ORDER BY url"):
            if (record := self.stored(site, id)) and record.has_content:
                yield record

    def everything(self) -> Iterator[Record]:
        """A record for every URL that the crawl knows, with the reason where it has no content."""
        return map(
            self._explained,
            self.db.each("SELECT site, id, url, reason, failed_status, checked_at FROM urls ORDER BY url"),
        )

    def get(self, url: str) -> Record | None:
        row = self.db.one(
            "SELECT site, id, url, reason, failed_status, checked_at FROM urls WHERE site = $1 AND id = $2",
            *keys(url),
        )
        return self._explained(row) if row else None

    def follow(self, url: str) -> list[Record]:
        """The URL's record, and those of the redirects that it leads through."""
        chain: dict[str, Record] = {}
        target: str | None = url
        while target and len(chain) <= REDIRECTS and (record := self.get(target)) and record.url not in chain:
            chain[record.url] = record
            target = record.location
        return list(chain.values())

    def _explained(self, row: Row) -> Record:
        site, id, url, reason, status, checked_at = row
        stored = None if checked_at is None else self.stored(site, id)
        return stored or Record(url, status, skipped=reason or NOT_YET)

    def stored(self, site: int, id: int) -> Record | None:
        row = self.db.one("SELECT record, twin FROM records WHERE site = $1 AND id = $2", site, id)
        if not row:
            return None
        try:
            record = read_record(row[0])
        except UNDECODABLE as error:  # The caller may be outside the transaction, or inside another's.
            raise self.db.damaged(error) from None
        if (
            self._duplicates
            and row[1] is not None
            and (original := self.originals.of(record, row[1])) != record.url
        ):
            record = _as_duplicate(record, original)
        return replace(record, links=None, nofollow=None) if self._hide_links else record


def _as_duplicate(record: Record, original: str) -> Record:
    """Its links stay: the same text at another URL may lead elsewhere."""
    content = "lang", "description", "meta", "headings", "bold", "italic", "keywords", "text", "markdown"
    return replace(record, duplicate_of=original, **dict.fromkeys(content))
