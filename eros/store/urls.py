"""The table of URLs: rows are read and written in sets, and their states change as `policy.states` says."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import compress, starmap
from math import inf
from operator import attrgetter, countOf, itemgetter, ne

from msgspec.structs import astuple

from eros.policy.states import ANY, TRANSITIONS, Event, State, UrlRow
from eros.runtime.connection import Connection, Contended, Row
from eros.store.keys import by_site, key_of

_FIELDS = UrlRow.__struct_fields__
_READ = ", ".join(_FIELDS).replace("state", "state || coalesce(':' || cause, '')")
_STATE = _FIELDS.index("state")
# A new row is written as it differs from this one, which has the schema's defaults where there are any.
_DEFAULTS = astuple(UrlRow("", "", role="", score=inf, hops=-1))
# The `state` and `cause` of each.
_SPELT = {each.value: (each.value.partition(":")[0], each.partition(":")[2] or None) for each in State}


class UrlRows:
    """The rows of some tidy URLs, of any sites, with a new one for each that is unknown.

    The caller has locked those sites, so nobody else writes these rows before `save`.
    """

    def __init__(self, db: Connection, wanted: Iterable[str]) -> None:
        self.keys = {url: key_of(url) for url in wanted}
        sites = by_site(self.keys.values())
        found = db.gather(f"SELECT id, {_READ} FROM urls WHERE site = $1 AND id = ANY($2)", sites)
        self._db = db
        self._stored = {
            (site, row[0]): row[1:] for (site, _), rows in zip(sites, found, strict=True) for row in rows
        }
        self._rows = dict(zip(self._stored, starmap(UrlRow, self._stored.values()), strict=True))
        self.by_url = {
            url: self._rows.get(key) or self._rows.setdefault(key, UrlRow(url))
            for url, key in self.keys.items()
        }

    @property
    def pending(self) -> int:
        return countOf(map(attrgetter("state"), self._rows.values()), State.PENDING)

    def save(self) -> None:
        """Only the columns that have changed are written, since each may be in an index."""
        groups = defaultdict[tuple[bool, bytes], list[Row]](list)
        for key in sorted(self._rows):
            values, stored = astuple(self._rows[key]), self._stored.get(key)
            if values != stored:
                changed = bytes(map(ne, values, stored or _DEFAULTS))
                groups[stored is None, changed].append(key + _SPELT[values[_STATE]] + values)
        for (is_new, changed), rows in groups.items():
            statement, written = _statement(is_new, changed)
            if self._db.many(statement, [*map(written, rows)]) < len(rows):
                raise Contended  # Another robot has added a URL of a site that has no row to lock.


def move(db: Connection, event: Event, where: str, *values: object, sets: str = "") -> int:
    """For the URLs that match. `sets` are more assignments. Returns how many it moved."""
    return db.execute(_move(event, where, sets), *values)


def move_each(
    db: Connection, event: Event, where: str, rows: Iterable[Sequence[object]], sets: str = ""
) -> None:
    db.gather(_move(event, where, sets), rows)


@cache
def is_in(*states: State) -> str:
    """A condition, spelt so that the partial indexes serve it."""
    spelt = [_SPELT[state] for state in State if state in states]
    whole = [
        name for name, cause in spelt if not cause and all(s in states for s in State if _SPELT[s][0] == name)
    ]
    terms = {"state": whole, "cause": [cause or "" for name, cause in spelt if name not in whole]}
    assert all(terms["cause"]), states
    return " OR ".join(
        f"{column} = '{names[0]}'" if len(names) == 1 else f"{column} IN {tuple(names)}"
        for column, names in terms.items()
        if names
    )


def sources(event: Event) -> str:
    """A condition for the URLs that an event would move."""
    return "TRUE" if (states := TRANSITIONS[event].sources) == ANY else f"({is_in(*states)})"


@cache
def _move(event: Event, where: str, sets: str) -> str:
    _, target, resets = TRANSITIONS[event]
    columns = dict(zip(("state", "cause"), _SPELT[target], strict=True)) | dict(resets)
    assignments = [f"{name} = {'NULL' if value is None else repr(value)}" for name, value in columns.items()]
    assignments += [sets] if sets else []
    return f"UPDATE urls SET {', '.join(assignments)} WHERE {sources(event)} AND ({where})"


@cache
def _statement(is_new: bool, changed: bytes) -> tuple[str, Callable[[Row], Row]]:
    """And what picks its values from a row's key, state, cause and fields."""
    fields = [(at, name) for at, name in compress(enumerate(_FIELDS, 4), changed) if name != "state"]
    columns = dict([(2, "state"), (3, "cause")] * changed[_STATE] + fields)
    places = {name: f"${place}" for place, name in enumerate(columns.values(), 3)}
    if is_new:
        names, values = ", ".join(places), ", ".join(places.values())
        statement = f"INSERT INTO urls (site, id, {names}) VALUES ($1, $2, {values}) ON CONFLICT DO NOTHING"
    else:
        statement = (
            f"UPDATE urls SET {', '.join(map(' = '.join, places.items()))} WHERE site = $1 AND id = $2"
        )
    return statement, itemgetter(0, 1, *columns)
