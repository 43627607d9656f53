"""What a command in another process reads of the catalog, whether or not the server runs."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from eros.core import urls
from eros.policy.maze_options import MAZE
from eros.server.catalog.catalog import FILE, bytes_used, open_catalog
from eros.server.catalog.entries import SITEMAP

_LISTED = "FROM entries WHERE listed AND key LIKE 'http%'"


class CatalogFigures(NamedTuple):
    """These become fields of `Status`."""

    catalog: dict[str, int]
    last_pass_at: float | None = None
    oldest_copy_at: float | None = None
    last_read_at: float | None = None
    truncated: bool = False


def read_figures(state: Path) -> CatalogFigures:
    """Empty if there is no catalog yet."""
    if not (state / FILE).exists():
        return CatalogFigures({})
    with closing(open_catalog(state, read_only=True)) as db, db.reading():
        avoided = db.value(f"SELECT count(*) {_LISTED} AND withheld LIKE $1", MAZE + "%")
        counts = {
            "pages": db.value(f"SELECT count(*) {_LISTED} AND status = 200"),
            "withheld": db.value(f"SELECT count(*) {_LISTED} AND status IS NULL") - avoided,
            "avoided": avoided,
            "unread": db.value("SELECT count(*) FROM frontier WHERE state > 0"),
            "passes": db.value("SELECT coalesce(max(number), 0) FROM passes"),
            "bytes": bytes_used(db),
        }
        [(ended, truncated)] = db.all("SELECT max(ended), truncated FROM passes WHERE stage = 'finished'")
        copies = f"{_LISTED} AND status = 200 AND confirmed_at > 0"
        [(oldest, newest)] = db.all(f"SELECT min(confirmed_at), max(confirmed_at) {copies}")
    return CatalogFigures(counts, ended or None, oldest, newest, bool(truncated))


def unlisted(state: Path, given: list[str]) -> list[str]:
    """Those of the URLs that no pass has reached."""
    if not (state / FILE).exists():
        return given
    keys = [prefix + urls.key(url) for url in given for prefix in ("", SITEMAP)]
    with closing(open_catalog(state, read_only=True)) as db, db.reading():
        rows = db.all("SELECT key FROM entries WHERE listed AND key = ANY($1)", keys)
    listed = {key.removeprefix(SITEMAP) for (key,) in rows}
    return [url for url in given if urls.key(url) not in listed]
