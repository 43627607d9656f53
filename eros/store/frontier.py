"""Taking URLs in hand: the best that each of many sites has pending, or due for a revisit."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec import json

from eros.core.records import read_record
from eros.core.responses import Headers
from eros.policy.links import Discovery, Role
from eros.policy.outcomes import Relink
from eros.policy.states import IN_HAND, LATE, Event
from eros.policy.strategies import PENDING_COUNTED, Site
from eros.runtime.connection import Connection, Row
from eros.store import urls
from eros.store.scopes import Feed

# So much of each is given to a site at a time.
_RELINKS = 256
_FEEDS = 256

_JOINED = "urls LEFT JOIN records ON records.site = urls.site AND records.id = urls.id WHERE urls.site = $1"
_ENTRIES = f"""SELECT urls.id, urls.url, role, depth, referrer, score, hops, start, attempts, by_http,
    validators, content_key, checked_at, urgent FROM {_JOINED}"""
_BEST = "ORDER BY urgent DESC, score DESC, length(urls.url), urls.id LIMIT $2"


class Entry(NamedTuple):
    """A URL that is in hand. `held` is the duplicate key of the content that we hold for it, if any."""

    url: str
    found: Discovery
    attempts: int
    by_http: bool
    validators: Headers
    held: int | None
    is_new: bool = True


class Demand(NamedTuple):
    """How many URLs a visit can take, and the event that taking them is.

    Up to `revisits` are pages whose revisit is due, and more if too few are pending; None is for no revisits.
    With `feeds_first` it takes none while a feed is to be read, and with `in_order` while there are relinks.
    """

    most: int
    event: Event = Event.SELECTED
    revisits: int | None = None
    new_pages: bool = True
    feeds_first: bool = False
    in_order: bool = False


class Selection(NamedTuple):
    """`relinks` keep every depth at the fewest clicks, whatever the order of the crawl."""

    entries: list[Entry]
    feeds: list[Feed]
    relinks: list[Relink]


def select(db: Connection, demands: Mapping[int, Demand], now: float) -> dict[int, Selection]:
    """By site."""

    def ask(query: str, values: Mapping[int, Row]) -> dict[int, list[Row]]:
        return dict(zip(values, db.gather(query, [(site, *values[site]) for site in values]), strict=True))

    urls.move_each(db, Event.RETRY_DUE, "site = $1 AND retry_at <= $2", [(site, now) for site in demands])
    feeds = ask(
        """SELECT prefix, cursor FROM scopes WHERE site = $1 AND wanted_at IS NOT NULL
        ORDER BY length(prefix) LIMIT $2""",
        dict.fromkeys(demands, (_FEEDS,)),
    )
    relinks = ask(
        f"SELECT role, depth, record FROM {_JOINED} AND relink = 1 ORDER BY depth LIMIT $2",
        dict.fromkeys(demands, (_RELINKS,)),
    )
    ready = {
        site: demand
        for site, demand in demands.items()
        if not ((demand.feeds_first and feeds[site]) or (demand.in_order and relinks[site]))
    }
    pending: dict[int, list[Row]] = {}
    for new_pages, known in (True, ""), (False, "AND checked_at IS NOT NULL"):
        limits = {site: (each.most,) for site, each in ready.items() if each.new_pages == new_pages}
        pending |= ask(f"{_ENTRIES} AND state = 'pending' {known} {_BEST}", limits)
    # What is in hand may lead to more plain URLs, which those that may be in a maze must wait for.
    in_hand = ask(
        f"SELECT 1 FROM urls WHERE site = $1 AND ({urls.is_in(*IN_HAND)}) AND urgent > {LATE} LIMIT 1",
        {site: () for site, rows in pending.items() if rows and rows[0][-1] == LATE},
    )
    for site, rows in pending.items():
        if in_hand.get(site, True):
            pending[site] = [row for row in rows if row[-1] != LATE]
    overdue = ask(
        f"{_ENTRIES} AND revisit_at <= $3 ORDER BY revisit_at LIMIT $2",
        {site: (each.most, now) for site, each in ready.items() if each.revisits is not None},
    )
    taken = {site: _mixed(pending[site], overdue.get(site, []), each) for site, each in ready.items()}
    for event in Event.SELECTED, Event.REQUESTED:
        marked = [(site, list(rows)) for site, rows in taken.items() if rows and ready[site].event is event]
        urls.move_each(db, event, "site = $1 AND id = ANY($2)", marked)
    return {
        site: Selection(
            [_entry(row) for row in taken.get(site, {}).values()],
            [Feed(*row) for row in feeds[site]],
            [Relink(read_record(data), Discovery(Role(role), depth)) for role, depth, data in relinks[site]],
        )
        for site in demands
    }


def sizes(db: Connection, sites: Collection[int]) -> dict[int, Site]:
    found = db.gather(
        """SELECT pages, (SELECT count(*) FROM
            (SELECT 1 FROM urls WHERE site = $1 AND state = 'pending' LIMIT $2) AS waiting)
        FROM sites WHERE site = $1""",
        [(site, PENDING_COUNTED) for site in sites],
    )
    return {site: Site(*row) for site, (row,) in zip(sites, found, strict=True)}


def _mixed(pending: list[Row], overdue: list[Row], demand: Demand) -> dict[int, Row]:
    """By id, since a page may be both."""
    rows = {row[0]: row for row in (*overdue[: demand.revisits], *pending, *overdue)}
    return dict(list(rows.items())[: demand.most])


def _entry(row: Row) -> Entry:
    _, url, role, *found, attempts, by_http, validators, held, checked_at, _ = row
    headers = json.decode(validators, type=Headers) if validators else ()
    return Entry(
        url, Discovery(Role(role), *found), attempts, bool(by_http), headers, held, checked_at is None
    )
