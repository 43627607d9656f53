"""The blocks that a template adds to a page, known by their tags, roles, names and links."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile

from eros.summary.genres import Genre, PageTree
from eros.summary.names import (
    Name,
    is_called_body,
    is_called_post,
    is_called_tabs,
    is_named_after,
    is_tab_list,
    name_of,
)
from eros.summary.sizes import PASSAGE, Size, Sizes
from eros.summary.text import BLOCKS, HEADINGS, is_in_sentence
from eros.summary.tree import (
    Element,
    has_text,
    has_text_outside,
    holds,
    is_within,
    opening_of,
    select,
    text_before,
)

_ROLES = frozenset(
    {"navigation", "banner", "contentinfo", "complementary", "search"}
    | {"menu", "menubar", "toolbar", "dialog", "alertdialog", "tooltip"}
)
_LANDMARKS = frozenset({"nav", "aside", "header", "footer", "dialog"})
_HOLDERS = _LANDMARKS | {"div", "section", "ul", "ol", "table", "form", "center", "menu", "button"}
_MEANINGFUL = _LANDMARKS | {"button", "form", "figcaption", "time"}
_NOTE = re.compile(r"note|doc-|admonition|callout|warning|caution|danger|\btip")
_LOGO = re.compile(r"logo|tagline|slogan", re.IGNORECASE)
_SKIP = re.compile(r"\b(?:skip|jump)[-_ ]?(?:to|link)", re.IGNORECASE)
_LABEL = 30


def remove_boilerplate(scope: Element, page: PageTree, mains: Sequence[Element] = ()) -> None:
    """Whatever `mains` and the elements around them are called, they stay."""
    kept = page.kept.union(mains, *(main.iterancestors() for main in mains))
    headline = "" if page.headline is None else opening_of(page.headline, PASSAGE)
    finder, sizes = _Finder(scope, page.genre, kept, page.sizes, headline), page.sizes
    if page.genre is Genre.PLAIN:
        found = list(finder.in_plain_page())
        if found and not has_text_outside(scope, frozenset(found)):
            found = []  # The page is a menu.
    else:
        # Menus have most of a page's elements, and need not be measured.
        page.drop([each for each in scope.iter("nav") if _is_site_menu(each) and each not in kept])
        found = list(finder.in_elaborate_page())
        is_short = sizes[scope].text - sum(sizes[each].text for each in found) < PASSAGE
        if is_short and not finder.has_body(set(found).__contains__):
            found = list(finder.in_plain_page())  # So little would be left that the names may have misled.
    page.drop([*found, *filter(_skips_menu, islice(scope.iter("a"), 5))])


@dataclass
class _Finder:
    scope: Element
    genre: Genre
    kept: set[Element]
    sizes: Sizes
    headline: str

    def in_elaborate_page(self) -> Iterator[Element]:
        waiting = list(self.scope) if self.sizes[self.scope].text else []
        while waiting:
            element = waiting.pop()
            tag, has_words = element.tag, self.sizes[element].text > 0
            if not (has_words or (len(element) and holds(element, "img", "a"))):
                continue
            if tag in ("pre", "code"):
                yield from filter(self._implied_name, element.iter("button"))
                continue
            name = name_of(element)
            if tag in _MEANINGFUL or element.get("role"):
                name = max(name, self._implied_name(element))
            if name and has_words and is_tab_list(element):
                continue
            if name and element not in self.kept and self._is_boilerplate(element, name):
                yield element
            elif not (tag == "table" and holds(element, "th")):
                waiting += element

    def in_plain_page(self) -> Iterator[Element]:
        """Manuals are read in bulk, so only some blocks are looked at, and only suspects are measured."""
        passed: set[Element] = set()
        for element, name in self._plain_suspects():
            if name < Name.MENU or name is Name.FOLDED or element in passed or element in self.kept:
                continue
            if is_tab_list(element) and self.sizes[element].text:
                passed.update(element.iter(*_HOLDERS))
            elif self._is_plain_boilerplate(element, name):
                passed.update((element, *element.iter(*_HOLDERS)))
                yield element
                yield from filter(_is_logo, islice(element.itersiblings(preceding=True), 3))

    def _plain_suspects(self) -> Iterator[tuple[Element, Name]]:
        scope, in_main = self.scope, self.scope.tag != "html"
        for element in _above_title(scope) if in_main else scope.iter(*_HOLDERS):
            yield element, max(name_of(element), self._implied_name(element))
        if in_main:
            # Below the title, what is called a menu may be a table of contents.
            holders = [each for each in self.kept if each is not scope and scope in each.iterancestors()]
            near = [each for holder in (scope, *holders) for each in holder if each.tag in _HOLDERS]
            for element in [each for child in near for each in (child, *child) if each.tag in _HOLDERS]:
                name = name_of(element)
                if name not in (Name.MENU, Name.FOLDED, Name.SIDEBAR):
                    yield element, name
                elif is_within(element, "header"):
                    yield element, Name.MENU
            if "mw-body" in scope.get("class", ""):  # A wiki's articles end in boxes of links to others.
                yield from ((box, Name.BOILERPLATE) for box in select(scope, "div[role=navigation]"))
            yield from ((button, self._implied_name(button)) for button in scope.iter("button"))
        yield from ((each, name) for each in _controls(scope) if (name := name_of(each)) is Name.BOILERPLATE)

    def _is_boilerplate(self, element: Element, name: Name) -> bool:
        if is_in_sentence(element) if name < Name.BOILERPLATE else _is_amid_sentence(element):
            return False
        if name is Name.COMMENTS:
            return self._are_comments(element)
        if holds(element, "pre") or (name is Name.EXTRA and self._is_on_subject(element)):
            return False
        if name is Name.EXTRA and self.genre is Genre.ARTICLE and _is_exhibit(element, self.sizes[element]):
            return False
        if name is Name.EXTRA and self.genre is Genre.THREAD and _is_by_starter(element):
            return False
        size, whole = self.sizes[element], self.sizes[self.scope]
        if (
            self.genre is Genre.OTHER
            and self.scope.tag != "html"
            and element.tag not in _LANDMARKS
            and size.text > max(5 * PASSAGE, whole.text / 3)
        ):
            return False  # A listing may be named after its filters or its pages.
        if name is Name.FOLDED:
            return size.prose < size.text / 2 and size.text < whole.text / 2
        if name >= Name.EXTRA:
            # A wrapper of the whole page may be named after the sidebar that it leaves room for.
            return size.prose <= whole.prose / 2 and size.text < max(5 * PASSAGE, 0.8 * whole.text)
        if name is Name.TRIMMING and self.genre is Genre.OTHER:
            return False  # The items of a listing have headers, dates and links.
        return self._is_menu(element) and size.text < whole.text / 2

    def _is_plain_boilerplate(self, element: Element, name: Name) -> bool:
        if name is Name.COMMENTS:
            return self._are_comments(element)
        if holds(element, "pre") or (name is Name.EXTRA and not self._is_beside_article(element)):
            return False
        if name in (Name.MENU, Name.SIDEBAR):
            return self._is_menu(element)
        if element.tag in _LANDMARKS:
            return True
        size = self.sizes[element]
        return size.prose < 2 * PASSAGE or size.linked > size.prose

    def _is_on_subject(self, element: Element) -> bool:
        size = self.sizes[element]
        return (
            size.prose > size.text / 2 and self.scope.tag != "html" and is_named_after(element, self.headline)
        )

    def _is_beside_article(self, element: Element) -> bool:
        articles = {each for each in self.kept if each.tag == "article"}
        return bool(articles) and articles.isdisjoint(element.iterancestors())

    def _implied_name(self, element: Element) -> Name:
        """What its tag or role says."""
        match element.tag:
            case "button":
                opens_text = (
                    _is_tab(element) or "aria-expanded" in element.attrib or _is_whole_heading(element)
                )
                return Name.NONE if opens_text or self.sizes[element].text >= _LABEL else Name.BOILERPLATE
            case "aside" if _NOTE.search(f"{element.get('role')} {element.get('class')}"):
                return Name.NONE
            case "header" if is_within(element, "article", "section", "main"):
                return Name.NONE
            case "footer" if is_within(element, "blockquote") or (
                self.genre is Genre.PLAIN and is_within(element, "article", "section")
            ):
                return Name.NONE
            case "form" if self.genre is not Genre.PRODUCT and self.genre is not Genre.PLAIN:
                return Name.EXTRA if self.sizes[element].prose < PASSAGE else Name.NONE
            case "time" if self.genre is Genre.ARTICLE and _is_stated_time(element):
                return Name.NONE
            case "figcaption" | "time" if self.genre in (Genre.ARTICLE, Genre.THREAD):
                return Name.EXTRA
        return Name.BOILERPLATE if element.tag in _LANDMARKS or element.get("role") in _ROLES else Name.NONE

    def _is_menu(self, element: Element) -> bool:
        size = self.sizes[element]
        is_short = size.text - size.linked < PASSAGE and not size.prose
        if not size.text:
            return not holds(element, "img")
        return size.linked > size.text / 2 or (size.linked > 0 and is_short and not holds(element, *HEADINGS))

    def _are_comments(self, element: Element) -> bool:
        """Where the page says nothing else, they are the posts of a forum."""
        return self.genre is not Genre.THREAD and (not self.sizes[element].prose or self._has_own_prose)

    @cached_property
    def _has_own_prose(self) -> bool:
        waiting, prose = [self.scope], self.sizes[self.scope].prose
        while waiting:
            element = waiting.pop()
            if element not in self.kept and name_of(element) is Name.COMMENTS:
                prose -= self.sizes[element].prose
            elif self.sizes[element].prose:
                waiting += element
        return prose > 0 or self.has_body(lambda each: name_of(each) is Name.COMMENTS)

    def has_body(self, is_left_out: Callable[[Element], bool]) -> bool:
        """Whether an article's body is marked as such, and stays. It may be a poem or a short notice."""
        bodies = filter(is_called_body, self.scope.iter("div", "section"))
        return self.genre is Genre.ARTICLE and any(
            has_text(body)
            and not any(is_left_out(each) for each in (body, *body.iterancestors()) if each not in self.kept)
            for body in bodies
        )


