"""Adding links and start URLs to the frontier. `policy.admission` says what each does."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing
from itertools import chain, islice
from typing import NamedTuple

from eros.core.addresses import Trust
from eros.core.records import read_record
from eros.core.urls import origin, tidy
from eros.policy.admission import NewWork, Referral, admit, is_outside
from eros.policy.links import Discovery, FoundLink, Plan, Role
from eros.policy.scope import Reach, Start
from eros.policy.states import State, UrlRow
from eros.policy.strategies import START_SCORE
from eros.runtime.connection import Connection, Contended, StorageError
from eros.store import schemes, scopes, sites
from eros.store.keys import by_site, key_of, keys
from eros.store.urls import UrlRows

_STARTS_AT_ONCE = 5000


class Added(NamedTuple):
    """How many URLs have become pending, and whether that gave work to a site that had none."""

    pending: int
    woke_sites: bool


def add(
    db: Connection,
    referrals: Collection[Referral],
    locked: Mapping[str, sites.SiteRow],
    plan: Plan,
    now: float,
) -> Added:
    """Every site that the links name is `locked`."""
    links = [*chain.from_iterable(referral.links for referral in referrals)]
    rows = UrlRows(db, dict.fromkeys([link.url for link in links]))
    from_pages = any(referral.origin for referral in referrals)
    outside = [url for url, row in rows.by_url.items() if from_pages and is_outside(row)]
    moved = [link.found.referrer for link in links if link.found.hops and link.found.referrer]
    in_scope = scopes.covered(db, outside + moved)
    redirects = _redirects(db, {link.url for link in links if link.detour})
    work, was_pending = dict[str, NewWork](), rows.pending
    for referral in referrals:
        for site, new in admit(referral, rows.by_url, in_scope, redirects, plan).items():
            work[site] = new.joined(work.get(site))
    rows.save()
    if db.shared and (unknown := set(map(origin, rows.keys)) - locked.keys()) and sites.lock(db, unknown):
        raise Contended  # Another robot has made a site's row, and so we should have had its lock.
    woke_sites = sites.wake(db, work, locked, now)
    scopes.open_scopes(db, [site + "/" for site, new in work.items() if new.whole], now)
    return Added(rows.pending - was_pending, woke_sites)


def unmet(db: Connection, links: Collection[FoundLink], at_hand: Mapping[str, UrlRow]) -> list[FoundLink]:
    """Of a feed's links. Having no depth or score, they add nothing to a page that is held or awaited."""
    page, received = Role.PAGE, State.RECEIVED
    held = {url for url, row in at_hand.items() if row.state == received and row.role == page}
    links = [link for link in links if link.url not in held or link.found.role is not page]
    wanted = [key_of(link.url) for link in links]
    query = """SELECT site, id FROM urls WHERE site = $1 AND id = ANY($2) AND role = 'page'
        AND (state = 'received' OR (state = 'pending' AND referrer IS NOT NULL))"""
    met = set(chain.from_iterable(db.gather(query, by_site(wanted))))
    return [
        link for key, link in zip(wanted, links, strict=True) if key not in met or link.found.role is not page
    ]


def add_starts(db: Connection, starts: Collection[Start], now: float) -> int:
    """Commits as it goes, so that a running robot is not kept waiting. Returns how many of them were news."""
    added = 0
    rest = _in_key_order(starts) if len(starts) > _STARTS_AT_ONCE else iter(starts)
    while batch := list(islice(rest, _STARTS_AT_ONCE)):
        added += db.transact(_add_starts, batch, now)
    return added


def _add_starts(db: Connection, starts: list[Start], now: float) -> int:
    links = defaultdict[tuple[Trust, Reach], list[FoundLink]](list)
    for start in starts:
        found = Discovery(depth=0, score=START_SCORE, start=start.path)
        links[Trust(start.trust), start.reach].append(FoundLink(tidy(start.url), found))
    locked = sites.lock(db, {origin(start.url) for start in starts})
    schemes.note(db, [start for start in starts if start.trust == Trust.TYPED])
    return add(
        db, [Referral(None, *terms, each) for terms, each in links.items()], locked, Plan(), now
    ).pending


def _in_key_order(starts: Iterable[Start]) -> Iterator[Start]:
    """In any other order, each commit would write every page of the indexes again. SQLite sorts on disk."""
    try:
        with closing(sqlite3.connect("")) as scratch:
            scratch.execute("CREATE TABLE starts (site, id, url, scope, scheme_typed, trust)")
            scratch.executemany(
                "INSERT INTO starts VALUES (?, ?, ?, ?, ?, ?)", (keys(each.url) + each for each in starts)
            )
            query = "SELECT url, scope, scheme_typed, trust FROM starts ORDER BY site, id, rowid"
            yield from map(Start._make, scratch.execute(query))
    except sqlite3.OperationalError as error:
        raise StorageError(f"cannot sort the start URLs in the temporary folder: {error}") from None


def _redirects(db: Connection, candidates: Collection[str]) -> set[str]:
    query = "SELECT record FROM records WHERE site = $1 AND id = $2 AND content_key IS NULL"
    found = zip(candidates, db.gather(query, map(key_of, candidates)), strict=True)
    return {url for url, rows in found if rows and read_record(rows[0][0]).location}
