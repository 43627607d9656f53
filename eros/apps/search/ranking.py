"""Answering a query from the index."""

from collections.abc import Iterable, Sequence
from heapq import nlargest

from msgspec import Struct, json

from eros.apps.search.entries import PASSAGE_BITS
from eros.apps.search.query import Place, Query, parse
from eros.apps.search.snippets import snippet
from eros.apps.search.words import Phrase, Span, find
from eros.policy.rank import blend
from eros.runtime.connection import Connection

ALPHA = 0.1
# Only so many of the matching pages are ranked, and only the best of those by their passages too.
MOST_HITS = 1000
_READ_CLOSELY = 100

# FTS5's scores are negative. The weights go by column: see the schema.
_PAGE_SCORE = "-0.5 * bm25(page_words, 10, 4, 3, 1, 6)"
_TITLE_SCORE = "-0.5 * bm25(title_words)"
_PASSAGE_SCORE = "-bm25(passage_words, 4, 1)"


class Hit(Struct, frozen=True):
    """`section` is the URL of the best section, and `headings` its path. `highlights` are in `snippet`."""

    url: str
    section: str
    title: str
    headings: list[str]
    snippet: str
    highlights: list[Span]
    score: float


class Results(Struct, frozen=True):
    """`total` pages match, of which at most MOST_HITS can be had."""

    total: int
    hits: list[Hit]


def search(db: Connection, text: str, *, page: int = 1, limit: int = 10, alpha: float = ALPHA) -> Results:
    """One hit for each page, best first. `alpha` is the weight of PageRank."""
    query = parse(text)
    matching = _matching(db, query)
    for id, score in db.all(*_scoring("title_words", _TITLE_SCORE, query)) if query.wanted else ():
        if id in matching:
            matching[id] += score
    best = nlargest(MOST_HITS, matching, key=matching.__getitem__)
    passages = _best_passages(db, query, best[:_READ_CLOSELY])
    scores = {id: matching[id] + (passages[id][1] if id in passages else 0) for id in best}
    ranks = dict(db.all("SELECT id, rank FROM pages WHERE id = ANY($1)", best))
    shown = list(blend(scores, ranks, alpha if any(ranks.values()) else 0).items())
    shown = shown[(page - 1) * limit : page * limit]
    passages |= _best_passages(db, query, [id for id, _ in shown if id not in best[:_READ_CLOSELY]])
    return Results(
        len(matching),
        [
            _hit(db, query, passages[id][0] if id in passages else id << PASSAGE_BITS, score)
            for id, score in shown
        ],
    )


def _matching(db: Connection, query: Query) -> dict[int, float]:
    """With no word to look for, a place gives all its pages by rank."""
    values: list[object] = []

    def bound(value: object) -> str:
        values.append(value)
        return f"${len(values)}"

    def within(places: Iterable[Place]) -> str:
        return " OR ".join(
            f"""substr('.' || host, -length({(host := bound("." + place.host))})) = {host}
            AND port = coalesce({bound(place.port)}, port) AND instr(target, {bound(place.path)}) = 1"""
            for place in places
        )

    tests = []
    if query.wanted:
        source = f"page_words.rowid AS id, {_PAGE_SCORE} FROM page_words"
        source += " CROSS JOIN pages ON pages.id = page_words.rowid" * bool(query.places or query.shunned)
        tests.append(f"page_words MATCH {bound(_joined('AND', query.wanted))}")
    elif query.places:
        source = "id, rank FROM pages"
        tests.append("title IS NOT NULL")
    else:
        return {}
    if query.unwanted:  # What others call a page does not count against it.
        unwanted = bound(f"- anchors : ({_joined('OR', query.unwanted)})")
        tests.append(f"id NOT IN (SELECT rowid FROM page_words({unwanted}))")
    if query.places:
        tests.append(f"({within(query.places)})")
    if query.shunned:
        tests.append(f"NOT ({within(query.shunned)})")
    return dict(db.all(f"SELECT {source} WHERE {' AND '.join(tests)}", *values))


def _best_passages(db: Connection, query: Query, pages: list[int]) -> dict[int, tuple[int, float]]:
    """The id and score of each page's best passage, if any has a wanted phrase."""
    if not pages or not query.wanted:
        return {}
    sql, expression = _scoring("passage_words", _PASSAGE_SCORE, query)
    scored = db.all(f"{sql} AND rowid >> {PASSAGE_BITS} = ANY($2) ORDER BY 2, 1 DESC", expression, pages)
    return {id >> PASSAGE_BITS: (id, score) for id, score in scored}


def _scoring(table: str, score: str, query: Query) -> tuple[str, str]:
    return f"SELECT rowid, {score} FROM {table} WHERE {table} MATCH $1", _joined("OR", query.wanted)


def _joined(operator: str, phrases: Sequence[Phrase]) -> str:
    """Words hold no quotation marks, so nothing that was typed is ever read as FTS5's own syntax."""
    return f" {operator} ".join(f'"{" ".join(phrase)}"' for phrase in phrases)


def _hit(db: Connection, query: Query, passage: int, score: float) -> Hit:
    ((url, title, fragment, path, heading, text),) = db.all(
        """SELECT url, title, fragment, path, heading, text FROM pages, passages
        WHERE pages.id = $1 AND passages.id = $2""",
        passage >> PASSAGE_BITS,
        passage,
    )
    if not text:  # A heading that another follows at once.
        text = db.value(
            "SELECT text FROM passages WHERE id BETWEEN $1 AND $1 + 9 AND text <> '' LIMIT 1", passage
        )
    line = snippet(text or heading, query.wanted)
    return Hit(url, url + fragment, title, json.decode(path), line, find(query.wanted, line), round(score, 4))
