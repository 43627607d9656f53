"""Asking the word tables. Words hold no quotation marks, so nothing typed is read as FTS5's syntax."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import product
from math import log

from eros.apps.search.entries import PASSAGE_BITS
from eros.apps.search.words import Phrase, fold
from eros.runtime.connection import Connection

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


def _quoted(phrase: Phrase) -> str:
    return f'"{" ".join(map(fold, phrase))}"'


def rows(db: Connection, table: str, match: str) -> set[int]:
    return {id for (id,) in db.all(f"SELECT rowid FROM {table}($1)", match)}


def count(db: Connection, table: str, match: str, most: int = -1) -> int:
    return int(db.value(f"SELECT count(*) FROM (SELECT 1 FROM {table}($1) LIMIT $2)", match, most))


def size(db: Connection, table: str) -> int:
    return int(db.value(f"SELECT count(*) FROM {table}_docsize"))


def scores(
    db: Connection,
    table: str,
    terms: Iterable[tuple[float, Collection[Phrase]]],
    pages: Collection[int] | None,
) -> dict[int, float]:
    """BM25 for the rows of these pages, or of all. Each term comes as its weight and its forms.

    FTS5 would take each form for a word of its own, as rare as its language, and it gives nothing for a word
    that half of the rows have. So its measure of rarity is divided out, and Lucene's is put in its place.
    """
    shift = PASSAGE_BITS if table == "passage_words" else 0
    scored = f"SELECT rowid, -bm25({table}{_WEIGHTS[table]}) FROM {table}($1)"
    among = None if pages is None else list(pages)
    total, summed = size(db, table), defaultdict[int, float](float)

    def odds(having: int) -> float:
        return (total - having + 0.5) / (having + 0.5)

    for weight, forms in terms:
        counts = {match: count(db, table, match) for match in (any_of([form]) for form in forms)}
        rarity = log(1 + odds(min(sum(counts.values()), total)))
        for match in filter(counts.__getitem__, counts):
            factor = weight * rarity / (log(odds(counts[match])) if 2 * counts[match] < total else 1e-6)
            # SQLite reads the list of pages anew each time, which pays only if it spares more rows.
            if among is not None and len(among) < counts[match]:
                found = db.all(f"{scored} WHERE rowid >> {shift} = ANY($2)", match, among)
            else:
                found = [row for row in db.all(scored, match) if pages is None or row[0] >> shift in pages]
            for id, score in found:
                summed[id] += factor * score
    return summed
