"""What the store can tell `Mazes` about a page, and the URLs that they keep out."""

from collections.abc import Collection

from eros.core.records import Record, read_record
from eros.policy.maze_options import BY_SERVER, LEARNT
from eros.policy.states import Event, State
from eros.runtime.connection import Connection
from eros.store import urls
from eros.store.keys import key_of, url_key


def first_held(db: Connection, candidates: Collection[str]) -> Record | None:
    found = db.gather("SELECT record FROM records WHERE site = $1 AND id = $2", map(key_of, candidates))
    return next((read_record(rows[0][0]) for rows in found if rows), None)


def unknown(db: Connection, links: Collection[str]) -> list[str]:
    """The links that nothing has offered to the crawl."""
    return [url for url, row in urls.UrlRows(db, links).by_url.items() if row.state == State.NOT_FOLLOWED]


def reopen(db: Connection, sites: Collection[int]) -> None:
    """The URLs that learnt mazes kept out are to be judged again."""
    rows = [(site, LEARNT + "%") for site in sites]
    urls.move_each(db, Event.RULES_CHANGED, "site = $1 AND reason LIKE $2", rows)


def heed(db: Connection, site: int, use_http: Collection[str], avoided: Collection[str]) -> None:
    """Follows a server's verdicts. A start URL is read whatever the server says."""
    named = "site = $1 AND id = ANY($2)"
    if use_http:
        urls.move(
            db, Event.RULES_CHANGED, f"{named} AND reason = $3", site, [*map(url_key, use_http)], BY_SERVER
        )
    if avoided:
        linked = f"{named} AND start IS NULL AND role = 'page'"
        urls.move(db, Event.AVOIDED, linked, site, [*map(url_key, avoided)], BY_SERVER, sets="reason = $3")
