"""Following a crawl as it runs: each page once, and never a duplicate of one that has been given."""

from collections.abc import Iterator

from eros.core.records import Record
from eros.runtime.connection import Connection
from eros.store.changes import ChangeCursor
from eros.store.keys import keys
from eros.store.reader import Snapshot


class PageStream:
    """No transaction is open while a page is in the caller's hands, however long that takes."""

    def __init__(self, db: Connection, since: ChangeCursor) -> None:
        self._db = db
        self._cursor = since
        self._given: set[tuple[int, int]] = set()

    def new_pages(self) -> Iterator[Record]:
        """The pages stored since the last call. One whose canonical page is yet to come waits for `rest`."""
        with self._db.reading():
            log = Snapshot(self._db).changes
            changed, self._cursor = [url for *_, url in log.written(self._cursor)], log.end()
        return self._pages(changed, is_last=False)

    def rest(self) -> Iterator[Record]:
        """Every page that has not been given, those of earlier runs too."""
        with self._db.reading():
            held = self._db.all("SELECT url FROM records WHERE content_key IS NOT NULL ORDER BY url")
        return self._pages([url for (url,) in held], is_last=True)

    def _pages(self, candidates: list[str], *, is_last: bool) -> Iterator[Record]:
        for url in candidates:
            if keys(url) in self._given:
                continue
            with self._db.reading():
                page = (reader := Snapshot(self._db)).get(url)
                if not page or not page.has_content or self._has_given_duplicate(url):
                    continue
                canonical = reader.report(page.canonical) if page.canonical and not is_last else None
                if canonical and canonical.state in ("pending", "selected", "requested"):
                    continue
            self._given.add(keys(url))
            yield page

    def _has_given_duplicate(self, url: str) -> bool:
        """Looked up afresh, since a page's duplicate key may change when its near duplicate comes."""
        alike = self._db.all(
            """SELECT site, id FROM records
            WHERE content_key = (SELECT content_key FROM records WHERE site = $1 AND id = $2)""",
            *keys(url),
        )
        return not self._given.isdisjoint(map(tuple, alike))
