"""The text that a reader sees in some elements: a line for each block, with its headings and emphasis."""

from collections.abc import Iterator
from typing import NamedTuple

from lxml import etree

from eros.core.records import Heading
from eros.summary.tree import Element, text_of

HEADINGS = {f"h{level}": level for level in range(1, 7)}
_PREFORMATTED = frozenset({"pre", "listing", "plaintext", "xmp", "textarea"})
BLOCKS = frozenset(
    {
        *HEADINGS,
        *_PREFORMATTED,
        *(
            "html",
            "body",
            "main",
            "article",
            "section",
            "nav",
            "aside",
            "header",
            "footer",
            "hgroup",
            "search",
        ),
        *("div", "p", "br", "hr", "address", "blockquote", "center", "figure", "figcaption", "noscript"),
        *("ul", "ol", "li", "dl", "dt", "dd", "dir", "menu", "table", "caption", "tr", "td", "th"),
        *("form", "fieldset", "legend", "button", "details", "summary", "dialog", "text", "foreignobject"),
    }
)
_BOLD = ("b", "strong")
_ITALIC = ("i", "em")
# Anything longer is a passage set in that style, or a tag left open, and not a phrase that stands out.
_PHRASE = 200


class Text(NamedTuple):
    text: str
    headings: tuple[Heading, ...]
    bold: tuple[str, ...]
    italic: tuple[str, ...]


def read_text(roots: list[Element]) -> Text:
    writer = _Writer()
    for root in roots:
        writer.write(root)
    text = "\n".join(writer.lines)
    return Text(text, tuple(_headings(text, writer.spans)), _phrases(roots, _BOLD), _phrases(roots, _ITALIC))


class _Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.spans: dict[Element, slice] = {}  # where each heading lies in the text
        self._length = 0
        self._pieces: list[str] = []
        self._preformatted = 0

    def write(self, root: Element) -> None:
        # This loop runs twice for every element of every page, so it does as little as it can.
        pieces = self._pieces
        for event, element in etree.iterwalk(root, events=("start", "end")):
            tag = element.tag
            if tag in BLOCKS:
                if pieces:
                    self._end_line()
                if tag in HEADINGS:
                    start = self._length if event == "start" else self.spans[element].start
                    self.spans[element] = slice(start, self._length)
                elif tag in _PREFORMATTED:
                    self._preformatted += 1 if event == "start" else -1
            if event == "start":
                if piece := element.text:
                    pieces.append(piece)
            elif (piece := element.tail) and element is not root:
                pieces.append(piece)
        self._end_line()

    def _end_line(self) -> None:
        line = "".join(self._pieces)
        self._pieces.clear()
        if line := line.rstrip().lstrip("\n") if self._preformatted else " ".join(line.split()):
            self.lines.append(line)
            self._length += len(line) + 1


def _headings(text: str, spans: dict[Element, slice]) -> Iterator[Heading]:
    taken: set[str | None] = set()
    for element, span in spans.items():
        if words := text[span].split():
            # Of two elements with one id, a browser finds only the first.
            name = next((name for name in _names(element) if name and name not in taken), None)
            taken.add(name)
            yield Heading(level=HEADINGS[str(element.tag)], text=" ".join(words), id=name, at=span.start)


def _names(heading: Element) -> Iterator[str | None]:
    """The fragments that would bring a browser to this heading, best first."""
    yield from map(_name, heading.iter())
    element = heading
    while (parent := element.getparent()) is not None:
        before = []
        for sibling in element.itersiblings(preceding=True):
            if (sibling.tail or "").strip() or text_of(sibling):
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


def _phrases(roots: list[Element], tags: tuple[str, ...]) -> tuple[str, ...]:
    phrases = dict.fromkeys(text_of(element) for root in roots for element in root.iter(*tags))
    return tuple(phrase for phrase in phrases if 0 < len(phrase) <= _PHRASE)
