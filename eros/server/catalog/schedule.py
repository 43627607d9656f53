"""When each URL is next due to be read: ever later while it stays the same, and sooner on a sign of change.

Each function that takes `db` is part of a transaction on the catalog.
"""

from collections.abc import Collection, Iterable
from math import inf
from typing import NamedTuple

from msgspec import structs

from eros.core import urls
from eros.core.responses import REDIRECTS
from eros.policy.judge import Failed
from eros.policy.revisit import Revisits
from eros.runtime.connection import Connection
from eros.server.catalog import catalog
from eros.server.catalog.documents import dates_in
from eros.server.catalog.entries import SITEMAP, CatalogEntry, Kept, Published, ReadResult, Withheld

# An index tells of changes to other pages, so it is read this many times as often: hourly, by default.
_INDEX_SHARE = 24
# A page whose parent has changed waits for at most this part of the time that it has been unchanged.
_CHILD_SHARE = 8
# A sitemap that gives new dates to more pages than this, and to most, may simply date them all today.
_FEW = 5
_HOPS = 3

_SCHEDULED = "due_at IS NOT NULL AND (listed OR notified_at IS NOT NULL)"


class _Pointers(NamedTuple):
    """What a document says of other pages."""

    links: list[str]
    dates: dict[str, str]


class StoredEntry(NamedTuple):
    """`relinked`: the page now links to other pages than before."""

    entry: CatalogEntry
    relinked: bool = False


def store(
    db: Connection,
    revisits: Revisits,
    target: CatalogEntry,
    outcome: ReadResult,
    now: float,
    seen: int = 0,
    listed: bool = False,
) -> StoredEntry:
    """Keeps what a read gave, says when the URL is due again, and brings forward those that it tells of."""
    # A notice, or a change of its parent, may have reached the entry while it was being read.
    old = catalog.find(db, [target.key]).get(target.key, target) if target.id else target
    if isinstance(outcome, Kept) and outcome.unread:
        if seen and listed == old.listed:  # Most of a pass over a site that has settled.
            db.execute("UPDATE entries SET seen = $1 WHERE id = $2", seen, old.id)
            return StoredEntry(structs.replace(old, seen=seen))
        return StoredEntry(
            catalog.store(db, old, catalog.revised(db, old, outcome, now, seen, listed), outcome)
        )
    if isinstance(outcome, Kept | Failed) and old.status is None:
        outcome = Withheld(outcome.reason if isinstance(outcome, Failed) else "it could not be read")
    new = catalog.revised(db, old, outcome, now, seen, listed)
    has_changed, relinked = old.due_at is None or _version(old) != _version(new), False
    if old.id and (after := _new_pointers(old, outcome)):
        before = _Pointers(catalog.links(db, old), catalog.dates(db, old))
        relinked = set(before.links) != set(after.links)
        has_changed = has_changed or before.dates != after.dates or _leads_further(db, before, after)
        if has_changed:
            _bring_forward(db, revisits, old, before, after)

    new = _rescheduled(old, new, revisits, has_changed)
    if isinstance(outcome, Withheld) and outcome.unread:
        new = structs.replace(new, due_at=None)
    if old.notified_at is not None and old.notified_at > now:
        new = structs.replace(new, notified_at=old.notified_at, due_at=0, confirmed_at=0)
    return StoredEntry(catalog.store(db, old, new, outcome), relinked)


def notify(db: Connection, changed: Collection[str], now: float) -> int:
    """Makes these URLs due at once, and their copies too old to serve. Returns how many the catalog has."""
    keys = [prefix + urls.key(url) for url in changed for prefix in ("", SITEMAP)]
    update = "UPDATE entries SET notified_at = $1, due_at = 0, confirmed_at = 0 WHERE key = ANY($2)"
    return db.execute(update, now, keys)


def has_notices(db: Connection, before: float) -> bool:
    """Whether a page that was notified by this time is yet to be read."""
    query = f"SELECT 1 FROM entries WHERE {_SCHEDULED} AND due_at <= 0 AND notified_at <= $1 LIMIT 1"
    return bool(db.value(query, before))


def due(db: Connection, by: float, count: int) -> list[CatalogEntry]:
    """The most overdue entries. Those that were notified are due by time 0."""
    return list(catalog.entries(db, f"{_SCHEDULED} AND due_at <= $1 ORDER BY due_at LIMIT $2", by, count))


def next_due(db: Connection) -> float:
    return float(db.value(f"SELECT coalesce(min(due_at), $1) FROM entries WHERE {_SCHEDULED}", inf))


def mark_indexes(db: Connection, seeds: list[str]) -> None:
    """The indexes are the pages that a pass starts from, after redirects, and the feeds that they link to."""
    starts: dict[str, CatalogEntry] = {}
    for _ in range(_HOPS):
        found = _find(db, seeds)
        starts |= {entry.key: entry for entry in found if not entry.is_sitemap}
        seeds = [link for entry in found if entry.status in REDIRECTS for link in catalog.links(db, entry)]
    linked = [urls.key(link) for entry in starts.values() for link in catalog.links(db, entry)]
    query = "SELECT key FROM entries JOIN documents USING (id) WHERE key = ANY($1) AND dates IS NOT NULL"
    keys = [*starts, *(key for (key,) in db.all(query, linked))]
    db.execute("UPDATE entries SET is_index = NOT is_index WHERE is_index != (key = ANY($1))", keys)


