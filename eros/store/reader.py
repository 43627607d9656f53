"""Reading a crawl's records, also while it runs. These calls block."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from msgspec.structs import replace

from eros.core import urls
from eros.core.addresses import Trust
from eros.core.records import Record, read_record
from eros.policy.rules import REDIRECTS
from eros.runtime.connection import UNDECODABLE, Connection, Row
from eros.store import runs, scopes, sites
from eros.store.changes import ChangeLog
from eros.store.checks import CheckResults
from eros.store.duplicates import Originals
from eros.store.freshness import Freshness
from eros.store.graph import LinkGraph
from eros.store.keys import keys
from eros.store.location import Location
from eros.store.reports import UrlReport, url_report
from eros.store.stats import Statistics

NOT_YET = "not fetched yet"

_URLS = "SELECT site, id, url, reason, failed_status, checked_at FROM urls"
_CONTENT = (
    *("lang", "headline", "author", "published", "description", "meta"),
    *("headings", "bold", "italic", "keywords", "text", "markdown"),
)


@contextmanager
def reading(location: Location, *, with_links: bool = False, duplicates: bool = True) -> Iterator["Snapshot"]:
    with closing(location.open_to_read()) as db, db.reading():
        yield Snapshot(db, with_links=with_links, duplicates=duplicates)


class Snapshot:
    """One steady view of the store. Its iterators hold one record in memory at a time.

    With `with_links`, a type C crawl's records have the links that the robot kept for its own use.
    Without `duplicates`, every page is given as it was stored, even if it duplicates another.
    """

    def __init__(self, db: Connection, *, with_links: bool = False, duplicates: bool = True) -> None:
        self._db = db
        self.record_options = runs.record_options(db)
        self._originals = Originals(db)
        self.changes = ChangeLog(db, self._stored, self._originals)
        self.graph = LinkGraph(db, self._originals)
        self.stats, self.freshness, self.checks = Statistics(db), Freshness(db), CheckResults(db)
        self._duplicates = duplicates
        self._hide_links = self.record_options.summary.type == "C" and not with_links

    def pages(self) -> Iterator[Record]:
        """The pages with content, in the order of their URLs."""
        for site, id in self._db.each(
            "SELECT site, id FROM records WHERE content_key IS NOT NULL ORDER BY url"
        ):
            if (record := self._stored(site, id)) and record.has_content:
                yield record

    def everything(self) -> Iterator[Record]:
        """A record for every URL that the crawl knows, with the reason where it has no content."""
        return map(self._explained, self._db.each(f"{_URLS} ORDER BY url"))

    def get(self, url: str) -> Record | None:
        row = self._db.one(f"{_URLS} WHERE site = $1 AND id = $2", *keys(url))
        return self._explained(row) if row else None

    def follow(self, url: str) -> list[Record]:
        """The URL's record, and those of the redirects that it leads through."""
        chain: dict[str, Record] = {}
        target: str | None = url
        while target and len(chain) <= REDIRECTS and (record := self.get(target)) and record.url not in chain:
            chain[record.url] = record
            target = record.location
        return list(chain.values())

    def report(self, url: str) -> UrlReport | None:
        return url_report(self._db, url)

    def start_urls(self, most: int) -> list[str]:
        return [url for (url,) in self._db.all("SELECT url FROM urls WHERE start IS NOT NULL LIMIT $1", most)]

    def is_in_scope(self, url: str) -> bool:
        return bool(scopes.covered(self._db, [url]))

    def trust_in(self, url: str) -> Trust:
        """Which addresses the URL's site may have, by the way that the crawl came to it."""
        return Trust(self._db.value("SELECT trust FROM sites WHERE site = $1", keys(url)[0]) or Trust.PUBLIC)

    def robots_txt(self, url: str) -> bytes:
        return sites.robots_of(self._db, urls.origin(url))

    def _explained(self, row: Row) -> Record:
        site, id, url, reason, status, checked_at = row
        stored = None if checked_at is None else self._stored(site, id)
        return stored or Record(url, status, skipped=reason or NOT_YET)

    def _stored(self, site: int, id: int) -> Record | None:
        row = self._db.one("SELECT record, content_key FROM records WHERE site = $1 AND id = $2", site, id)
        if not row:
            return None
        try:
            record = read_record(row[0])
        except UNDECODABLE as error:  # The caller may be outside the transaction, or inside another's.
            raise self._db.damaged(error) from None
        original = (
            self._originals.of(record, row[1]) if self._duplicates and row[1] is not None else record.url
        )
        if original != record.url:  # Its links stay: the same text at another URL may lead elsewhere.
            record = replace(record, duplicate_of=original, **dict.fromkeys(_CONTENT))
        return replace(record, links=None, nofollow=None) if self._hide_links else record
