"""What a crawl keeps of its options, and what a new run of it sets going."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from msgspec import Struct, json
from msgspec.structs import replace

from eros.core.errors import UsageError
from eros.core.option_types import flag
from eros.core.options import Selectors, SummaryOptions
from eros.runtime.connection import Connection
from eros.store import requests, robots

T = TypeVar("T")


class Recipe(Struct, frozen=True):
    """What the crawl's records hold. It is the same for all of them, so it is stored."""

    summary: SummaryOptions = SummaryOptions()
    selectors: Selectors = Selectors()
    assets: Annotated[bool, flag("With --type T, also fetch images and styles.", negatable=True)] = False

    def choices(self) -> dict[str, Any]:
        """By the names of the options."""
        parts = self.summary, self.selectors
        named = {name: getattr(part, name) for part in parts for name in part.__struct_fields__}
        return named | {"assets": self.assets}

    def given(self, choices: Mapping[str, Any]) -> "Recipe":
        def chosen(part: Struct) -> dict[str, Any]:
            return {name: choices[name] for name in part.__struct_fields__ if name in choices}

        return Recipe(
            replace(self.summary, **chosen(self.summary)),
            replace(self.selectors, **chosen(self.selectors)),
            choices.get("assets", self.assets),
        )


def recipe(db: Connection) -> Recipe:
    return _setting(db, "recipe", Recipe) or Recipe()


def adopt_recipe(db: Connection, choices: Mapping[str, Any], refresh: bool) -> Recipe:
    """The stored recipe, with the choices that this run makes. They may differ only on a refresh."""
    stored = recipe(db)
    wanted = stored.given(choices)
    if wanted.assets and wanted.summary.type != "T":
        raise UsageError("--assets needs --type T, which keeps what is fetched")
    if wanted != stored and db.value("SELECT 1 FROM records LIMIT 1"):
        if not refresh:
            raise UsageError(
                f"this crawl was made with {_difference(stored, wanted)}:"
                " add --refresh to read every page again, or use another --state"
            )
        db.execute("UPDATE records SET conditions = NULL WHERE conditions IS NOT NULL")
        db.execute("UPDATE urls SET fed = 0 WHERE fed = 1")
        db.execute("UPDATE scopes SET cursor = NULL")
        if wanted.assets > stored.assets:  # A page that has not changed offers its links only when told to.
            db.execute("UPDATE urls SET relink = 1 WHERE checked_at IS NOT NULL")
    _keep(db, "recipe", wanted)
    return wanted


def enter(
    db: Connection, robot: str, choices: Mapping[str, Any], rules: str, refreshing: bool, now: float
) -> Recipe:
    """Begins a run, or joins the one that other robots have under way, undoing none of their work."""
    db.exclude("run")
    if not db.shared:
        robots.dismiss_all(db)
    others = robots.present(db)
    robots.renew(db, robot)
    if others:
        _join(db, choices, rules, now)
    else:
        adopt_recipe(db, choices, refreshing)
        begin(db, rules, now)
        if refreshing:
            requests.close_named(db)
    # Robots that are started together, with one command line, refresh once.
    if refreshing and _setting(db, "refresher", str) not in others:
        _keep(db, "refresher", robot)
        refresh(db, now)
    return recipe(db)


def _join(db: Connection, choices: Mapping[str, Any], rules: str, now: float) -> None:
    stored = recipe(db)
    if (wanted := stored.given(choices)) != stored:
        raise UsageError(f"other robots are at work on this crawl with {_difference(stored, wanted)}")
    if _setting(db, "rules", str) != rules:
        _keep(db, "rules", "mixed")  # The next run judges again what any of us has kept out.
    _wake_sites(db, now)


def begin(db: Connection, rules: str, now: float) -> None:
    """Takes up what the last run left: passing failures, and whatever its `rules` kept out if ours differ."""
    causes = ["passing"] if _setting(db, "rules", str) == rules else ["passing", "rule", "strategy"]
    _keep(db, "rules", rules)
    # A feed that was wanted when its site went down is wanted still.
    db.execute(
        """UPDATE scopes SET wanted_at = $1 WHERE wanted_at IS NULL AND site IN
            (SELECT site FROM sites WHERE robots_at IS NULL)""",
        now,
    )
    db.execute(
        """UPDATE urls SET state = 'pending', cause = NULL, reason = NULL, attempts = 0
        WHERE cause = ANY($1) AND retry_at IS NULL""",
        causes,
    )
    # Whoever was turned away at a start URL comes back with credentials, or other headers.
    db.execute(
        """UPDATE urls SET state = 'pending', cause = NULL, reason = NULL, attempts = 0
        WHERE start IS NOT NULL AND retry_at IS NULL AND (state = 'failed' OR state = 'received' AND
            (SELECT status FROM records WHERE records.site = urls.site AND records.id = urls.id) = 401)"""
    )
    _wake_sites(db, now)


def refresh(db: Connection, now: float) -> None:
    """Everything is due now. A page that a feed keeps fresh needs no request of its own."""
    db.execute(
        """UPDATE urls SET state = 'pending', cause = NULL, reason = NULL, attempts = 0, retry_at = NULL
        WHERE state IN ('received', 'failed') AND fed = 0"""
    )
    db.execute("UPDATE scopes SET wanted_at = $1", now)
    db.execute("UPDATE sites SET robots_at = NULL, eros_after = 0")
    _wake_sites(db, now)


def forgive_servers(db: Connection) -> None:
    db.execute("UPDATE sites SET eros_after = 0 WHERE eros_after > 0")


def wake_for_revisits(db: Connection, now: float) -> float | None:
    """Returns when the next one falls due."""
    db.execute(
        """UPDATE sites SET due = greatest(not_before, least(coalesce(due, $1), $1)), revisit_at = NULL
        WHERE revisit_at <= $1""",
        now,
    )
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


def _wake_sites(db: Connection, now: float) -> None:
    db.execute(
        """UPDATE sites SET due = greatest(not_before, least(coalesce(due, $1), $1))
        WHERE (due IS NULL OR due > $1) AND (
            (SELECT 1 FROM urls WHERE urls.site = sites.site AND state = 'pending' LIMIT 1) = 1 OR
            (SELECT 1 FROM scopes WHERE scopes.site = sites.site AND wanted_at IS NOT NULL LIMIT 1) = 1)""",
        now,
    )


def _setting(db: Connection, name: str, kind: type[T]) -> T | None:
    value = db.value("SELECT value FROM settings WHERE name = $1", name)
    return None if value is None else json.decode(value, type=kind)


def _keep(db: Connection, name: str, value: object) -> None:
    db.execute(
        "INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2",
        name,
        json.encode(value).decode(),
    )


def _difference(stored: Recipe, wanted: Recipe) -> str:
    name, was = next((name, was) for name, was in stored.choices().items() if wanted.choices()[name] != was)
    return f"another --{name} ({_spelt(name, was)})"


def _spelt(name: str, value: object) -> str:
    if value is None:
        return "all" if name == "words" else "none"
    return (
        ",".join(value)
        if isinstance(value, tuple)
        else str(value).replace("False", "off").replace("True", "on")
    )
