"""Which elements hold a page's main content. The tree is pruned in place, so links are read first."""

import re
from functools import partial
from itertools import accumulate
from operator import lt

from eros.core.options import Selectors
from eros.summary import bodies
from eros.summary.boilerplate import remove_boilerplate
from eros.summary.genres import Genre, PageTree
from eros.summary.index import PageIndex
from eros.summary.sizes import PASSAGE, drop
from eros.summary.tree import (
    Element,
    has_text,
    matches,
    opening_of,
    outermost,
    select,
    text_of,
)

_NEVER_SHOWN = (
    *("script", "style", "title", "desc", "metadata", "annotation", "annotation-xml", "rp"),
    *("iframe", "noframes", "noembed", "video", "audio", "select", "datalist"),
)
_PERMALINK_MARKS = frozenset({"¶", "§", "#", "🔗", "⚓", "∞", "\u200b", "\uf0c1"})
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)


def remove_unseen(index: PageIndex) -> None:
    """Takes out what a reader does not see as text."""
    for node in index.nodes(*_NEVER_SHOWN):
        if node.tag in _NEVER_SHOWN:  # A script may have become a formula.
            node.extract()
    styled = [node for node, style in index.having("style").items() if _HIDING_STYLE.search(style)]
    for element in map(Element, (*index.having("hidden"), *styled)):
        # A hidden passage is a tab or a folded section, one click away.
        if element.tag != "body" and element.get("hidden") != "until-found" and not _is_passage(element):
            drop(element)
    for element in index.elements("noscript"):
        text = text_of(element)
        is_short = len(text) < (3 * PASSAGE if "javascript" in text.lower() else PASSAGE)
        # Some forums have the whole page there, however short, and mark its posts for search engines.
        if is_short and not matches(element, "[itemprop=text]"):
            drop(element)
    for anchor in [Element(node) for node in index.links if node.text in _PERMALINK_MARKS]:
        if anchor.tag == "a" and "#" in anchor.get("href", "") and len(anchor) == 0:
            drop(anchor)


def selected(root: Element, css: str) -> list[Element]:
    """What a user's selector matches."""
    from eros.summary.selecting import as_xpath

    return root.xpath(as_xpath(css))  # type: ignore[return-value]


def unmatched(root: Element, selectors: Selectors) -> tuple[str, ...]:
    named = ("select", selectors.select), ("drop", selectors.drop)
    return tuple(name for name, css in named if css and not selected(root, css))


def main_content(
    index: PageIndex, selectors: Selectors, genre: Genre, headline: Element | None
) -> list[Element]:
    root = index.root
    if selectors.drop:
        for element in selected(root, selectors.drop):
            drop(element)
    if selectors.select and (chosen := outermost(selected(root, selectors.select))):
        return chosen
    kept = set() if headline is None else {headline, *headline.iterancestors()}
    page = PageTree(genre, headline, kept) if root in kept else PageTree(genre, None, set())
    scopes = _scopes(index, page)
    if genre is Genre.PLAIN or len(scopes) > 1:
        return scopes
    posts = bodies.posts(scopes[0], page.sizes) if genre is Genre.THREAD else []
    parts = posts or [bodies.body(scopes[0], page)]
    if page.headline is None or not page.kept.isdisjoint(parts):
        return parts
    return outermost([page.headline, *parts])


def _scopes(index: PageIndex, page: PageTree) -> list[Element]:
    """The page's `main` elements, unless its text lies outside them; without their boilerplate."""
    root = index.root
    marked = index.remaining("main") or select(root, "[role=main i]")
    mains = [main for main in outermost(marked) if has_text(main)]
    if page.genre is Genre.ARTICLE:
        mains = [main for main in mains if main in page.kept] or mains
    if not mains or _may_lie_outside(mains, page):
        remove_boilerplate(root, page, mains)
        if not mains or _lies_outside(root, mains, page):
            return [root]
    for main in mains:
        remove_boilerplate(main, page)
    return mains


def _may_lie_outside(mains: list[Element], page: PageTree) -> bool:
    """A quick test, which spares most pages from being measured whole."""
    lengths = accumulate(map(len, map(str.strip, mains[0].node.strings)))
    if not page.kept.isdisjoint(mains) and any(map(partial(lt, 2 * PASSAGE), lengths)):
        return False
    holders = [mains[0], *mains[0].iterancestors()]
    beside = (each for holder in holders[1:] for each in holder if each not in holders)
    outside = (each for each in beside if each.tag not in ("header", "nav", "footer"))
    return sum(len(text_of(each)) for each in outside) > PASSAGE


def _lies_outside(root: Element, mains: list[Element], page: PageTree) -> bool:
    sizes = page.sizes
    prose = sizes[root].prose - sum(sizes[main].prose for main in mains)
    if page.kept.isdisjoint(mains) and any(each.tag == "article" for each in page.kept):
        return prose > PASSAGE
    inside = sum(sizes[main].text for main in mains)
    if page.genre is Genre.OTHER and sizes[root].text > 3 * inside:  # A listing has little prose.
        return True
    return prose > 2 * max(PASSAGE, inside)


def _is_passage(element: Element) -> bool:
    return element.get("role") == "tabpanel" or len(opening_of(element, PASSAGE)) == PASSAGE
