"""Who links to a page: the store knows links only by where they start."""

from msgspec import Struct

from eros.apps.search.entries import ALIASES, key_of
from eros.runtime.connection import Connection


class Neighbour(Struct, frozen=True):
    url: str
    title: str | None


def links_in(db: Connection, url: str, most: int) -> tuple[int, list[Neighbour]]:
    """How many pages link to the URL or to one that leads to it, and those of the highest rank."""
    rows = db.all(
        f"""{ALIASES} SELECT count(*) OVER (), url, title FROM pages
        WHERE id IN (SELECT source FROM aliases JOIN links ON target = key) AND key <> $1
        ORDER BY rank DESC, url LIMIT $2""",
        key_of(url),
        most,
    )
    return rows[0][0] if rows else 0, [Neighbour(*row[1:]) for row in rows]


def titled(db: Connection, urls: list[str]) -> list[Neighbour]:
    return [Neighbour(url, db.value("SELECT title FROM pages WHERE key = $1", key_of(url))) for url in urls]
