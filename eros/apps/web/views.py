"""What each address shows, as a page or under /api/ as JSON. These calls block."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from eros.apps.search import ranking
from eros.apps.search.index import NoIndex, is_behind, reading_index
from eros.apps.search.neighbours import Neighbour, links_in, titled
from eros.apps.web.replies import UiResponse, as_json, as_page
from eros.core import urls
from eros.core.errors import ErosError, UsageError
from eros.core.records import Record
from eros.store import stats
from eros.store.location import Location
from eros.store.reader import reading
from eros.store.reports import UrlReport

_MOST_LISTED = 500
_MOST_ERRORS = 50
_MOST_DUPLICATES = 2000
_STEPS, _STEP_SECONDS = 60, 5
_N = TypeVar("_N", int, float)


class UiRequest(NamedTuple):
    """`index_error` says why the index could not be brought up to date."""

    location: Location
    alpha: float
    path: str
    parameters: dict[str, str]
    now: float
    index_error: str | None


class _NotFound(ErosError):
    pass


class _SearchView(Struct, frozen=True):
    """While `indexing`, the crawl has pages that cannot be found yet."""

    query: str
    total: int
    page: int
    pages: int
    limit: int
    indexing: bool
    hits: list[ranking.Hit]
    notes: list[str]


class _CrawlView(stats.CrawlTotals, frozen=True, kw_only=True):
    """`readings` counts the URLs read in each step of time up to `until`: now, or the last reading.

    `duplicates` are among the `pages`; it is null if they are too many to count at once.
    """

    running: bool
    phase: Literal["running", "finished", "stopped", "killed"]
    duplicates: int | None
    per_minute: int
    readings: list[int]
    step_seconds: int
    until: float
    error_count: int
    errors: list[stats.UrlError]


class _PageView(Struct, frozen=True):
    """`count_in` is null until there is an index."""

    record: Record
    treatment: UrlReport
    count_in: int | None
    links_in: list[Neighbour]
    count_out: int
    links_out: list[Neighbour]


def answer(asked: UiRequest) -> UiResponse:
    name = asked.path.removeprefix("/api").removeprefix("/") or "search"
    is_api = asked.path.startswith("/api/")
    try:
        if name not in _VIEWS:
            raise _NotFound("there is nothing at this address")
        shown = _VIEWS[name](asked)
    except ErosError as error:
        status = {_NotFound: 404, UsageError: 400}.get(type(error), 503)
        if is_api:
            return as_json(status, {"error": str(error)})
        return as_page(status, "error.html", asked=asked, message=str(error))
    return as_json(200, shown) if is_api else as_page(200, f"{name}.html", asked=asked, **asdict(shown))


def _search(asked: UiRequest) -> _SearchView:
    query = asked.parameters.get("q", "")
    page = _number(asked, "page", int, 1, ranking.MOST_HITS, 1)
    limit = _number(asked, "limit", int, 1, 100, 10)
    alpha = _number(asked, "alpha", float, 0, 1, asked.alpha)
    try:
        with reading_index(asked.location) as index, reading(asked.location) as reader:
            indexing = is_behind(index, reader)
            found = ranking.search(index, query, page=page, limit=limit, alpha=alpha)
    except NoIndex:
        indexing, found = True, ranking.Results(0, [])
    if asked.index_error and indexing and not found.total:
        raise ErosError(asked.index_error)
    pages = -(-min(found.total, ranking.MOST_HITS) // limit)
    return _SearchView(query, found.total, page, pages, limit, indexing, found.hits, found.notes)


def _crawl(asked: UiRequest) -> _CrawlView:
    location = asked.location
    with reading(location) as reader:
        figures = reader.stats.totals()
        running = figures.is_running(location)
        until = asked.now if running else reader.stats.last_read() or asked.now
        readings = reader.stats.readings(until, _STEPS, _STEP_SECONDS)
        error_count, errors = reader.stats.errors(_MOST_ERRORS)
        ending, duplicates = reader.stats.ending(), reader.changes.count_duplicates(_MOST_DUPLICATES)
    return _CrawlView(
        running=running,
        phase="running" if running else ending,
        duplicates=duplicates,
        per_minute=sum(readings[-60 // _STEP_SECONDS :]) * running,
        readings=readings,
        step_seconds=_STEP_SECONDS,
        until=until,
        error_count=error_count,
        errors=errors,
        **asdict(figures),
    )


def _page(asked: UiRequest) -> _PageView:
    url = urls.tidy(urls.typed(asked.parameters.get("url", "")))
    with reading(asked.location, with_links=True) as reader:
        treatment, record = reader.report(url), reader.get(url)
    if not treatment or not record:
        raise _NotFound(f"this crawl has not met {url}")
    links = list(record.links or ())
    count_in, inward = None, list[Neighbour]()
    outward = [Neighbour(link, None) for link in links[:_MOST_LISTED]]
    with suppress(NoIndex), reading_index(asked.location) as index:
        count_in, inward = links_in(index, url, _MOST_LISTED)
        outward = titled(index, links[:_MOST_LISTED])
    return _PageView(replace(record, body=None), treatment, count_in, inward, len(links), outward)


def _number(asked: UiRequest, name: str, parse: type[_N], least: int, most: int, default: _N) -> _N:
    if not (text := asked.parameters.get(name)):
        return default
    with suppress(ValueError):
        if least <= (value := parse(text)) <= most:
            return value
    raise UsageError(f"{name} takes a number from {least} to {most:,}")


_VIEWS: dict[str, Callable[[UiRequest], Struct]] = {"search": _search, "crawl": _crawl, "page": _page}
