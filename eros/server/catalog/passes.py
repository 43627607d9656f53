"""A pass over the site, as transactions on the catalog: any of them may be the last before a restart."""

from collections.abc import Collection, Iterable, Iterator
from math import inf
from typing import Literal
from zlib import crc32

from msgspec import Struct, structs

from eros.core import urls
from eros.core.responses import GONE
from eros.policy import traps
from eros.policy.maze_options import LEARNT
from eros.policy.mazes import Mazes
from eros.runtime.connection import Connection
from eros.server.catalog import avoidance, catalog, schedule
from eros.server.catalog.entries import SITEMAP, CatalogEntry, Published, ReadResult, Withheld
from eros.server.publication import PublisherOptions

# The states of the frontier, in the order of reading. What may be in a maze waits in those from _LATE on.
# A barren link waits until the end, since another page may yet give it.
_READ, _PRIORITIZED, _PENDING, _LATE, _BARREN = 0, 1, 2, 3, 100
_LATE_GROUPS = 8

_FULL = Withheld("the catalog is full (--max-catalog)", unread=True)

Read = list[tuple[CatalogEntry, ReadResult]]


class Pass(Struct, frozen=True):
    """A pass follows `links`, then reads the `leftovers`: the listed pages that no link has led to.

    It is outdated once robots.txt, or the links of a page that it has passed, are found to have changed.
    """

    number: int
    started: float
    worked: float = 0
    stage: Literal["links", "leftovers", "finished"] = "links"
    found: int = 0
    truncated: bool = False
    ended: float = 0
    outdated_at: float | None = None

    @property
    def is_finished(self) -> bool:
        return self.stage == "finished"

    def serves(self, asked_at: float, rescan: float) -> bool:
        """A pass does not age while it works, or a slow site would be walked anew for every robot."""
        if self.is_finished and self.outdated_at is not None and self.outdated_at <= asked_at:
            return False
        return self.started + (self.worked + rescan if rescan else 0) >= asked_at


def latest(db: Connection) -> list[Pass]:
    """The last pass that finished, then the one under way; either may be lacking."""
    return [Pass(*row) for row in db.all("SELECT * FROM passes ORDER BY number")]


def last(db: Connection) -> Pass | None:
    return next(reversed(latest(db)), None)


def serving(db: Connection, asked_at: float, rescan: float) -> Pass | None:
    """The earliest pass that is fresh enough for a robot that asked at this time."""
    return next((each for each in latest(db) if each.serves(asked_at, rescan)), None)


def begin(db: Connection, options: PublisherOptions, seeds: list[str], now: float) -> Pass:
    number = db.value("SELECT coalesce(max(number), 0) + 1 FROM passes")
    return _saved(db, _extend(db, options, Pass(number, now), seeds, _PENDING))


def upcoming(db: Connection, count: int) -> tuple[list[CatalogEntry], bool]:
    """What to read next, and whether the links to it are barren.

    It comes in the order of URLs, which change numbers then follow: neighbours in a parcel compress well.
    """
    rows = db.all("SELECT link, state FROM frontier WHERE state > 0 ORDER BY state, key LIMIT $1", count)
    first = rows[0][1] if rows else None
    return targets(db, [link for link, state in rows if state == first]), first == _BARREN


def prioritize(db: Connection, key: str) -> bool:
    """Whether the pass under way has found this URL and is yet to read it. If so, it now comes first."""
    update = "UPDATE frontier SET state = $1 WHERE key = $2 AND state IN ($1, $3)"
    return bool(db.execute(update, _PRIORITIZED, key, _PENDING))


def targets(db: Connection, links: list[str]) -> list[CatalogEntry]:
    """The entry of each link, which is a blank one if the catalog has none."""
    by_key = _by_key(links)
    known = catalog.find(db, list(by_key))
    return [known.get(key) or CatalogEntry(None, key, by_key[key].removeprefix(SITEMAP)) for key in by_key]


def record(
    db: Connection, options: PublisherOptions, mazes: Mazes, this: Pass, read: Read, read_at: float
) -> Pass:
    """Keeps what a step of the pass has read, and queues what that leads to."""
    links: dict[str, None] = {}
    barren: set[str] = set()
    db.execute("UPDATE frontier SET state = $1 WHERE key = ANY($2)", _READ, [each.key for each, _ in read])
    for target, outcome in _within_bounds(db, options, read):
        this = structs.replace(this, truncated=True) if outcome is _FULL else this
        gone = (outcome.status if isinstance(outcome, Published) else target.status) in GONE
        # A truncated pass cannot tell that no link reaches a page.
        listed = this.stage == "links" or (this.truncated and not gone)
        entry, _ = schedule.store(db, options.revisits, target, outcome, read_at, this.number, listed)
        if avoidance.learn(db, mazes, target, entry, read_at):
            _reopen(db, read_at)
        if this.stage == "links":
            found = outcome.links if isinstance(outcome, Published) else catalog.links(db, entry)
            spent = _barren(db, entry, found)
            links |= dict.fromkeys([link for link in found if link not in spent] if spent else found)
            barren |= spent
    this = _extend(db, options, this, links, _PENDING, mazes)
    return _saved(db, _extend(db, options, this, sorted(barren), _BARREN))


