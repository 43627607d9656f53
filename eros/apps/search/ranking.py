"""Answering a query from the index."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import filterfalse, islice, pairwise
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from eros.apps.search import fts
from eros.apps.search.entries import PASSAGE_BITS, key_of
from eros.apps.search.filters import exclusions, filters, pages_within
from eros.apps.search.hits import Hit as Hit
from eros.apps.search.hits import hit
from eros.apps.search.query import Query, parse
from eros.apps.search.terms import Term, TermFinder, Terms, forms
from eros.apps.search.words import UNSPACED
from eros.core import urls
from eros.core.errors import UsageError
from eros.core.text import counted
from eros.policy.rank import blend
from eros.runtime.connection import Connection

ALPHA = 0.1
# Only so many of the matching pages are ranked, and only the best of those by their passages too.
MOST_HITS = 1000
_RERANKED = 40
# A word that more than MOST_HITS pages have is scored only for so many, the best by rarer words.
_LEADING = 300
# Pages with only some of the words are listed unless so many have them all.
_ENOUGH = 40

_PAGE_WEIGHT, _TITLE_WEIGHT, _PART_WEIGHT, _MINOR_WEIGHT = 1.0, 1.5, 0.8, 0.3
# One word is often a name, and the passage that defines it says more than how often a page uses it.
_PAGE_WEIGHT_FOR_NAME = 0.4
# For a page that has the words as they were typed, and not only others of the same stems.
_EXACT_WEIGHT = 1.1
# For the page of a dotted name, against those that mention it.
_OWN_WEIGHT = 1.5
# What a passage gains if each term is within so many words of the next.
_NEAR, _NEAR_WEIGHT = 6, 0.4

# Reciprocal rank fusion, with the constant of its authors, over so many of the pages nearest in meaning.
_FUSION, _NEAREST = 60, 100

_URL = re.compile(r"\s*https?://\S+\s*")

# Gives the ids of passages for a query's words, nearest in meaning first.
Nearest = Callable[[Connection, str], Iterable[int]]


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


def search(
    db: Connection,
    text: str,
    *,
    page: int = 1,
    limit: int = 10,
    alpha: float = ALPHA,
    nearest: Nearest | None = None,
) -> Results:
    """One hit for each page, best first. `alpha` is the weight of PageRank."""
    if pasted := _pasted(db, text.strip()):
        return Results(1, [pasted] if page == 1 else [])
    query, finder, scorer = parse(text), TermFinder(db), fts.Scorer(db)
    terms, strict = finder.terms(query), list(filters(db, query))

    def allowed(pages: Iterable[int]) -> list[int]:
        for each in strict:
            pages = filter(each.allows, pages)
        return list(pages)

    if not query.words and not query.quoted:  # A site: term alone gives all its pages by rank.
        within = list(pages_within(db, query.sites))
        scores: dict[int, float] = dict(db.all("SELECT id, rank FROM pages WHERE id = ANY($1)", within))
        complete = set(scores)
    else:
        scores, complete = _page_scores(scorer, finder, terms, allowed)
    notes = ["The crawl has no page at this address."] * bool(_URL.fullmatch(text)) + terms.notes
    if strict:
        unquoted = dict.fromkeys(_unquoted(db, finder, query, terms), 0.0)
        notes += exclusions(db, strict, unquoted | {id: scores[id] for id in complete})
    matching = {id: scores[id] for id in allowed(scores)} if strict else scores
    if not complete.issuperset(matching):
        whole = len(complete.intersection(matching))
        having = (
            f"Only {counted(whole, 'page')} {'has' if whole == 1 else 'have'}" if whole else "No page has"
        )
        notes.append(f"{having} all the words, so pages with some of them are listed.")

    order, passages = _ranked(scorer, terms, matching, complete, alpha)
    places = {id: passage.id for id, passage in passages.items()}
    if nearest and (query.words or query.quoted):
        near: dict[int, int] = {}
        for passage in nearest(
            db, " ".join(word for phrase in query.quoted + query.words for word in phrase)
        ):
            near.setdefault(passage >> PASSAGE_BITS, passage)
        closest = allowed(near)[:_NEAREST]
        order, places = _fused(order, closest), {id: near[id] for id in closest} | places
    shown = list(order.items())[:MOST_HITS][(page - 1) * limit : page * limit]
    unread = [id for id, _ in shown if id not in places]
    places |= {id: passage.id for id, passage in _best_passages(scorer, terms, unread).items()}
    is_name = len(query.words) == 1 and len(query.words[0]) > 1 and not query.quoted
    name = query.names.get(query.words[0], ()) if is_name else ()
    hits = [hit(db, terms.main, id, places.get(id), score, name) for id, score in shown]
    return Results(len(matching) + len(set(order).difference(matching)), hits, notes)


def _pasted(db: Connection, text: str) -> Hit | None:
    """The page at this URL, or the one that it leads to. The scheme and a last slash may be missing."""
    if len(text.split()) != 1 or not text.isprintable() or not {".", "/"} & set(text):
        return None
    address, mark, fragment = text.partition("#")
    bare = address.removeprefix("https://").removeprefix("http://")
    for written in address, *(f"{scheme}://{bare}{end}" for scheme in ("https", "http") for end in ("", "/")):
        with suppress(UsageError):
            if page := db.value(
                """WITH RECURSIVE onward (key) AS
                    (SELECT $1 UNION SELECT leads_to FROM pages JOIN onward USING (key))
                SELECT id FROM onward JOIN pages USING (key) WHERE title IS NOT NULL""",
                key_of(urls.typed(written)),
            ):
                found = hit(db, [], page, None, 1)
                return replace(found, link=found.url + mark + fragment)
    return None


def _unquoted(db: Connection, finder: TermFinder, query: Query, terms: Terms) -> set[int]:
    """The pages that would have every word, were it not for the quotes."""
    if not query.quoted:
        return set()
    apart = [finder.term((word,)) for word in dict.fromkeys(sum(query.quoted, ()))]
    needed = [term.forms for term in apart + terms.main if term.words not in query.quoted or term in apart]
    return fts.rows(db, "page_words", fts.all_of(needed)) if all(needed) else set()


def _page_scores(
    scorer: fts.Scorer, finder: TermFinder, terms: Terms, allowed: Callable[[Iterable[int]], list[int]]
) -> tuple[dict[int, float], set[int]]:
    """The pages' scores by their whole text and their title, and which of them have every term."""
    if not terms.main or not all(term.forms for term in terms.main):
        return {}, set()
    complete = fts.rows(scorer.db, "page_words", fts.all_of(term.forms for term in terms.main))
    is_enough = len(terms.main) == 1 or len(allowed(complete)) >= _ENOUGH
    sought = _selective(scorer, terms.main)
    found = (
        complete if is_enough or not sought else fts.rows(scorer.db, "page_words", fts.any_of(forms(sought)))
    )
    scores: dict[int, float] = {}

    def add(table: str, weight: float, each: Sequence[Term], pages: set[int] | None) -> None:
        """The rarest first. A common term takes the most time and tells least, so it only sorts the best."""
        for having, term in sorted((scorer.having(table, term.forms), term) for term in each):
            if scores and having > MOST_HITS:
                pages = set(_leading(allowed(scores), scores, complete, _LEADING))
            scorer.add(scores, table, weight, term.forms, pages)

    if len(terms.main) == 1:
        add("page_words", _PAGE_WEIGHT_FOR_NAME, sought, None)
    else:
        add("page_words", _PAGE_WEIGHT, sought, complete if is_enough else None)
    # Each word of a phrase counts by itself too: the page for `os.path.join` is titled `os.path`.
    parts = {(word,) for term in terms.main if len(term.words) > 1 for word in term.words}
    named = [finder.term(part) for part in sorted(parts) if not UNSPACED.match(part[0])]
    for weight, each in (_TITLE_WEIGHT, terms.main), (_PART_WEIGHT, named), (_MINOR_WEIGHT, terms.minor):
        add("title_words", weight, _selective(scorer, each, "title_words"), found)
    return dict.fromkeys(found, 0.0) | scores, complete


