"""Which entries go into a robot's next parcel. Each choice is one transaction, and loads no document."""

from collections.abc import Callable, Iterable
from math import inf

from msgspec import Struct, structs

from eros.core import urls
from eros.core.options import SummaryOptions
from eros.core.records import AVOID, USE_HTTP, Record
from eros.protocol.parcel import FIRST_BYTES, FULL_BYTES, End
from eros.protocol.requests import Request
from eros.runtime.connection import Connection
from eros.server.catalog import catalog, passes, schedule
from eros.server.catalog.cursor import Cursor
from eros.server.catalog.entries import FeedEntry
from eros.server.catalog.packing import weight
from eros.server.catalog.passes import Pass
from eros.server.publication import PublisherOptions

_GROWTH = 4
# After so many seconds, a robot gets what a slow pass has found so far, however little.
_FIRST_WAIT = 10
_LATER_WAIT = 60


class ParcelContents(Struct, frozen=True):
    """An entry is to be summarized; a record is sent as it is."""

    items: list[FeedEntry | Record]
    cursor: Cursor | None = None
    reset: bool = False
    end: End | None = None


class Wanted(Struct, frozen=True):
    """What a request waits for: these URLs, or else a pass, fresh enough for one who asked at this time."""

    asked_at: float
    urls: tuple[str, ...] = ()


def of_feed(
    db: Connection, request: Request, start: Cursor, asked_at: float, rescan: float, waited: float
) -> ParcelContents | Wanted:
    """The changes that follow the request's cursor, or all from `start` if that cursor does not hold.

    While a pass is under way only a full parcel is given, unless the robot has waited long: small ones
    compress badly.
    """
    [(counter, horizon)] = db.all("SELECT counter, horizon FROM catalog")
    given = Cursor.parse(request.cursor or "")
    holds = given and given.view == start.view and _holds(db, given, counter, horizon)
    cursor = given if given and holds else structs.replace(start, floor=counter)
    reset = bool(request.cursor) and not holds
    asked_at = asked_at if cursor.asked_at is None else min(asked_at, cursor.asked_at)
    if not (this := passes.serving(db, asked_at, rescan)) or schedule.has_notices(db, asked_at):
        return Wanted(asked_at)

    column = "raw_change" if request.options.type == "T" else "change"
    changes = catalog.feed_entries(
        db,
        f"""{column} > $1 AND (listed OR {column} > $2) AND substr(key, 1, length($3)) = $3
            ORDER BY {column}""",
        cursor.change,
        cursor.floor,
        urls.key(request.prefix or request.site + "/"),
    )
    room = min(FIRST_BYTES * _GROWTH**cursor.parcels, FULL_BYTES)
    taken, full = _fill(_while_confirmed(changes, this), request.options, room)
    items = [entry if entry.listed else _withdrawn(entry) for entry in taken]
    if this.is_finished and not full:
        end: End = "truncated" if this.truncated else "done"
        return ParcelContents(items, structs.replace(start, change=counter), reset, end)
    if not (full or (taken and waited > (_LATER_WAIT if cursor.parcels else _FIRST_WAIT))):
        return Wanted(asked_at)
    place = getattr(taken[-1], column)
    onward = Cursor(start.epoch, start.view, place, cursor.floor, min(cursor.parcels + 1, 9), asked_at)
    return ParcelContents(items, onward, reset, "more")


def of_named(
    db: Connection,
    request: Request,
    trusted: bool,
    asked_at: float,
    options: PublisherOptions,
    is_in_maze: Callable[[str], bool],
) -> ParcelContents | Wanted:
    """A trusted robot's URLs are read for it. A stranger gets only what a walk has reached."""
    keys = {url: urls.key(urls.tidy(url)) for url in request.urls if url.startswith(request.site + "/")}
    known = catalog.find(db, list(keys.values()))
    # Any pass will do to show that a link leads to a page, unless it is older than every page may be.
    this = passes.serving(db, asked_at, options.revisits.longest)
    ready, stale = {}, set()
    for url, key in keys.items():
        entry = known.get(key)
        fresh_since = asked_at - options.rescan
        if entry and entry.listed and this and entry.seen >= this.number:
            fresh_since = -inf if options.reads_everything else fresh_since
        elif not trusted:
            continue
        if entry and entry.is_read_since(fresh_since):
            ready[url] = structs.replace(entry, url=url)
        else:
            stale.add(url)
    unready = tuple(url for url in keys if url not in ready)
    if stale:
        return Wanted(asked_at, tuple(urls.tidy(url) for url in unready if url in stale))
    if unready and not ((this := passes.serving(db, asked_at, options.rescan)) and this.is_finished):
        return Wanted(asked_at)
    taken, _ = _fill(ready.values(), request.options, FULL_BYTES)
    verdicts = (Record(url, verdict=AVOID if is_in_maze(urls.tidy(url)) else USE_HTTP) for url in unready)
    return ParcelContents([*taken, *verdicts])


def _holds(db: Connection, cursor: Cursor, counter: int, horizon: int) -> bool:
    end = db.value("SELECT coalesce(ended, $1) FROM epochs WHERE name = $2", counter, cursor.epoch)
    return end is not None and horizon <= max(cursor.change, cursor.floor) <= end


def _while_confirmed(entries: Iterable[FeedEntry], this: Pass) -> Iterable[FeedEntry]:
    """What a pass has not come to yet may be stale, and would then have to be sent twice."""
    for entry in entries:
        if not this.is_finished and entry.seen < this.number:
            return
        yield entry


def _fill(entries: Iterable[FeedEntry], options: SummaryOptions, room: int) -> tuple[list[FeedEntry], bool]:
    """The entries that fill the room, and whether there are more."""
    taken: list[FeedEntry] = []
    for entry in entries:
        if room <= 0:
            return taken, True
        taken.append(entry)
        room -= weight(entry, options)
    return taken, False


def _withdrawn(entry: FeedEntry) -> Record:
    if entry.is_gone:
        return Record(entry.url, status=entry.status)
    return Record(entry.url, verdict=AVOID if entry.is_avoided else USE_HTTP)
