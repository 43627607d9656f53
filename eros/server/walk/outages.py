"""The signs of an outage in what the walk reads, and the pages that it looks at for `policy.outages`."""

from collections.abc import AsyncIterator, Awaitable, Callable
from math import inf

from msgspec import Struct

from eros.core.responses import REDIRECTS, TEMPORARY_REDIRECTS
from eros.policy.judge import Failed
from eros.policy.outages import SAMPLED, Patience, Presence, Sighting, find_outage
from eros.runtime.connection import Connection
from eros.runtime.database import Database
from eros.server.catalog import catalog, passes
from eros.server.catalog.entries import CatalogEntry, Kept, Published, ReadResult, is_unread
from eros.server.walk.parsing import SourceDown

# A front page that has vanished by itself is given this long to come back.
_GRACE_SECONDS = 10.0
_HOPS = 3

ReadOne = Callable[[CatalogEntry], Awaitable[ReadResult]]


class Failing(Struct, frozen=True):
    """How many good pages in a row have failed. An application may do so behind a front page that holds."""

    count: int = 0
    since: float = 0
    reason: str = ""

    def after(self, read: passes.Read, now: float) -> "Failing":
        failing = self
        for target, outcome in read:
            if not isinstance(outcome, Failed):
                is_read = not is_unread(outcome)
                if is_read and target.status == 200 and not (target.is_index or target.is_sitemap):
                    failing = Failing()
            # A page that fails at every read is broken, and says nothing of the site.
            elif target.status is not None and (target.notified_at or target.confirmed_at == target.read_at):
                failing = Failing(failing.count + 1, failing.since or now, outcome.reason)
        return failing


def suggests_outage(target: CatalogEntry, outcome: ReadResult) -> bool:
    """A proxy may send every visitor to its notice of an outage."""
    diverted = (
        target.status == 200 and isinstance(outcome, Published) and outcome.status in TEMPORARY_REDIRECTS
    )
    return diverted or _is_lost(target, outcome)


async def check_site(site: str, database: Database, read: ReadOne, waited: float, patience: float) -> None:
    """Raises SourceDown. Where there is no front page, the first pages that we met speak for the site."""

    async def others() -> AsyncIterator[Sighting]:
        for page in await database.run(_first_pages):
            yield _sighting(page, await read(page))

    front = _sighting(*await _front_page(site, database, read))
    if reason := await find_outage(front, others(), waited, Patience(inf, _GRACE_SECONDS, patience)):
        raise SourceDown(reason)


def _sighting(target: CatalogEntry, outcome: ReadResult) -> Sighting:
    if isinstance(outcome, Failed):
        return Sighting(target.url, Presence.FAILED, outcome.reason)
    if isinstance(outcome, Kept) or (isinstance(outcome, Published) and outcome.status == 200):
        return Sighting(target.url, Presence.SERVED)
    return Sighting(target.url, Presence.VANISHED if _is_lost(target, outcome) else Presence.UNTOLD)


async def _front_page(site: str, database: Database, read: ReadOne) -> tuple[CatalogEntry, ReadResult]:
    """Where a visitor to the site's root ends up."""
    links = [f"{site}/"]
    for _ in range(_HOPS):
        [front] = await database.run(passes.targets, links[:1])
        outcome = await read(front)
        if not (isinstance(outcome, Published) and outcome.status in REDIRECTS and (links := outcome.links)):
            break
    return front, outcome


def _first_pages(db: Connection) -> list[CatalogEntry]:
    first = catalog.entries(db, "listed AND text_hash IS NOT NULL ORDER BY id LIMIT $1", SAMPLED)
    return passes.targets(db, [entry.url for entry in first])


def _is_lost(target: CatalogEntry, outcome: ReadResult) -> bool:
    if isinstance(outcome, Kept | Failed):
        return isinstance(outcome, Failed)
    missing = outcome.status >= 400 if isinstance(outcome, Published) else outcome.missing
    return missing and target.status is not None and target.status < 400
