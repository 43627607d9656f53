"""One query of a crawl, whose index is first brought up to date. This blocks."""

from eros.apps.search.index import NoIndex, reading_index, update
from eros.apps.search.ranking import Results, search
from eros.store.location import Location


def search_crawl(location: Location, query: str, *, page: int = 1, limit: int = 10) -> Results:
    def answer() -> Results:
        update(location, lambda entered: None)
        with reading_index(location) as index:
            return search(index, query, page=page, limit=limit)

    try:
        return answer()
    except NoIndex:  # The query came upon damage.
        return answer()
