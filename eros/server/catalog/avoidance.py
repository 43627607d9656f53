"""What the catalog can tell `Mazes` about a URL, and where their evidence is kept."""

from eros import summary
from eros.core import urls
from eros.core.digest import ANY_ROBOT
from eros.core.options import SummaryOptions
from eros.core.records import Record
from eros.policy.maze_options import MazeOptions
from eros.policy.mazes import Mazes
from eros.runtime.connection import Connection
from eros.server.catalog import catalog, documents
from eros.server.catalog.entries import SITEMAP, CatalogEntry

_COMPARED = SummaryOptions(keywords=0, parts=("title",))


def load(db: Connection, options: MazeOptions) -> Mazes:
    return Mazes(options, db.value("SELECT mazes FROM catalog"))


def leading(db: Connection, mazes: Mazes, targets: list[CatalogEntry], now: float) -> list[str]:
    """Why each target is avoided, up to the first that is to be read."""
    reasons = []
    for target in targets:
        is_new = target.status is None and not target.is_sitemap
        needed = mazes.needed_originals(target.url)
        if not is_new or (needed and len(_unknown(db, needed)) == len(needed)):
            break
        if not (reason := mazes.avoid(target.url, now, again=target.is_avoided)):
            break
        reasons.append(reason)
    _keep(db, mazes)
    return reasons


def learn(db: Connection, mazes: Mazes, old: CatalogEntry, new: CatalogEntry, now: float) -> bool:
    """Takes a page before its links are queued. Returns whether a maze has turned out to be none."""
    if not mazes.is_learning or new.status is None:
        return False
    if new.is_sitemap:  # What it lists is not stored with the mazes, so each pass tells them again.
        return mazes.exempt(link for link in catalog.links(db, new) if not link.startswith(SITEMAP))
    if new.fingerprint == old.fingerprint:
        return False
    links, has_opened = catalog.links(db, new), False
    if mazes.is_sample(new.url) and (page := _record(db, new.url)):
        original = next(filter(None, (_record(db, url) for url in mazes.compared_with(page))), None)
        has_opened = mazes.learn(page, original, _unknown(db, links), now, again=old.status is not None)
    mazes.notice(new.url, links, is_indexed=new.text_hash is not None)
    _keep(db, mazes)
    return has_opened


def _unknown(db: Connection, links: list[str]) -> list[str]:
    query = "SELECT key FROM frontier WHERE key = ANY($1) UNION SELECT key FROM entries WHERE key = ANY($1)"
    known = {key for (key,) in db.all(query, [urls.key(link) for link in links])}
    return [link for link in links if urls.key(link) not in known]


def _record(db: Connection, url: str) -> Record | None:
    pieces = db.one(
        """SELECT short_digest, content FROM entries JOIN documents USING (id)
        WHERE key = $1 AND short_digest IS NOT NULL""",
        urls.key(url),
    )
    return summary.project(documents.digest_in(*pieces), _COMPARED, ANY_ROBOT) if pieces else None


def _keep(db: Connection, mazes: Mazes) -> None:
    if mazes.is_changed:
        db.execute("UPDATE catalog SET mazes = $1", mazes.dump())
