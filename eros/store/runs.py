"""What a crawl keeps of its options, and what a new run of it sets going."""

from collections.abc import Mapping
from typing import Any, TypeVar

from msgspec import Struct, json
from msgspec.structs import replace

from eros.core.errors import UsageError
from eros.core.options import Selectors, SummaryOptions
from eros.runtime.connection import Connection

T = TypeVar("T")


class Recipe(Struct, frozen=True):
    """What the crawl's records hold. It is the same for all of them, so it is stored."""

    summary: SummaryOptions = SummaryOptions()
    selectors: Selectors = Selectors()
    assets: bool = False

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
            name, was = next(
                (name, was) for name, was in stored.choices().items() if wanted.choices()[name] != was
            )
            raise UsageError(
                f"this crawl was made with another --{name} ({_spelt(name, was)}):"
                " add --refresh to read every page again, or use another --state"
            )
        db.execute("UPDATE records SET conditions = NULL WHERE conditions IS NOT NULL")
        db.execute("UPDATE urls SET fed = 0 WHERE fed = 1")
        db.execute("UPDATE scopes SET cursor = NULL")
    _keep(db, "recipe", wanted)
    return wanted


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
    _keep(db, "dropped", dropped_parcels(db) + more)


def _wake_sites(db: Connection, now: float) -> None:
    db.execute(
        """UPDATE sites SET due = greatest(not_before, least(coalesce(due, $1), $1))
        WHERE EXISTS (SELECT 1 FROM urls WHERE urls.site = sites.site AND state = 'pending')
            OR EXISTS (SELECT 1 FROM scopes WHERE scopes.site = sites.site AND wanted_at IS NOT NULL)""",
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


def _spelt(name: str, value: object) -> str:
    if value is None:
        return "all" if name == "words" else "none"
    return (
        ",".join(value)
        if isinstance(value, tuple)
        else str(value).replace("False", "off").replace("True", "on")
    )
