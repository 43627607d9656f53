"""A page's headline: its title without the site's name, and the heading that shows it."""

import re
from itertools import islice
from typing import NamedTuple

from eros.summary.head import Metadata
from eros.summary.index import PageIndex
from eros.summary.structured import ItemGraph, shown_text
from eros.summary.tree import Element, opening_of, select

_LONGEST = 300
_HEADINGS_TRIED = 12
_NEARLY_ALL = 0.85
_WORD = re.compile(r"\w+")
_SEPARATOR = re.compile(r"(\s+(?:[-–—·•»«/]|::|--)\s+|\s*[|｜]\s*)")


class Headline(NamedTuple):
    text: str | None
    heading: Element | None


def find_headline(index: PageIndex, head: Metadata, graph: ItemGraph) -> Headline:
    """A heading is believed if the page's stated titles repeat it. Otherwise it may be a logo or a motto."""
    sites = _site_names(head, graph)
    titles = _stated_titles(head, graph, sites)
    known = {word for title in titles for word in _words(title)}
    first = _headings(index.remaining("h1")[:_HEADINGS_TRIED], sites)
    heading = _closest(first, known, 0)
    if heading is None:
        lesser = islice(index.root.node.iter_elements(("h2", "h3")), _HEADINGS_TRIED)
        likely = [Element(each) for each in lesser if _may_have(each.text.casefold(), known, _NEARLY_ALL)]
        heading = _closest(_headings(likely, sites), known, _NEARLY_ALL)
    if heading is None:
        heading = first[0] if first else Headline(None, None)
    if titles and _share(heading.text, known) < 0.9:
        return Headline(titles[0], heading.heading)
    return heading


def _stated_titles(head: Metadata, graph: ItemGraph, sites: set[str]) -> list[str]:
    title = head.title or ""
    stated = [head.meta.get("og:title"), title, *(graph.text(item, "headline") for item in graph.items[:20])]
    # One that is a part of the title has lost the site's name already.
    return [
        text[:_LONGEST] if text != title and text in title else _without_site(text[:_LONGEST], sites)
        for text in stated
        if text and (text == title or _key(text) not in sites)
    ]


def _headings(candidates: list[Element], sites: set[str]) -> list[Headline]:
    found = [Headline(_text(each), each) for each in candidates]
    return [each for each in found if each.text and not (sites and _key(each.text) in sites)]


def _may_have(text: str, known: set[str], least: float) -> bool:
    """A quick test, which spares most headings from being read."""
    return sum(map(text.__contains__, known)) > least * len(known)


def _closest(headings: list[Headline], known: set[str], least: float) -> Headline | None:
    """The heading that has most of the known words, more than this share of them, and few others."""
    alike = {
        each: len(known.intersection(_words(each.text)))
        for each in headings
        if _share(each.text, known) >= 0.6
    }
    best = max(alike, key=alike.__getitem__, default=None)
    return best if best and alike[best] > least * len(known) else None


def _text(heading: Element) -> str:
    """Without the labels of its buttons. A heading that was left open holds the page, and is no headline."""
    if len(opening_of(heading, _LONGEST)) == _LONGEST:
        return ""
    text = shown_text(heading)
    for button in select(heading, "button"):
        text = text.replace(shown_text(button), "", 1)
    return text.strip()


def _site_names(head: Metadata, graph: ItemGraph) -> set[str]:
    names = [head.meta.get("og:site_name"), head.meta.get("application-name")]
    names += (graph.text(item, "name") for item in graph.of_type("WebSite"))
    host = (
        (head.canonical or head.meta.get("og:url", ""))
        .partition("//")[2]
        .partition("/")[0]
        .removeprefix("www.")
    )
    return {_key(name) for name in (*names, host, *host.split(".")[:-1]) if name}


def _without_site(title: str, sites: set[str]) -> str:
    """The site's name comes last, unless it is known to come first."""
    first, _, rest = title.partition(": ")
    if rest and _key(first) in sites:
        return rest
    parts = _SEPARATOR.split(title)  # The separators are at the odd places.
    if len(parts) == 1:
        return title
    is_first = _key(parts[0]) in sites and _key(parts[-1]) not in sites
    return "".join(parts[2:] if is_first else parts[:-2]) or title


def _share(text: str | None, known: set[str]) -> float:
    words = set(_words(text))
    return len(words & known) / max(len(words), 1)


def _words(text: str | None) -> list[str]:
    return _WORD.findall((text or "").casefold())


def _key(text: str) -> str:
    return "".join(_words(text))