def fit(db: Connection, revisits: Revisits, now: float) -> None:
    """For a start of the server, whose options and clock may differ from those that made the schedule."""
    db.execute("UPDATE entries SET notified_at = $1 WHERE notified_at > $1", now)
    # No interval is as long as twice the time for which the page had been unchanged.
    fitted = "read_at + max($1, min(due_at - read_at, 2 * (read_at - unchanged_since), $2))"
    db.execute(
        f"UPDATE entries SET due_at = {fitted} WHERE notified_at IS NULL AND abs(due_at - ({fitted})) > 0.01",
        revisits.shortest,
        revisits.longest,
    )


def _rescheduled(old: CatalogEntry, new: CatalogEntry, revisits: Revisits, has_changed: bool) -> CatalogEntry:
    """A change makes us forget the page's history, since one edit is often followed by another."""
    visits, since = (0, new.read_at) if has_changed else (old.visits + 1, old.unchanged_since)
    interval = revisits.interval(visits, 0, new.read_at - since)
    if has_changed and not old.visits and old.notified_at is None:
        interval = max(interval, min(2 * (new.read_at - old.read_at), _restless_wait(old, new, revisits)))
    if new.status == 200 and (old.is_index or new.is_sitemap):
        interval = max(interval / _INDEX_SHARE, revisits.shortest)
    return structs.replace(
        new,
        visits=visits,
        unchanged_since=since,
        is_index=old.is_index,
        due_at=new.read_at + interval,
        notified_at=None,
    )


def _restless_wait(old: CatalogEntry, new: CatalogEntry, revisits: Revisits) -> float:
    """The longest wait for a page that differs at every read, which is often a mere effect of being read."""
    if old.status != new.status:
        return 0
    if new.status in REDIRECTS or (new.text_hash and new.text_hash == old.text_hash):
        return revisits.longest  # It leads to a random page, or has a token in a link's path.
    has_same_words = new.gist is not None and new.gist == old.gist  # It has a clock, or counts its views.
    return revisits.longest / _INDEX_SHARE if has_same_words else 0


def _version(entry: CatalogEntry) -> object:
    """What counts as a change. A token in a page's head or links differs at each read, and does not."""
    has_failed = entry.confirmed_at < entry.read_at
    return entry.status, entry.text_hash or entry.gist or entry.fingerprint, has_failed


def _new_pointers(old: CatalogEntry, outcome: ReadResult) -> _Pointers | None:
    """None unless the outcome takes the place of a document."""
    if isinstance(outcome, Published) and outcome.entry.fingerprints != old.fingerprints:
        dates = outcome.document.dates
        return _Pointers(outcome.links, dates_in(dates) if dates else {})
    return (
        _Pointers([*outcome.links], {}) if isinstance(outcome, Withheld) and old.status is not None else None
    )


def _leads_further(db: Connection, before: _Pointers, after: _Pointers) -> bool:
    """Whether there is now a link to a page that we do not know, by a path that there was none to."""
    paths = {link.partition("?")[0] for link in before.links}
    gained = {urls.key(link) for link in after.links if link.partition("?")[0] not in paths}
    return len(_find(db, gained)) < len(gained)


def _bring_forward(
    db: Connection, revisits: Revisits, parent: CatalogEntry, before: _Pointers, after: _Pointers
) -> None:
    """The pages that a changed parent singles out are due as soon as may be, and its others sooner."""
    singled_out = _singled_out(before, after)
    is_sweeping = len(singled_out) > max(_FEW, len(after.links) / 2)
    due_at = {} if is_sweeping else {each.id: each.read_at for each in _find(db, singled_out)}
    if is_sweeping or not parent.is_sitemap:
        for child in _find(db, after.links):
            unchanged = min(child.read_at - child.unchanged_since, revisits.longest)
            # A parent that changes far more often than its child says nothing of it.
            if parent.read_at - parent.unchanged_since >= unchanged / _CHILD_SHARE:
                due_at.setdefault(child.id, child.read_at + unchanged / _CHILD_SHARE)
    db.many(
        "UPDATE entries SET due_at = min(due_at, max($1, read_at + $2)) WHERE id = $3",
        [(moment, revisits.shortest, id) for id, moment in due_at.items()],
    )


def _singled_out(before: _Pointers, after: _Pointers) -> Collection[str]:
    """The links with a new date. Without dates, those that are new or have moved up, as in a list of news."""
    if after.dates:
        return [link for link, date in after.dates.items() if before.dates.get(link) != date]
    kept = set(before.links) & set(after.links)
    old, new = ([link for link in dict.fromkeys(each.links) if link in kept] for each in (before, after))
    places = {link: place for place, link in enumerate(old)}
    return (set(after.links) - kept) | {link for place, link in enumerate(new) if place < places[link]}


def _find(db: Connection, links: Iterable[str]) -> list[CatalogEntry]:
    return list(catalog.find(db, [urls.key(link) for link in links]).values())