def _is_site_menu(nav: Element) -> bool:
    return not is_within(nav, "main") and not is_tab_list(nav) and not holds(nav, "article", "pre")


def _above_title(main: Element) -> list[Element]:
    """Some templates open `main` with breadcrumbs, or with a sidebar that lists the whole site."""
    if not holds(main, "h1"):
        return []
    return list(takewhile(lambda each: each.tag != "h1", main.iterdescendants("h1", *_HOLDERS)))


def _controls(scope: Element) -> Iterator[Element]:
    """Where a wiki has the links that edit a section, and a manual those that copy code."""
    for element in scope.iter("pre", *HEADINGS):
        if element.tag != "pre":
            yield from element.iterchildren("span")
        for each in element.getprevious(), element.getnext():
            if each is not None and each.tag in ("span", "a"):
                yield each


def _is_exhibit(element: Element, size: Size) -> bool:
    """A quotation from a social network, or a picture that is named after its caption or its pop-up."""
    is_picture = not size.text or "caption" in element.get("class", "")
    return holds(element, "blockquote") or (is_picture and holds(element, "img"))


def _is_by_starter(element: Element) -> bool:
    """A reply by whoever began the thread is called "topic-author" or the like."""
    return "author" in element.get("class", "") and any(map(is_called_post, element.iter("div")))