def record_named(db: Connection, options: PublisherOptions, mazes: Mazes, read: Read, read_at: float) -> None:
    """Keeps what was read outside any pass, because it was asked for, notified or due."""
    for target, outcome in _within_bounds(db, options, read):
        # A trusted robot leaves traps to us, and could ask its way down one for ever.
        if target.status is None and isinstance(outcome, Published) and outcome.traits:
            repeats = catalog.repeats(db, outcome.traits.gist, target.key, 0, traps.MOST_REPEATS)
            outcome = Withheld(traps.BARREN) if repeats == traps.MOST_REPEATS else outcome
        entry, relinked = schedule.store(db, options.revisits, target, outcome, read_at)
        if avoidance.learn(db, mazes, target, entry, read_at):
            _reopen(db, target.notified_at or read_at)
        if relinked and entry.listed:
            outdate(db, target.notified_at or read_at, up_to=entry.seen)


def notify(db: Connection, changed: Collection[str], has_robots: bool, now: float) -> int:
    """`schedule.notify`, and robots.txt too if that is among the changed."""
    if has_robots:
        db.execute("UPDATE catalog SET robots_read_at = NULL")
        outdate(db, now)
    return schedule.notify(db, changed, now) + has_robots


def outdate(db: Connection, since: float, up_to: float = inf) -> None:
    """Notes that the passes up to this number would now reach other pages."""
    db.execute("UPDATE passes SET outdated_at = $1 WHERE outdated_at IS NULL AND number <= $2", since, up_to)


def advance(db: Connection, options: PublisherOptions, this: Pass, now: float) -> Pass:
    """Goes on to the next stage, once nothing is upcoming."""
    db.execute("DELETE FROM frontier")
    if this.stage == "links":
        leftovers = "SELECT key, key, $1 FROM entries WHERE listed AND seen < $2"
        db.execute(f"INSERT INTO frontier {leftovers}", _PENDING, this.number)
        return _saved(db, structs.replace(this, stage="leftovers"))
    catalog.forget_unlisted(db, this.started if _is_full(db, options) else now - catalog.TOMBSTONE_SECONDS)
    db.execute("DELETE FROM passes WHERE number < $1", this.number)
    return _saved(db, structs.replace(this, stage="finished", ended=now))


def _reopen(db: Connection, now: float) -> None:
    """The URLs of learnt mazes are judged again, by the pass under way or else by the next."""
    if (this := last(db)) and this.stage == "links":
        avoided = "SELECT key FROM entries WHERE withheld LIKE $3"
        db.execute(
            f"UPDATE frontier SET state = $1 WHERE state = $2 AND key IN ({avoided})",
            _LATE,
            _READ,
            LEARNT + "%",
        )
    else:
        outdate(db, now)


def _late_state(link: str) -> int:
    """The fewest parameters come first. Among equals the order is mixed, so that a sample is a fair one."""
    return (
        _LATE
        + min(link.count("="), _LATE_GROUPS) * _LATE_GROUPS
        + crc32(urls.target(link).encode()) % _LATE_GROUPS
    )


def _barren(db: Connection, entry: CatalogEntry, links: list[str]) -> set[str]:
    if entry.gist is None:
        return set()
    repeats = catalog.repeats(db, entry.gist, entry.key, entry.seen, traps.MOST_REPEATS)
    return traps.barren(entry.url, links, repeats)


def _extend(
    db: Connection,
    options: PublisherOptions,
    this: Pass,
    links: Iterable[str],
    state: int,
    mazes: Mazes | None = None,
) -> Pass:
    if not (new := _by_key(links)):
        return this
    for key, held in db.all("SELECT key, state FROM frontier WHERE key = ANY($1)", list(new)):
        del new[key]
        if (held, state) == (_BARREN, _PENDING):
            db.execute("UPDATE frontier SET state = $1 WHERE key = $2", state, key)
    admitted = catalog.find(db, list(new)).keys() if _is_full(db, options) else new.keys()
    late = mazes.late_among(key for key in admitted if not key.startswith(SITEMAP)) if mazes else ()
    taken = [(key, link, state) for key, link in new.items() if key in admitted and key not in late]
    taken += [(key, link, _late_state(link)) for key, link in new.items() if key in late]
    del taken[max(options.max_pages - this.found, 0) :]
    db.many("INSERT INTO frontier VALUES ($1, $2, $3)", taken)
    truncated = this.truncated or len(taken) < len(new)
    return structs.replace(this, found=this.found + len(taken), truncated=truncated)


def _within_bounds(
    db: Connection, options: PublisherOptions, read: Read
) -> Iterator[tuple[CatalogEntry, ReadResult]]:
    """A full catalog keeps its pages up to date, and takes no others."""
    room = options.catalog_bytes - catalog.bytes_used(db)
    for target, outcome in read:
        if isinstance(outcome, Published) and target.status is None:
            if room > 0:
                room -= sum(len(piece) for piece in outcome.document if piece)
            else:
                outcome = _FULL
        yield target, outcome


def _by_key(links: Iterable[str]) -> dict[str, str]:
    """The first spelling of each."""
    found: dict[str, str] = {}
    for link in links:
        found.setdefault(urls.key(link), link)
    return found


def _is_full(db: Connection, options: PublisherOptions) -> bool:
    return catalog.bytes_used(db) >= options.catalog_bytes


def _saved(db: Connection, this: Pass) -> Pass:
    outdated_at = db.value("SELECT outdated_at FROM passes WHERE number = $1", this.number)
    this = structs.replace(this, outdated_at=outdated_at)
    db.execute("REPLACE INTO passes VALUES ($1, $2, $3, $4, $5, $6, $7, $8)", *structs.astuple(this))
    return this
