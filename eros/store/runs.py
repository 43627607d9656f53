"""What a crawl keeps of its options, and what a new run of it sets going."""

from collections.abc import Mapping
from typing import Any, TypeVar

from msgspec import json

from eros.core.errors import UsageError
from eros.core.options import RecordOptions
from eros.policy.states import Event
from eros.runtime.connection import Connection
from eros.store import requests, robots, scopes, sites, urls
from eros.summary import VERSION

T = TypeVar("T")

_HAS_WORK = """((SELECT 1 FROM urls WHERE urls.site = sites.site AND state = 'pending' LIMIT 1) = 1 OR
    (SELECT 1 FROM scopes WHERE scopes.site = sites.site AND wanted_at IS NOT NULL LIMIT 1) = 1)"""


def record_options(db: Connection) -> RecordOptions:
    return _setting(db, "recipe", RecordOptions) or RecordOptions()


def adopt_options(db: Connection, choices: Mapping[str, Any], refresh: bool) -> RecordOptions:
    """The stored ones, with the choices that this run makes. They may differ only on a refresh."""
    stored = record_options(db)
    wanted = stored.given(choices)
    if wanted.assets and wanted.summary.type != "T":
        raise UsageError("--assets needs --type T, which keeps what is fetched")
    if wanted != stored and db.value("SELECT 1 FROM records LIMIT 1"):
        if not refresh:
            raise UsageError(
                f"this crawl was made with {_difference(stored, wanted)}:"
                " add --refresh to read every page again, or use another --state"
            )
        _forget_reads(db, "TRUE")
        if wanted.assets > stored.assets:  # A page that has not changed offers its links only when told to.
            db.execute("UPDATE urls SET relink = 1 WHERE checked_at IS NOT NULL")
    _keep(db, "recipe", wanted)
    return wanted


def _adopt_summarizer(db: Connection, now: float) -> None:
    """After another summarizer, no page may be passed over as unchanged until ours has read it once."""
    if _setting(db, "summarizer", int) == VERSION:  # Release 0.1.0 kept no such setting.
        return
    _keep(db, "summarizer", VERSION)
    if db.value("SELECT 1 FROM records LIMIT 1"):
        _keep(db, "outdated_before", now)
        _forget_validators(db, "TRUE")
        db.execute("UPDATE sites SET probe = NULL WHERE probe IS NOT NULL")
        scopes.start_over(db)


def outdated_pages(db: Connection) -> int:
    """How many pages are still as another summarizer made them."""
    if (before := _setting(db, "outdated_before", float)) is None:
        return 0
    query = "SELECT count(*) FROM records JOIN urls USING (site, id) WHERE content_key IS NOT NULL"
    return int(db.value(f"{query} AND checked_at < $1", before))


def finish_upgrade(db: Connection) -> None:
    """For a crawl that has no `outdated_pages`, which are then not counted again."""
    if db.execute("DELETE FROM settings WHERE name = 'outdated_before'"):
        db.execute("UPDATE sites SET has_login = 0 WHERE has_login = -1")  # None of their pages needed one.


def enter(
    db: Connection, robot: str, choices: Mapping[str, Any], rules: str, refreshing: bool, now: float
) -> RecordOptions:
    """Begins a run, or joins the one that other robots have under way, undoing none of their work."""
    db.exclude("run")
    if not db.shared:
        robots.dismiss_all(db)
    others = robots.present(db)
    robots.renew(db, robot)
    if others:
        _join(db, choices, rules, now)
    else:
        _adopt_summarizer(db, now)
        adopt_options(db, choices, refreshing)
        begin(db, rules, now)
        if refreshing:
            requests.close_named(db)
    # Robots that are started together, with one command line, refresh once.
    if refreshing and _setting(db, "refresher", str) not in others:
        _keep(db, "refresher", robot)
        refresh(db, now)
    return record_options(db)


def _join(db: Connection, choices: Mapping[str, Any], rules: str, now: float) -> None:
    stored = record_options(db)
    if (wanted := stored.given(choices)) != stored:
        raise UsageError(f"other robots are at work on this crawl with {_difference(stored, wanted)}")
    if _setting(db, "summarizer", int) not in (None, VERSION):
        raise UsageError("other robots are at work on this crawl with another version of EROS")
    if _setting(db, "rules", str) != rules:
        _keep(db, "rules", "mixed")  # The next run judges again what any of us has kept out.
    sites.wake_where(db, f"due > $1 AND {_HAS_WORK}", now)


