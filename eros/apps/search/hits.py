"""A page that was found, as it is shown."""

from msgspec import Struct, json

from eros.apps.search.entries import PASSAGE_BITS
from eros.apps.search.names import Name, definition
from eros.apps.search.snippets import best_place, find, snippet, text_directive
from eros.apps.search.terms import Term, forms
from eros.apps.search.words import Span
from eros.runtime.connection import Connection

# A match within so many characters of its heading is on the screen with it.
_NEAR_HEADING = 400


class Hit(Struct, frozen=True):
    """`section` is the URL of the best section, and `headings` its path. `highlights` are in `snippet`.

    `link` is the URL for a browser: that of the section, with the match's words if it lies far down in it.
    """

    url: str
    section: str
    title: str
    headings: list[str]
    snippet: str
    highlights: list[Span]
    score: float
    link: str = ""


def hit(
    db: Connection, terms: list[Term], page: int, passage: int | None, score: float, name: Name = ()
) -> Hit:
    """If the query is a `name` that the page defines, the hit leads there and not to the best `passage`."""
    ((url, title, language),) = db.all("SELECT url, title, language FROM pages WHERE id = $1", page)
    phrases, first = forms(terms), page << PASSAGE_BITS
    # Whoever typed only words of its title is after the page as a whole.
    is_titled = terms and all(find(term.forms, title, language) for term in terms)
    if defined := definition(db, page, name) if name and not is_titled else None:
        passage = defined.passage
    elif is_titled or passage is None:
        passage = first
    # A heading may have no text before the next one.
    (fragment, path, heading, own), *_ = onward = db.all(
        "SELECT fragment, path, heading, text FROM passages WHERE id BETWEEN $1 AND $1 + 3", passage
    )
    text = next((text for *_, text in onward if text), heading)
    found = find(phrases, text, language)
    place = defined.offset if defined else best_place(text, found)
    line, link = snippet(text, place), url + fragment
    # Under a heading without an id, the fragment is that of a heading further up, or there is none.
    is_further_on = db.one(
        "SELECT 1 FROM passages WHERE id BETWEEN $1 AND $2 AND $3 IN (fragment, '') LIMIT 1",
        *(first, passage - 1, fragment),
    )
    if own and not is_titled and (is_further_on or (found and place > _NEAR_HEADING)):
        link += "#" * ("#" not in link) + text_directive(text, place)
    highlights = list(find(phrases, line, language))
    return Hit(url, url + fragment, title, json.decode(path), line, highlights, round(score, 4), link)