def _is_amid_sentence(element: Element) -> bool:
    """Without it, the words on its two sides would run together."""
    return element.tag not in BLOCKS and all(
        any(map(str.isalpha, side)) for side in (text_before(element), element.tail or "")
    )


def _is_stated_time(element: Element) -> bool:
    """It is part of what an article says, as in a timetable, and not the article's own date."""
    holders = islice(element.iterancestors(), 5)
    return is_within(element, "td", "dt") or any(map(is_called_body, holders))


def _is_whole_heading(button: Element) -> bool:
    """As the questions of a folded list are."""
    return any(
        opening_of(heading, _LABEL) == opening_of(button, _LABEL)
        for heading in button.iterancestors(*HEADINGS)
    )


def _is_tab(button: Element) -> bool:
    parent = button.getparent()
    return button.get("role") == "tab" or (parent is not None and is_called_tabs(parent))


def _skips_menu(link: Element) -> bool:
    return link.get("href", "").startswith("#") and bool(_SKIP.search(f"{link.text} {link.get('class')}"))


def _is_logo(element: Element) -> bool:
    """The site's logo or motto, which stands just before its menu."""
    is_named = _LOGO.search(f"{element.get('id')} {element.get('class')}") is not None
    return is_named and not holds(element, *HEADINGS) and len(opening_of(element, PASSAGE)) < PASSAGE
