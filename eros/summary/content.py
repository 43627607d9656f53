"""Which elements hold a page's main content. The tree is pruned in place, so links are read first."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from lxml import etree

from eros.core.options import Selectors
from eros.summary.selecting import compiled
from eros.summary.text import BLOCKS, HEADINGS
from eros.summary.tree import Element, has_text, having, opening_of, text_of

# A block with less text than this is a label or a notice; one with more is a passage.
_PASSAGE = 200

_NEVER_SHOWN = (
    *("script", "style", "title", "desc", "metadata", "annotation", "annotation-xml", "rp"),
    *("iframe", "noframes", "noembed", "video", "audio", "select", "datalist"),
)
_PERMALINK_MARKS = frozenset({"¶", "§", "#", "🔗", "⚓", "∞", "\u200b", "\uf0c1"})
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)

_BOILERPLATE_ROLES = frozenset({"navigation", "banner", "contentinfo", "complementary", "search", "menubar"})
_MENU_NAME = re.compile(
    r"(?<![a-z])(?:nav(?!y|al)|sidebar|pager)|nav(?![a-z])|navbar|navigation|menu|breadcrumb|pagination"
    r"|toolbar|masthead|footer|(?:page|site|global)[-_]?header|^(?:header|path) "
    r"|(?:top|bottom)[-_]?(?:bar|lang)|skip[-_]?(?:link|to)"
)
_LOGO_NAME = re.compile(r"logo|tagline|slogan")
_MENU_HOLDERS = ("div", "ul", "ol", "dl", "table", "tr", "td", "p", "section", "form", "center", "menu")


def remove_unseen(root: Element, styles: dict[Element, str]) -> None:
    """Takes out what a reader does not see as text."""
    etree.strip_elements(root, *_NEVER_SHOWN, with_tail=False)
    styled = [element for element, style in styles.items() if _HIDING_STYLE.search(style)]
    for element in (*having(root, "hidden"), *styled):
        # A hidden passage is a tab or a folded section, one click away.
        if element.tag != "body" and element.get("hidden") != "until-found" and not _is_passage(element):
            _drop(element)
    for element in list(root.iter("noscript")):
        text = text_of(element)
        if len(text) < (3 * _PASSAGE if "javascript" in text.lower() else _PASSAGE):
            _drop(element)
    for anchor in [anchor for anchor in root.iter("a") if anchor.text in _PERMALINK_MARKS]:
        if "#" in anchor.get("href", "") and len(anchor) == 0:
            _drop(anchor)


def main_content(root: Element, selectors: Selectors) -> list[Element]:
    if selectors.drop:
        for element in compiled(selectors.drop)(root):
            _drop(element)
    if selectors.select and (selected := _outermost(compiled(selectors.select)(root))):
        return selected
    marked = [*root.iter("main")] or [each for each, role in _roles(root).items() if role == "main"]
    if mains := [main for main in _outermost(marked) if has_text(main)]:
        for main in mains:
            _drop_unless_all(main, _menus_above_title(main))
        return mains
    _drop_unless_all(root, _boilerplate(root, _roles(root)))
    return [root]


def _roles(root: Element) -> dict[Element, str]:
    return {element: role.lower() for element, role in having(root, "role").items()}


def _menus_above_title(main: Element) -> list[Element]:
    """Some templates open `main` with breadcrumbs, or with a sidebar that lists the whole site."""
    menus: list[Element] = []
    for element in main.iter("nav", "h1"):
        if element.tag == "h1":
            return menus
        if _is_menu(element) and element.find(".//h1") is None:
            menus.append(element)
    return []


def _boilerplate(root: Element, roles: dict[Element, str]) -> Iterator[Element]:
    for element in root.iter("nav", "aside", "header", "footer"):
        if element.tag in ("header", "footer"):
            if next(element.iterancestors("article", "section"), None) is None:
                yield element
        elif not roles.get(element, "").startswith(("note", "doc-")):  # Footnotes come as asides.
            yield element
    yield from (element for element, role in roles.items() if role in _BOILERPLATE_ROLES)
    for element in root.iter(*_MENU_HOLDERS):
        if _is_named(element, _MENU_NAME) and _is_menu(element):
            yield element
            neighbours = islice(element.itersiblings(preceding=True), 3)
            yield from (other for other in neighbours if _is_logo(other))


def _is_named(element: Element, pattern: re.Pattern[str]) -> bool:
    names = f"{element.get('id', '')} {element.get('class', '')}"
    return names != " " and pattern.search(names.lower()) is not None


def _is_logo(element: Element) -> bool:
    """The site's logo or motto, which stands just before its menu."""
    has_heading = next(element.iter(*HEADINGS), None) is not None
    return _is_named(element, _LOGO_NAME) and not has_heading and not _is_passage(element)


def _is_menu(element: Element) -> bool:
    links = [anchor for anchor in element.iter("a") if anchor.get("href") is not None]
    if not links:
        return False
    linked = sum(len(text_of(link)) + 1 for link in links)
    other = len(text_of(element)) - linked
    if next(element.iter(*HEADINGS), None) is None:
        return other < max(linked, _PASSAGE)
    # A wrapper of the whole page may be called "has-sidebar", and the page may be a list of links.
    return other < linked and all(heading.find("a") is not None for heading in element.iter("h1"))


def _drop_unless_all(within: Element, elements: Iterable[Element]) -> None:
    """Drops these elements, unless that would leave nothing: then they are the content."""
    unwanted = _outermost(list(elements))
    if unwanted and has_text(within, frozenset(unwanted)):
        for element in unwanted:
            _drop(element)


def _outermost(elements: list[Element]) -> list[Element]:
    among = frozenset(elements)
    return [element for element in elements if among.isdisjoint(element.iterancestors())]


def _is_passage(element: Element) -> bool:
    return element.get("role") == "tabpanel" or len(opening_of(element, _PASSAGE)) == _PASSAGE


def _drop(element: Element) -> None:
    """Leaves an empty element, which still keeps blocks apart. A permalink keeps its id, for its heading."""
    if element.tag != "a":
        element.attrib.pop("id", "")
    del element[:]
    element.text = None
    element.tag = "div" if element.tag in BLOCKS else "span"
