"""Which words of a query matter, and the stems by which this crawl knows them."""

from dataclasses import dataclass, field
from itertools import islice, pairwise, product
from typing import NamedTuple

from eros.apps.search import fts, spelling
from eros.apps.search.entries import LISTING_WEIGHT, passage_range
from eros.apps.search.names import Name, definition
from eros.apps.search.query import MOST_TERMS, Query
from eros.apps.search.stems import folded_stop_words, stem
from eros.apps.search.words import POINT, UNSPACED, Phrase, fold
from eros.runtime.connection import Connection

_MOST_SPELLINGS = 4
# A language with a smaller share of the pages may be a wrong guess, and its stop words are not heeded.
_USUAL_SHARE = 0.05
# In so short a query a stop word may be the point, as in "with statement".
_LONGEST_NAME = 3


class Term(NamedTuple):
    """A word or phrase, and its `forms`: the stems that it has in the languages of the crawl's pages."""

    words: Phrase
    forms: tuple[Phrase, ...]


@dataclass
class Terms:
    """Pages are found by the `main` terms. The `minor` ones only add to the score of a title or a passage.

    `own_pages` are about a dotted name in the query.
    """

    main: list[Term] = field(default_factory=list)
    minor: list[Term] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    own_pages: set[int] = field(default_factory=set)


def forms(terms: list[Term]) -> list[Phrase]:
    return list(dict.fromkeys(form for term in terms for form in term.forms))


def shown(phrase: Phrase) -> str:
    return "“" + ("" if UNSPACED.match(phrase[0]) else " ").join(phrase).replace(POINT, ".") + "”"


class TermFinder:
    def __init__(self, db: Connection) -> None:
        self._db = db
        pages: dict[str, int] = dict(
            db.all("SELECT language, count(*) FROM pages WHERE language IS NOT NULL GROUP BY 1")
        )
        self._languages = tuple(pages)
        self._usual = tuple(each for each in pages if pages[each] >= _USUAL_SHARE * sum(pages.values()))

    def terms(self, query: Query) -> Terms:
        # The lists for other languages have nouns and English words in them, so those still count a little.
        telling = [word for word in query.words if not _is_stop_word(word, ())]
        main = [word for word in telling if not _is_stop_word(word, self._usual)] or telling
        if not main and not query.quoted:
            main = list(query.words)
        terms = Terms([self.term(phrase) for phrase in query.quoted])
        terms.notes += [f"No page has {shown(term.words)}." for term in terms.main if not term.forms]
        for word in main:
            own = self._own_pages(name := query.names.get(word, ()))
            terms.own_pages |= own
            # Often only the pages that mention a name have it whole.
            is_apart = own and not any(self._has_whole(page, name) for page in own)
            for part in name if is_apart else [word]:
                self._add(terms, part, is_last=part == query.words[-1])
        terms.main = list({term.forms: term for term in terms.main}.values())[:MOST_TERMS]
        if query.words and terms.main and terms.main[-1].words == query.words[-1]:
            self._complete_if_apart(terms)

        minor = [word for word in telling if word not in main]
        minor += [first.words + second.words for first, second in pairwise(terms.main)]
        if len(main) < len(query.words) <= _LONGEST_NAME:
            minor.append(sum(query.words, ()))
        terms.minor = [term for term in map(self.term, dict.fromkeys(minor)) if term.forms]
        return terms

    def term(self, phrase: Phrase) -> Term:
        """The vocabulary has the accents of a word that was typed without them."""
        known = (
            self._db.all("SELECT spelling FROM vocabulary WHERE word = $1", fold(word)) for word in phrase
        )
        spelt = phrase, *islice(product(*([each for (each,) in rows] for rows in known)), _MOST_SPELLINGS)
        possible = {
            tuple(stem(word, language) for word in each) for each in spelt for language in self._languages
        }
        found = (form for form in sorted(possible) if fts.has(self._db, "page_words", fts.any_of([form])))
        return Term(phrase, tuple(found))

    def _add(self, terms: Terms, word: Phrase, *, is_last: bool) -> None:
        term = self.term(word)
        has_parts = len(word) > 1 and not UNSPACED.match(word[0])
        if term.forms and has_parts and self._is_only_listed(term):
            self._add_parts(terms, word)
        elif term.forms:
            terms.main.append(term)
        elif is_last and (
            meant := spelling.completed(self._db, word, self._pages(terms.main))
            or spelling.completed(self._db, word)
        ):
            terms.main.append(self.term(meant))
            terms.notes.append(f"Completed {shown(word)} to {shown(meant)}.")
        elif meant := spelling.corrected(self._db, word):
            terms.main.append(self.term(meant))
            terms.notes.append(f"Corrected {shown(word)} to {shown(meant)}.")
        elif has_parts:
            self._add_parts(terms, word)
        else:
            terms.notes.append(f"No page has {shown(word)}.")

    def _complete_if_apart(self, terms: Terms) -> None:
        """A word that is cut short may be a word too, but then it seldom goes with the others."""
        *others, last = terms.main
        if not others or not all(term.forms for term in terms.main):
            return
        if fts.has(self._db, "page_words", fts.all_of(term.forms for term in terms.main)):
            return
        if meant := spelling.completed(self._db, last.words, self._pages(others)):
            terms.main[-1] = self.term(meant)
            terms.notes.append(f"Completed {shown(last.words)} to {shown(meant)}.")

    def _pages(self, terms: list[Term]) -> set[int]:
        match = fts.all_of(term.forms for term in terms if term.forms)
        return fts.rows(self._db, "page_words", match) if match else set()

    def _add_parts(self, terms: Terms, name: Phrase) -> None:
        """The page that explains `pathlib.Path.open` may have its parts apart."""
        for part in name[:MOST_TERMS]:
            self._add(terms, (part,), is_last=False)

    def _own_pages(self, name: Name) -> set[int]:
        """That of `List.add` is titled `List` and defines `add`. That of `java.util.List` has `java.util`."""
        if len(name) < 2:
            return set()
        *front, last = name
        own = {page for page in self._titled(front[-1], last) if definition(self._db, page, (last,))}
        return own | self._titled(last, sum(front, ())) if len(front) > 1 else own

    def _has_whole(self, page: int, name: Name) -> bool:
        has = "SELECT 1 FROM passages WHERE id BETWEEN $1 AND $2 AND text LIKE $3 LIMIT 1"
        return bool(self._db.one(has, *passage_range(page), f"%{'.'.join(map('_'.join, name))}%"))

    def _titled(self, start: Phrase, having: Phrase) -> set[int]:
        """The pages whose title starts so, and that have the other phrase. Both as they are written."""
        return fts.rows(self._db, "exact_words", f"{fts.starting('own', start)} AND {fts.any_of([having])}")

    def _is_only_listed(self, term: Term) -> bool:
        elsewhere = (
            "SELECT 1 FROM page_words($1) CROSS JOIN pages ON id = page_words.rowid WHERE weight > $2 LIMIT 1"
        )
        return not self._db.one(elsewhere, fts.any_of(term.forms), LISTING_WEIGHT)


def _is_stop_word(word: Phrase, languages: tuple[str, ...]) -> bool:
    """The lists have "don't", which is two words here, and Chinese words, which are one to a character."""
    return any(joint.join(map(fold, word)) in folded_stop_words(languages) for joint in ("'", ".", ""))
