"""What was meant by a word that no page has, judged by the crawl's own words."""

from collections.abc import Iterator

from eros.apps.search import fts
from eros.apps.search.words import Phrase, fold
from eros.runtime.connection import Connection

# Shorter words are one letter away from too many others.
_SHORTEST_COMPLETED, _SHORTEST_CORRECTED, _SHORTEST_WITH_TWO_TYPOS = 3, 4, 8
_MOST_CANDIDATES = 200


def completed(db: Connection, phrase: Phrase, among: set[int] | None = None) -> Phrase | None:
    """The commonest phrase that begins so, in these pages or in all."""
    *front, last = map(fold, phrase)
    if among == set() or len("".join(phrase)) < _SHORTEST_COMPLETED or last[-1].isdecimal():
        return None
    longer = db.all(
        """SELECT DISTINCT word FROM vocabulary WHERE word > $1 AND word < $1 || char(0x10ffff)
        ORDER BY length(word), word LIMIT $2""",
        last,
        _MOST_CANDIDATES,
    )
    return _commonest(db, [(*front, word) for (word,) in longer], among)


def corrected(db: Connection, phrase: Phrase) -> Phrase | None:
    """The commonest of the phrases that are the fewest typos away, in one word that no page has."""
    folded = tuple(map(fold, phrase))
    for at, word in enumerate(folded):
        if len(word) >= _SHORTEST_CORRECTED and not fts.has(db, "exact_words", fts.any_of([(word,)])):
            for similar in _similar(db, word):
                if best := _commonest(db, [(*folded[:at], each, *folded[at + 1 :]) for each in similar]):
                    return best
            break
    return None


def _similar(db: Connection, word: str) -> Iterator[list[str]]:
    """The words that are one typo away, and then two. A number with another digit is another thing."""
    from rapidfuzz import distance, process

    if any(map(str.isdecimal, word)):
        return
    most = 1 + (len(word) >= _SHORTEST_WITH_TWO_TYPOS)
    known = db.all(
        """SELECT DISTINCT word FROM vocabulary WHERE length(word) BETWEEN $1 AND $2
        AND (substr(word, 1, 1) = $3 OR substr(word, -1) = $4)""",
        *(len(word) - most, len(word) + most, word[0], word[-1]),
    )
    near = process.extract(
        word,
        [each for (each,) in known],
        scorer=distance.OSA.distance,
        score_cutoff=most,
        limit=_MOST_CANDIDATES,
    )
    for typos in range(1, most + 1):
        yield [each for each, apart, _ in near if apart == typos]


def _commonest(db: Connection, phrases: list[Phrase], among: set[int] | None = None) -> Phrase | None:
    """The vocabulary also has the words of pages that are gone, so the pages are counted."""
    having = {phrase: fts.rows(db, "exact_words", fts.any_of([phrase])) for phrase in phrases}
    pages = {phrase: len(ids if among is None else ids & among) for phrase, ids in having.items()}
    return max(filter(pages.__getitem__, pages), key=pages.__getitem__, default=None)
