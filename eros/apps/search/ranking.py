"""Answering a query from the index."""

from collections.abc import Iterable, Sequence
from heapq import nlargest
from typing import NamedTuple

from msgspec import Struct, json

from eros.apps.search.entries import PASSAGE_BITS
from eros.apps.search.query import Query, SiteFilter, parse
from eros.apps.search.snippets import snippet
from eros.apps.search.words import UNSPACED, Phrase, Span, find, words
from eros.policy.rank import blend
from eros.runtime.connection import Connection, Row

ALPHA = 0.1
# Only so many of the matching pages are ranked, and only the best of those by their passages too.
MOST_HITS = 1000
_RERANKED = 40

# FTS5's scores are negative. The weights go by column: see the schema.
_PAGE_SCORE = "-0.5 * bm25(page_words, 10, 4, 3, 1, 6)"
_TITLE_SCORE = "-bm25(title_words)"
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
    """`total` pages match, of which at most MOST_HITS can be had.

    `notes` are sentences for the reader: which words were corrected or completed, and what was excluded.
    """

    total: int
    hits: list[Hit]
    notes: list[str] = []


class _Passage(NamedTuple):
    id: int
    score: float


_NONE = _Passage(0, 0.0)


def search(db: Connection, text: str, *, page: int = 1, limit: int = 10, alpha: float = ALPHA) -> Results:
    """One hit for each page, best first. `alpha` is the weight of PageRank."""
    query = parse(text)
    matching = _matching(db, query)
    if not matching and (loose := parse(text, loosely=True)) != query:
        query, matching = loose, _matching(db, loose)
    for id, score in _titles(db, query):
        if id in matching:
            matching[id] += score
    best = nlargest(MOST_HITS, matching, key=matching.__getitem__)
    rows = db.all("SELECT id, rank, weight FROM pages WHERE id = ANY($1)", best)
    ranks = {id: rank for id, rank, _ in rows if rank}

    def ranked(passages: dict[int, _Passage]) -> list[tuple[int, float]]:
        scores = {id: weight * (matching[id] + passages.get(id, _NONE).score) for id, _, weight in rows}
        return list(blend(scores, ranks, alpha if ranks else 0).items())

    # Where all the words are everywhere, passages say little: one word and a few pages will do.
    selective = _selective(db, "page_words", query.wanted)
    sought, most = (selective, _RERANKED) if selective else (query.wanted[:1], _RERANKED // 2)
    read = [id for id, _ in ranked({})[:most]]
    passages = _best_passages(db, sought, read)
    shown = ranked(passages)[(page - 1) * limit : page * limit]
    passages |= _best_passages(db, sought, [id for id, _ in shown if id not in read])
    hits = [_hit(db, query, id, passages.get(id, _NONE).id, score) for id, score in shown]
    return Results(len(matching), hits)


def _matching(db: Connection, query: Query) -> dict[int, float]:
    """With no word to look for, a site: term gives all its pages by rank."""
    values: list[object] = []

    def bound(value: object) -> str:
        values.append(value)
        return f"${len(values)}"

    def within(sites: Iterable[SiteFilter]) -> str:
        return " OR ".join(
            f"""substr('.' || host, -length({(host := bound("." + site.host))})) = {host}
            AND port = coalesce({bound(site.port)}, port) AND instr(target, {bound(site.path)}) = 1"""
            for site in sites
        )

    tests = []
    if query.wanted:
        source = f"page_words.rowid AS id, {_PAGE_SCORE} FROM page_words"
        source += " CROSS JOIN pages ON pages.id = page_words.rowid" * bool(query.sites or query.not_sites)
        tests.append(f"page_words MATCH {bound(_joined('AND', query.wanted))}")
    elif query.sites:
        source = "id, rank FROM pages"
        tests.append("title IS NOT NULL")
    else:
        return {}
    if query.unwanted:  # What others call a page does not count against it.
        unwanted = bound(f"- anchors : ({_joined('OR', query.unwanted)})")
        tests.append(f"id NOT IN (SELECT rowid FROM page_words({unwanted}))")
    if query.sites:
        tests.append(f"({within(query.sites)})")
    if query.not_sites:
        tests.append(f"NOT ({within(query.not_sites)})")
    return dict(db.all(f"SELECT {source} WHERE {' AND '.join(tests)}", *values))


def _titles(db: Connection, query: Query) -> list[Row]:
    """Each word of a phrase counts by itself too: the page for `os.path.join` is titled `os.path`."""
    parts = [(word,) for phrase in query.wanted for word in phrase if not UNSPACED.match(word)]
    if not (sought := _selective(db, "title_words", dict.fromkeys([*query.wanted, *parts]))):
        return []
    return db.all(f"SELECT rowid, {_TITLE_SCORE} FROM title_words($1)", _joined("OR", sought))


def _best_passages(db: Connection, phrases: Sequence[Phrase], pages: list[int]) -> dict[int, _Passage]:
    """Of those pages that have any of the phrases in their text. Among equals, the first."""
    if not pages or not phrases:
        return {}
    scored = db.all(
        f"""SELECT rowid, {_PASSAGE_SCORE} FROM passage_words($1)
        WHERE rowid >> {PASSAGE_BITS} = ANY($2) ORDER BY 2, 1 DESC""",
        _joined("OR", phrases),
        pages,
    )
    return {id >> PASSAGE_BITS: _Passage(id, score) for id, score in scored}


def _selective(db: Connection, table: str, phrases: Iterable[Phrase]) -> list[Phrase]:
    """Without those in most pages of a large crawl, which cost the most time and score next to nothing."""
    most = max(db.value(f"SELECT count(*) FROM {table}_docsize") // 2, MOST_HITS)
    beyond = f"SELECT 1 FROM {table}($1) LIMIT 1 OFFSET $2"
    return [phrase for phrase in phrases if not db.one(beyond, _joined("OR", [phrase]), most)]


def _joined(operator: str, phrases: Sequence[Phrase]) -> str:
    """Words hold no quotation marks, so nothing that was typed is ever read as FTS5's own syntax."""
    return f" {operator} ".join(f'"{" ".join(phrase)}"' for phrase in phrases)


def _hit(db: Connection, query: Query, page: int, passage: int, score: float) -> Hit:
    ((url, title),) = db.all("SELECT url, title FROM pages WHERE id = $1", page)
    # Whoever typed only words of its title is after the page as a whole.
    if not passage or {word for phrase in query.wanted for word in phrase} <= set(words(title)):
        passage = page << PASSAGE_BITS
    # A heading may have no text before the next one.
    (fragment, path, heading, _), *_ = onward = db.all(
        "SELECT fragment, path, heading, text FROM passages WHERE id BETWEEN $1 AND $1 + 3", passage
    )
    line = snippet(next((text for *_, text in onward if text), heading), query.wanted)
    return Hit(url, url + fragment, title, json.decode(path), line, find(query.wanted, line), round(score, 4))
