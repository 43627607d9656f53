"""Asking the word tables. Words hold no quotation marks, so nothing typed is read as FTS5's syntax."""

from collections.abc import Collection, Iterable
from functools import cache
from itertools import product
from math import log

from msgspec import json

from eros.apps.search.entries import PASSAGE_BITS, passage_range
from eros.apps.search.words import Phrase, fold
from eros.runtime.connection import Connection, Row

# The weights go by column: see the schema.
_WEIGHTS = {"page_words": ", 10, 4, 3, 1, 4, 6", "title_words": "", "passage_words": ", 4, 1"}


def any_of(phrases: Iterable[Phrase]) -> str:
    return "(" + " OR ".join(map(_quoted, phrases)) + ")"


def all_of(choices: Iterable[Iterable[Phrase]]) -> str:
    return " AND ".join(map(any_of, choices))


def near(first: Iterable[Phrase], second: Iterable[Phrase], apart: int) -> str:
    """In either order, with at most so many words between."""
    return " OR ".join(
        f"NEAR({_quoted(one)} {_quoted(other)}, {apart})" for one, other in product(first, second)
    )


def starting(column: str, phrase: Phrase) -> str:
    return f"{column} : ^{_quoted(phrase)}"


def _quoted(phrase: Phrase) -> str:
    return f'"{" ".join(map(fold, phrase))}"'


def rows(db: Connection, table: str, match: str) -> set[int]:
    """One value is fetched three times as fast as a row for each."""
    return json.decode(db.value(f"SELECT json_group_array(rowid) FROM {table}($1)", match), type=set[int])


def has(db: Connection, table: str, match: str) -> bool:
    return bool(db.one(f"SELECT 1 FROM {table}($1) LIMIT 1", match))


def first_passage(db: Connection, match: str, page: int) -> int | None:
    first: int | None = db.value(
        "SELECT rowid FROM passage_words($1) WHERE rowid BETWEEN $2 AND $3 LIMIT 1",
        match,
        *passage_range(page),
    )
    return first


class Scorer:
    """For one steady view of the index. To count a word's rows is to read them all, so each count is kept."""

    def __init__(self, db: Connection) -> None:
        self.db = db
        self.size = cache(lambda table: int(db.value(f"SELECT count(*) FROM {table}_docsize")))
        self._count = cache(lambda table, match: int(db.value(f"SELECT count(*) FROM {table}($1)", match)))

    def having(self, table: str, forms: Iterable[Phrase]) -> int:
        """About how many rows have any of the forms. Few have two, since a page has one language."""
        return min(sum(self._count(table, any_of([form])) for form in forms), self.size(table))

    def add(
        self,
        scores: dict[int, float],
        table: str,
        weight: float,
        forms: Collection[Phrase],
        pages: Collection[int] | None,
    ) -> None:
        """Adds a term's BM25 to the scores, for the rows of these pages or of all.

        FTS5 would take each form for a word of its own, as rare as its language, and it gives nothing for a
        word that half of the rows have. So its rarity is divided out, and Lucene's is put in its place.
        """
        total = self.size(table)

        def odds(having: int) -> float:
            return (total - having + 0.5) / (having + 0.5)

        rarity = log(1 + odds(self.having(table, forms)))
        for match in (any_of([form]) for form in forms):
            if count := self._count(table, match):
                factor = weight * rarity / (log(odds(count)) if 2 * count < total else 1e-6)
                for id, score in self._bm25(table, match, pages):
                    scores[id] = scores.get(id, 0.0) + factor * score

    def _bm25(self, table: str, match: str, pages: Collection[int] | None) -> list[Row]:
        shift = PASSAGE_BITS if table == "passage_words" else 0
        scored = f"SELECT rowid, -bm25({table}{_WEIGHTS[table]}) FROM {table}($1)"
        if pages is None:
            return self.db.all(scored, match)
        # SQLite reads the list of pages anew each time, which pays only if it spares more rows.
        if len(pages) < self._count(table, match):
            return self.db.all(f"{scored} WHERE rowid >> {shift} = ANY($2)", match, list(pages))
        return [row for row in self.db.all(scored, match) if row[0] >> shift in pages]
