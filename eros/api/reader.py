"""`eros.Reader`."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Self

from msgspec import DecodeError, convert, json

from eros.api.keywords import FilePath, call, typed_url
from eros.apps.search.ranking import MOST_HITS, Hit
from eros.apps.search.searching import MODEL, search_crawl
from eros.core import urls
from eros.core.errors import UsageError
from eros.core.records import Record
from eros.store.changes import ChangeCursor, CrawlId
from eros.store.location import Location
from eros.store.reader import reading

__all__ = ["Hit", "Reader"]

# A cursor has numbers by origin. The crawl's id is one more key, so that it is still a dict of numbers.
_CRAWL = "crawl "


class Reader:
    """A crawl as it stood when this was made, though a robot may be adding to it. Raises ErosError.

    Use it in a `with` statement, or call `close`. Its iterators hold one record in memory at a time.
    """

    def __init__(self, state: FilePath | None = None, *, database: str | None = None) -> None:
        self._location = location = call(Location, {"state": state, "database": database})
        self._open = ExitStack()
        self._reader = self._open.enter_context(reading(location))

    def pages(self) -> Iterator[Record]:
        """The pages with content, in the order of their URLs, as `eros export` gives them."""
        return self._reader.pages()

    def all(self) -> Iterator[Record]:
        """A record for every URL that the crawl knows, as `eros export --all` gives them."""
        return self._reader.everything()

    def get(self, url: str) -> Record | None:
        """The record of this URL, with or without content; None if the crawl has not met it."""
        return self._reader.get(urls.tidy(typed_url(url)))

    def search(self, query: str, *, limit: int = 10, semantic: bool = False, model: str = MODEL) -> list[Hit]:
        """The best hits, as `eros search` finds them. It alone sees the crawl as it is now."""
        if not (isinstance(query, str) and isinstance(limit, int) and 1 <= limit <= MOST_HITS):
            raise UsageError(f"give the query as a str, and a limit from 1 to {MOST_HITS:,}")
        return search_crawl(self._location, query, limit=limit, model=model if semantic else None).hits

    def cursor(self) -> dict[str, int]:
        """Marks this moment for a later reader's `changes`. It can be kept as JSON."""
        crawl, changes = self._reader.changes.end()
        return {_CRAWL + json.encode(crawl).decode(): 0, **changes} if crawl else {**changes}

    def changes(self, since: Mapping[str, int]) -> Iterator[Record]:
        """The records that are new or changed since that cursor, also those that have lost their content.

        Raises UsageError if the cursor is of another crawl, such as one that was deleted and made anew.
        """
        return self._reader.changes.records(_read_cursor(since))

    def close(self) -> None:
        self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _read_cursor(given: object) -> ChangeCursor:
    try:
        changes = convert(given, dict[str, int], strict=False)
        ids = [json.decode(key[len(_CRAWL) :], type=CrawlId) for key in changes if key.startswith(_CRAWL)]
    except DecodeError as error:
        raise UsageError(f"this is not what Reader.cursor() gives: {error}") from None
    return ChangeCursor(next(iter(ids), None), changes)
