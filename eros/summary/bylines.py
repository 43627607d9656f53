"""Who wrote a page and when: as its metadata states, or else as the lines around its headline show."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from html import escape
from itertools import chain, islice
from typing import NamedTuple

from eros.core.memo import Memo
from eros.summary.genres import is_teaser_heading
from eros.summary.head import Metadata
from eros.summary.names import Name, name_of
from eros.summary.structured import Item, ItemGraph, as_text, shown_text, types_of
from eros.summary.tree import Element, holds

# How many elements after the headline may hold the byline. A publishing system's markup is far wordier.
_REACH = 12
_ELABORATE_REACH = 250
_LINE = 120

_AUTHOR_METAS = ("author", "article:author", "citation_author", "dc.creator", "dcterms.creator")
_DATE_METAS = (
    *("article:published_time", "og:article:published_time", "datepublished", "citation_publication_date"),
    *("citation_date", "dc.date.issued", "dcterms.issued", "dcterms.created", "dc.date", "dcterms.date"),
    *("date", "pubdate", "publishdate", "publish-date", "publish_date", "parsely-pub-date"),
    *("sailthru.date", "ms.date"),
)
# What others have added to the page has authors and dates of its own.
_NOT_THE_PAGE = frozenset(
    {"Comment", "Answer", "Review", "UserComments", "ImageObject", "VideoObject", "ListItem"}
)

_names_author = Memo(re.compile(r"author|byline|user-?name|autor|auteur", re.IGNORECASE).search, 5000)
_names_date = Memo(re.compile(r"date|publish|posted|time|byline|meta|datum", re.IGNORECASE).search, 5000)
_CHANGE = re.compile(r"updat|modif|edited|aktualis", re.IGNORECASE)
_BY = re.compile(
    r"(?:(?:written|posted|published|words|story) )?(?:by|von|par|por|author|autor)\b:?\s*", re.IGNORECASE
)
_AFTER_NAME = re.compile(
    r"\s*[|•·(]|\s[-–—]\s|,?\s(?:on|am|in|at|[Uu]pdated|[Pp]ublished)\b|,?\s(?:\w+\.? )?\d{1,2}\W.*\d{4}"
)
_NOT_A_NAME = re.compile(
    r"[/@:{]|^\W*\d*\W*$|^\w+(?:\.\w+){2}|^(?:the authors?$|about |all |view )", re.IGNORECASE
)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_MONTH_FIRST = re.compile(r"\b(\d\d?)[-/](\d\d?)[-/](\d{4})")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?)")


class Byline(NamedTuple):
    author: str | None = None
    published: str | None = None


def find_byline(head: Metadata, graph: ItemGraph, headline: Element | None, *, elaborate: bool) -> Byline:
    items = [item for item in graph.items if _NOT_THE_PAGE.isdisjoint(types_of(item))]
    near = _near(headline, _ELABORATE_REACH if elaborate else _REACH)
    authors = chain(_stated_authors(head, graph, items), _shown_authors(near))
    dates = chain(_stated_dates(head, graph, items), _shown_dates(near, elaborate))
    return Byline(
        next(filter(None, authors), None),
        next(filter(None, (_as_date(text, head.lang) for text in dates if text)), None),
    )


def _near(headline: Element | None, reach: int) -> list[Element]:
    """The elements after the headline, up to a comment or a teaser for another page; then some before it."""
    if headline is None:
        return []
    holders = [headline, *headline.iterancestors()]
    after = (each for holder in holders for sibling in holder.itersiblings() for each in sibling.iter())
    near = []
    for element in islice(after, reach):
        is_teaser = element.tag in ("h2", "h3") and is_teaser_heading(element)
        if is_teaser or (element.tag in ("div", "section", "ol") and _are_comments(element)):
            break
        near.append(element)
    before = (
        each
        for holder in holders[:3]
        for sibling in holder.itersiblings(preceding=True)
        for each in sibling.iter()
    )
    return near + list(islice(before, reach // 6))


def _are_comments(element: Element) -> bool:
    """A byline may have a small link to them."""
    return name_of(element) is Name.COMMENTS and holds(element, "p", "li", "time")


def _stated_authors(head: Metadata, graph: ItemGraph, items: list[Item]) -> Iterator[str | None]:
    for item in items:
        if "author" in item:
            names = dict.fromkeys(_as_name(as_text(each)) for each in graph.values(item, ["author"])[:20])
            yield ", ".join(filter(None, names))
    yield from (_as_name(head.meta[name]) for name in _AUTHOR_METAS if name in head.meta)


def _shown_authors(near: list[Element]) -> Iterator[str | None]:
    for element in near:
        attribute = element.node.attr
        if _names_author[f"{attribute('class')} {attribute('rel')}"] or "/author/" in (
            attribute("href") or ""
        ):
            # A link or a named element within it has the name alone.
            inner = (
                each
                for each in islice(element.iterdescendants(), 30)
                if each.tag == "a" or "name" in each.get("class", "").lower()
            )
            yield from (_as_name(_line(each)) for each in (*inner, element))
        elif (text := (element.text or "").strip()) and len(text) < _LINE and _BY.match(text):
            name = _as_name(_line(element))
            if name and name.istitle() and len(name.split()) > 1:
                yield name


def _as_name(text: str) -> str | None:
    if by := _BY.match(text):
        text = text[by.end() :]
    name = _AFTER_NAME.split(text[: 2 * _LINE], maxsplit=1)[0].strip(" ,")
    return name if len(name) < _LINE and name.count(" ") < 10 and not _NOT_A_NAME.search(name) else None


def _stated_dates(head: Metadata, graph: ItemGraph, items: list[Item]) -> Iterator[str | None]:
    for name in "datePublished", "dateCreated":
        yield from (graph.text(item, name) for item in items if name in item)
    yield from filter(None, map(head.meta.get, _DATE_METAS))


def _shown_dates(near: list[Element], unmarked: bool) -> Iterator[str | None]:
    for element in near:
        classes = element.get("class", "")
        is_dated = element.tag == "time" or _names_date[classes] or (unmarked and _is_dateline(element))
        if is_dated and ("publish" in classes or not _CHANGE.search(classes)):
            if element.tag == "time":
                yield element.get("datetime")
            yield _CHANGE.split(_line(element), maxsplit=1)[0]


def _is_dateline(element: Element) -> bool:
    text = (element.text or "").strip()
    return len(text) < 40 and element.tag not in ("code", "pre", "td", "li") and bool(_YEAR.search(text))


def _line(element: Element) -> str:
    """Its text, if that is no more than a line."""
    is_small = next(islice(element.iter(), 40, None), None) is None
    return text if is_small and len(text := shown_text(element)) < _LINE else ""


def _as_date(text: str, lang: str | None) -> str | None:
    """In ISO 8601, with the time of day if that is how it was written."""
    if not _YEAR.search(text := text.strip()[:_LINE]) and not text.isdecimal():
        return None
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return (moment if ":" in text else moment.date()).isoformat()
    from turbohtml.extract import DateExtraction, dates

    text = _YEAR_FIRST.sub(r" \1-\2-\3 ", text)
    if (
        (numbers := _MONTH_FIRST.search(text))
        and int(numbers[1]) <= 12
        and (int(numbers[2]) > 12 or lang in ("en", "en-US"))
    ):
        text = numbers.expand(r"\3-\1-\2")
    # The library's own last date is today, which would make a record depend on when it was made.
    found = dates(
        f"<p>{escape(text)}",
        DateExtraction(original=True, min_date=date(1900, 1, 1), max_date=date(2099, 12, 31)),
    )
    return found.date if found else None
