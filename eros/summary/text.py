"""The text that a reader sees in some elements: a line for each block, with its headings and emphasis."""

import re
from collections.abc import Iterable, Iterator
from secrets import token_hex
from typing import NamedTuple

import turbohtml
from turbohtml.transform import Transform

from eros.core.records import Heading
from eros.summary.tree import CONTROL_BYTES, Element, has_text, opening_of, text_before

HEADINGS = {f"h{level}": level for level in range(1, 7)}
_PREFORMATTED = frozenset({"pre", "listing", "plaintext", "xmp", "textarea"})
BLOCKS = frozenset(
    {
        *HEADINGS,
        *_PREFORMATTED,
        *("html", "body", "main", "article", "section", "nav", "aside", "header", "footer", "hgroup"),
        *("div", "p", "br", "hr", "address", "blockquote", "center", "figure", "figcaption", "noscript"),
        *("ul", "ol", "li", "dl", "dt", "dd", "dir", "menu", "table", "caption", "tr", "td", "th"),
        *("form", "fieldset", "legend", "button", "details", "summary", "dialog"),
        *("search", "text", "foreignObject"),
    }
)
_BOLD = ("b", "strong")
_ITALIC = ("i", "em")
_STRUCK = ("del", "s", "strike")
# Anything longer is a passage set in that style, or a tag left open, and not a phrase that stands out.
_PHRASE = 200
_HEADING = 500

_TO_SPACES = str.maketrans("\t\n\f\r", "    ")
_SPACES = re.compile("   *")  # With a literal opening, the search is quick.


# XSLT walks a tree several times faster than a loop in Python. It writes _BREAK around each block, and
# _MARK and a bracket around each heading and preformatted block. No page can guess the mark.
_BREAK = "\x7f"
_MARK = token_hex(16)
_CHOSEN = f"x{_MARK}"  # A transform starts at the top of the page, and finds its element by this attribute.


def _rule(tags: Iterable[str], before: str, after: str) -> str:
    return f'<x:template match="{"|".join(tags)}">{before}<x:apply-templates/>{after}</x:template>'


_transform = Transform(
    turbohtml.parse_xml(
        '<x:transform version="1.0" xmlns:x="http://www.w3.org/1999/XSL/Transform">'
        '<x:output method="text"/>'
        f'<x:template match="/"><x:apply-templates select="descendant::*[@{_CHOSEN}]"/></x:template>'
        + _rule(BLOCKS - {*HEADINGS, *_PREFORMATTED}, _BREAK, _BREAK)
        + _rule(HEADINGS, _MARK + "[", _MARK + "]")
        + _rule(_PREFORMATTED, _MARK + "{", _MARK + "}")
        + _rule([f"{tag}[normalize-space()]" for tag in _STRUCK], "~~", "~~")
        + "</x:transform>"
    )
)


class Text(NamedTuple):
    text: str
    headings: tuple[Heading, ...]
    bold: tuple[str, ...]
    italic: tuple[str, ...]


def read_text(roots: list[Element], *, with_ids: bool = True) -> Text:
    flat = _BREAK.join(map(_flatten, roots))
    marked = [element for root in roots for element in root.iter(*HEADINGS, *_BOLD, *_ITALIC)]
    text, spans = _lay_out(flat)
    placed = zip((element for element in marked if element.tag in HEADINGS), spans, strict=True)
    headings = tuple(_headings(text, placed, with_ids))
    return Text(text, headings, _phrases(marked, _BOLD), _phrases(marked, _ITALIC))


def is_in_sentence(element: Element) -> bool:
    return element.tag not in BLOCKS and any(map(str.isalpha, text_before(element) + (element.tail or "")))


def _flatten(root: Element) -> str:
    root.set(_CHOSEN, "")
    flat = _transform(root.node)
    del root.attrib[_CHOSEN]
    # A character reference can still bring in a control character.
    return flat.encode().translate(None, CONTROL_BYTES).decode()


def _lay_out(flat: str) -> tuple[str, list[list[int]]]:
    """The text, and where each heading starts and ends in it."""
    passages = []
    spans: list[list[int]] = []
    open_spans = []
    length = preformatted = 0
    for part in f" {flat}".split(_MARK):
        match part[0]:
            case "[":
                spans.append([length])
                open_spans.append(spans[-1])
            case "]":
                open_spans.pop().append(length)
            case "{":
                preformatted += 1
            case "}":
                preformatted -= 1
        if passage := _as_written(part[1:]) if preformatted else _collapsed(part[1:]):
            passages.append(passage)
            length += len(passage) + 1
    return "\n".join(passages), spans


def _collapsed(flat: str) -> str:
    # Splitting makes an object of every word, which ASCII can do without.
    spaced = _SPACES.sub(" ", flat.translate(_TO_SPACES)) if flat.isascii() else " ".join(flat.split())
    return "\n".join(filter(None, map(str.strip, spaced.split(_BREAK))))


def _as_written(flat: str) -> str:
    return "\n".join(filter(None, flat.split(_BREAK))).rstrip().lstrip("\n")


def _headings(text: str, spans: Iterable[tuple[Element, list[int]]], with_ids: bool) -> Iterator[Heading]:
    taken: set[str | None] = set()
    for element, (start, end) in spans:
        written = text[start : min(end, start + _HEADING)]
        if words := (written.partition("\n")[0] if end - start > _HEADING else written).split():
            # Of two elements with one id, a browser finds only the first.
            names = _names(element) if with_ids else ()
            name = next((name for name in names if name and name not in taken), None)
            taken.add(name)
            yield Heading(level=HEADINGS[element.tag], text=" ".join(words), id=name, at=start)


def _names(heading: Element) -> Iterator[str | None]:
    """The fragments that would bring a browser to this heading, best first."""
    yield from map(_name, heading.iter())
    element = heading
    while (parent := element.getparent()) is not None:
        before: list[str | None] = []
        for sibling in element.itersiblings(preceding=True):
            if (sibling.tail or "").strip() or has_text(sibling):
                yield from before
                return
            before += map(_name, sibling.iter("a", "span", "div", "p"))
        if (parent.text or "").strip():
            yield from before
            return
        yield from [_name(parent), *before] if parent.tag == "section" else [*before, _name(parent)]
        element = parent


def _name(element: Element) -> str | None:
    return element.get("id") or (element.get("name") if element.tag == "a" else None)


def _phrases(elements: list[Element], tags: tuple[str, ...]) -> tuple[str, ...]:
    phrases = dict.fromkeys(opening_of(element, _PHRASE + 1) for element in elements if element.tag in tags)
    return tuple(phrase for phrase in phrases if 0 < len(phrase) <= _PHRASE)
