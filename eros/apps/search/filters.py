"""The strict parts of a query: quotes, `-word` and `site:`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from eros.apps.search import fts
from eros.apps.search.query import Query, SiteFilter
from eros.apps.search.terms import shown
from eros.core.text import counted, quoted
from eros.runtime.connection import Connection


class PageFilter(NamedTuple):
    """It `keeps` only these pages, or else drops them. `note` has a gap for the pages that were left out."""

    pages: set[int]
    keeps: bool
    note: str

    def allows(self, page: int) -> bool:
        return (page in self.pages) == self.keeps


def filters(db: Connection, query: Query) -> Iterator[PageFilter]:
    if query.sites:
        yield PageFilter(pages_within(db, query.sites), True, "site: left out {}.")
    if query.not_sites:
        yield PageFilter(pages_within(db, query.not_sites), False, "-site: left out {}.")
    for phrase in query.quoted:
        pages = fts.rows(db, "exact_words", fts.any_of([phrase]))
        yield PageFilter(pages, True, f"The quotes around {shown(phrase)} left out {{}}.")
    for phrase in query.unwanted:
        # What others call a page does not count against it.
        pages = fts.rows(db, "exact_words", "own : " + fts.any_of([phrase]))
        note = f"Excluding {shown(phrase)} left out {{}}. To search for it instead, drop the minus sign."
        yield PageFilter(pages, False, note)


def pages_within(db: Connection, sites: Iterable[SiteFilter]) -> set[int]:
    within = """SELECT id FROM pages WHERE title IS NOT NULL AND substr('.' || host, -length($1)) = $1
        AND port = coalesce($2, port) AND instr(target, $3) = 1"""
    return {id for site in sites for (id,) in db.all(within, "." + site.host, site.port, site.path)}


def exclusions(db: Connection, strict: list[PageFilter], scores: Mapping[int, float]) -> Iterator[str]:
    """A sentence for each filter that left out any of these pages, which names the best of them."""
    left = set(scores)
    for each in strict:
        if dropped := left - each.pages if each.keeps else left & each.pages:
            left -= dropped
            best = max(sorted(dropped), key=scores.__getitem__)
            name = db.value("SELECT coalesce(nullif(title, ''), url) FROM pages WHERE id = $1", best)
            example = ", such as" if len(dropped) > 1 else ","
            yield each.note.format(f"{counted(len(dropped), 'page')}{example} {quoted(name, 80)}")
