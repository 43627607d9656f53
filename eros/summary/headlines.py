"""A page's headline: its title without the site's name, and the heading that shows it."""

import re
from itertools import islice
from typing import NamedTuple

from eros.summary.head import Metadata
from eros.summary.structured import ItemGraph, shown_text
from eros.summary.tree import Element, opening_of

_LONGEST = 300
_HEADINGS_TRIED = 12
_WORD = re.compile(r"\w+")
_SEPARATOR = re.compile(r"(\s+(?:[-–—·•»«/]|::|--)\s+|\s*[|｜]\s*)")


class Headline(NamedTuple):
    text: str | None
    heading: Element | None


def find_headline(root: Element, head: Metadata, graph: ItemGraph) -> Headline:
    """A heading is believed if the page's stated titles repeat it. Otherwise it may be a logo or a motto."""
    stated = [
        head.meta.get("og:title"),
        head.title,
        *(graph.text(item, "headline") for item in graph.items[:20]),
    ]
    sites = _site_names(head, graph)
    titles = [_without_site(title[:_LONGEST], sites) for title in stated if title]
    known = {word for title in titles for word in _words(title)}
    first = None
    for tags, share in (("h1",), 0), (("h2", "h3"), 0.6):
        headings = {each: _text(each) for each in islice(root.iter(*tags), _HEADINGS_TRIED)}
        repeated = {
            each: _repeated(text, known) for each, text in headings.items() if _key(text) not in sites
        }
        best = max(repeated, key=repeated.__getitem__, default=None)
        if best is not None and repeated[best] > share * len(known):
            return Headline(headings[best], best)
        if not share:
            first = next((each for each in repeated if headings[each]), None)
    if titles:
        return Headline(titles[0], first)
    return Headline(None if first is None else _text(first), first)


def _text(heading: Element) -> str:
    """Without the labels of its buttons. A heading that was left open holds the page, and is no headline."""
    if len(opening_of(heading, _LONGEST)) == _LONGEST:
        return ""
    text = shown_text(heading)
    for button in heading.iter("button"):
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
    """The site's name comes last, unless it is known to come first or the first part is far shorter."""
    first, _, rest = title.partition(": ")
    if rest and _key(first) in sites:
        return rest
    parts = _SEPARATOR.split(title)  # The separators are at the odd places.
    if len(parts) == 1:
        return title
    is_first = _key(parts[-1]) not in sites and (
        _key(parts[0]) in sites or len(parts[-1]) > max(40, 3 * len(parts[0]))
    )
    return "".join(parts[2:] if is_first else parts[:-2]) or title


def _repeated(text: str, known: set[str]) -> int:
    words = _words(text)
    shared = len(known.intersection(words))
    return shared if shared >= 0.6 * len(set(words)) else 0


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _key(text: str) -> str:
    return "".join(_words(text))