def begin(db: Connection, rules: str, now: float) -> None:
    """Takes up what the last run left: passing failures, and whatever its `rules` kept out if ours differ."""
    events = [Event.RUN_BEGAN] + [Event.OPTIONS_CHANGED] * (_setting(db, "rules", str) != rules)
    _keep(db, "rules", rules)
    # A feed that was wanted when its site went down is wanted still.
    unread = "wanted_at IS NULL AND (SELECT robots_at FROM sites WHERE sites.site = scopes.site) IS NULL"
    sites.wake_where(db, f"site IN (SELECT site FROM scopes WHERE {unread})", now)
    db.execute(f"UPDATE scopes SET wanted_at = $1 WHERE {unread}", now)
    for event in events:
        sites.wake_where(db, f"site IN (SELECT site FROM urls WHERE {urls.sources(event)})", now)
        urls.move(db, event, "TRUE")
    sites.wake_where(db, f"due > $1 AND {_HAS_WORK}", now)


def refresh(db: Connection, now: float) -> None:
    """Everything is due now. A page that a feed keeps fresh needs no request of its own."""
    db.execute("UPDATE sites SET robots_at = NULL, eros_after = 0")  # First, since it locks them.
    urls.move(db, Event.REFRESHED, "fed = 0")
    db.execute("UPDATE scopes SET wanted_at = $1", now)
    sites.wake_where(db, _HAS_WORK, now)


def read_again(db: Connection, site_keys: list[int], now: float) -> None:
    """Every page of these sites is read whole, although it may not have changed."""
    for site in site_keys:
        urls.move(db, Event.FEED_LOST, "site = $1 AND fed = 1", site)
        _forget_reads(db, "site = $1", site)
        urls.move(db, Event.REFRESHED, "site = $1", site)
        db.execute("UPDATE scopes SET wanted_at = $2 WHERE site = $1", site, now)


def _forget_reads(db: Connection, where: str, *values: object) -> None:
    """Neither door may pass over a page of these sites as unchanged."""
    _forget_validators(db, where, *values)
    db.execute(f"UPDATE urls SET fed = 0 WHERE {where} AND fed = 1", *values)
    db.execute(f"UPDATE scopes SET cursor = NULL WHERE {where}", *values)


def _forget_validators(db: Connection, where: str, *values: object) -> None:
    db.execute(f"UPDATE records SET validators = NULL WHERE {where} AND validators IS NOT NULL", *values)


def forgive_servers(db: Connection) -> None:
    db.execute("UPDATE sites SET eros_after = 0 WHERE eros_after > 0")


def wake_for_revisits(db: Connection, now: float) -> float | None:
    """Returns when the next one falls due."""
    sites.wake_where(db, "revisit_at <= $1", now)
    db.execute("UPDATE sites SET revisit_at = NULL WHERE revisit_at <= $1", now)
    soonest: float | None = db.value("SELECT min(revisit_at) FROM sites WHERE revisit_at IS NOT NULL")
    return soonest


def forget_history(db: Connection, before: float) -> None:
    db.execute("DELETE FROM history WHERE at < $1", before)
    db.execute("DELETE FROM addresses WHERE last_seen < $1", before)


def dropped_parcels(db: Connection) -> int:
    return _setting(db, "dropped", int) or 0


def count_dropped(db: Connection, more: int) -> None:
    db.exclude("dropped")
    _keep(db, "dropped", dropped_parcels(db) + more)


def _setting(db: Connection, name: str, kind: type[T]) -> T | None:
    value = db.value("SELECT value FROM settings WHERE name = $1", name)
    return None if value is None else json.decode(value, type=kind)


def _keep(db: Connection, name: str, value: object) -> None:
    db.execute(
        "INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2",
        name,
        json.encode(value).decode(),
    )


def _difference(stored: RecordOptions, wanted: RecordOptions) -> str:
    name, was = next((name, was) for name, was in stored.choices().items() if wanted.choices()[name] != was)
    return f"another --{name} ({_spelt(name, was)})"


def _spelt(name: str, value: object) -> str:
    if value is None:
        return "all" if name == "words" else "none"
    return (
        (",".join(map(str, value)) or "none")
        if isinstance(value, tuple)
        else str(value).replace("False", "off").replace("True", "on")
    )