def _leading(pages: Iterable[int], scores: dict[int, float], complete: set[int], most: int) -> list[int]:
    """The best of these pages. Those with every term come first."""
    by_score = sorted(sorted(pages), key=scores.__getitem__, reverse=True)
    best = list(islice(filter(complete.__contains__, by_score), most))
    return [*best, *islice(filterfalse(complete.__contains__, by_score), most - len(best))]


def _ranked(
    scorer: fts.Scorer, terms: Terms, scores: dict[int, float], complete: set[int], alpha: float
) -> tuple[dict[int, float], dict[int, _Passage]]:
    """The best pages in order, each with its final score, and the passages that were scored on the way."""
    best = _leading(scores, scores, complete, MOST_HITS)
    rows = scorer.db.all("SELECT id, rank, weight FROM pages WHERE id = ANY($1)", best)
    ranks = {id: rank for id, rank, _ in rows if rank}
    # Words that so many pages have take the most time, and the finer points say least about them.
    is_broad, exact = len(complete) > MOST_HITS, set()
    if terms.main and not is_broad:
        exact = fts.rows(scorer.db, "exact_words", fts.all_of([term.words] for term in terms.main))
    weights = {id: weight * (_EXACT_WEIGHT if id in exact else 1) for id, _, weight in rows}
    for id in terms.own_pages & weights.keys():
        weights[id] *= _OWN_WEIGHT

    def ordered(added: dict[int, float]) -> dict[int, float]:
        summed = {id: weight * (scores[id] + added.get(id, 0)) for id, weight in weights.items()}
        blended = blend(summed, ranks, alpha if ranks else 0)
        if complete.isdisjoint(blended) or complete.issuperset(blended):
            return blended
        # The upper half of the scale is for pages that have every term.
        halved = {id: (score + (id in complete)) / 2 for id, score in blended.items()}
        return dict(sorted(halved.items(), key=lambda item: -item[1]))

    if is_broad:
        terms = Terms(_selective(scorer, terms.main))
    if not terms.main:
        return ordered({}), {}
    reranked = list(ordered({}))[: _RERANKED // 2 if is_broad else _RERANKED]
    passages = _best_passages(scorer, terms, reranked, nearness=not is_broad)
    return ordered({id: passage.score for id, passage in passages.items()}), passages


def _best_passages(
    scorer: fts.Scorer, terms: Terms, pages: list[int], *, nearness: bool = True
) -> dict[int, _Passage]:
    """Of those pages that have any of the terms in their text. Among equals, the first."""
    if not pages or not terms.main or not terms.main[0].forms:
        return {}
    # Where all the words are everywhere, passages say little, and any with the first word will do.
    if not (selective := _selective(scorer, terms.main)):
        match = fts.any_of(terms.main[0].forms)
        return {page: _Passage(id, 0) for page in pages if (id := fts.first_passage(scorer.db, match, page))}
    scores: dict[int, float] = {}
    for term in selective:
        scorer.add(scores, "passage_words", 1, term.forms, pages)
    for term in terms.minor if len(selective) == len(terms.main) else ():
        scorer.add(scores, "passage_words", _MINOR_WEIGHT, term.forms, pages)
    for first, second in (pairs := list(pairwise(selective)) if nearness else []):
        near = fts.near(first.forms, second.forms, _NEAR)
        for id in fts.rows(scorer.db, "passage_words", near) & scores.keys():
            scores[id] *= 1 + _NEAR_WEIGHT / len(pairs)
    rising = sorted(sorted(scores, reverse=True), key=scores.__getitem__)
    best = {id >> PASSAGE_BITS: id for id in rising}
    return {page: _Passage(id, scores[id]) for page, id in best.items()}


def _selective(scorer: fts.Scorer, terms: Sequence[Term], table: str = "page_words") -> list[Term]:
    """Without those in most pages of a large crawl, which cost the most time and score next to nothing.

    A phrase costs as much as all its words, and so goes sooner.
    """
    half = scorer.size(table) // 2
    return [
        term
        for term in terms
        if term.forms and scorer.having(table, term.forms) <= max(half // len(term.words), MOST_HITS)
    ]


def _fused(*rankings: Iterable[int]) -> dict[int, float]:
    """Best first. A page that is first in each has 1."""
    scores: dict[int, float] = {}
    for ranking in rankings:
        for place, id in enumerate(ranking, 1):
            scores[id] = scores.get(id, 0) + (_FUSION + 1) / (_FUSION + place) / len(rankings)
    return dict(sorted(scores.items(), key=lambda item: -item[1]))
