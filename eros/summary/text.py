"""The text that a reader sees in some elements: a line for each block, with its headings and emphasis."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import filterfalse
from secrets import token_hex
from typing import NamedTuple

from eros.core.records import Heading
from eros.summary.tree import Element, Node, TextNode, text_before, without_controls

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

# turbohtml lays out the text. It is shown a mark and a bracket around each heading and preformatted block.
# No page can guess the marks.
_BREAK = "\x7f"
_HEADING_MARK, _CODE_MARK = token_hex(8), token_hex(8)
_MARKS = {
    **dict.fromkeys(HEADINGS, (f"{_BREAK}{_HEADING_MARK}[{_BREAK}", f"{_BREAK}{_HEADING_MARK}]{_BREAK}")),
    **dict.fromkeys(_PREFORMATTED, (f"{_CODE_MARK}[", f"{_CODE_MARK}]")),
    **dict.fromkeys(("text", "foreignObject"), (_BREAK, _BREAK)),
    **dict.fromkeys(_STRUCK, ("~~", "~~")),
}
# It would draw lists and tables, and does not know every block, so all but these are shown to it as a `div`.
_PLAIN_BLOCKS = ("div", "li", "p", "dd", "dt", "dl", "section")
_DISGUISED = BLOCKS.union(["head"]).difference(_PLAIN_BLOCKS, _MARKS, ["br"])
_MARKED = (*_DISGUISED, *_MARKS, *_BOLD, *_ITALIC)
# It ends no line after one of these.
_WITHIN_A_LINE = ":not({0}) > :is({0})".format(",".join(_PLAIN_BLOCKS))


class Text(NamedTuple):
    text: str
    headings: tuple[Heading, ...]
    bold: tuple[str, ...]
    italic: tuple[str, ...]


def read_text(roots: list[Element], *, with_ids: bool = True) -> Text:
    marked = [(node, node.tag) for root in roots for node in root.node.iter_elements(_MARKED, True)]
    with _disguised(roots, marked):
        flat = "\n".join([root.node.to_text() for root in roots])
    # A character reference can still bring in a control character.
    flat = without_controls(flat).replace(_BREAK, "\n")
    text, spans = _without_marks(_lay_out(flat))
    placed = zip([node for node, tag in marked if tag in HEADINGS], spans, strict=True)
    headings = tuple(_headings(text, placed, with_ids))
    return Text(text, headings, _phrases(marked, _BOLD), _phrases(marked, _ITALIC))


def is_in_sentence(element: Element) -> bool:
    return element.tag not in BLOCKS and any(map(str.isalpha, text_before(element) + (element.tail or "")))


@contextmanager
def _disguised(roots: list[Element], marked: list[tuple[Node, str]]) -> Iterator[None]:
    """Changes the tree for turbohtml to lay out, and then puts it back as it was."""
    renamed = [(node, tag) for node, tag in marked if tag in _DISGUISED or tag in _PREFORMATTED]
    for node, tag in renamed:
        node.tag = "div" if tag in _DISGUISED else "pre"
    added: list[TextNode] = []
    for node, tag in marked:
        if tag in _MARKS and (tag not in _STRUCK or node.text.strip()):
            added += map(TextNode, _MARKS[tag])
            node.insert(0, added[-2])
            node.append(added[-1])
    for root in roots:
        for node in root.node.select(_WITHIN_A_LINE):
            added.append(TextNode(_BREAK))
            node.append(added[-1])
    yield
    for mark in added:
        mark.extract()
    for node, tag in renamed:
        node.tag = tag


def _lay_out(flat: str) -> str:
    passages = []
    preformatted = 0
    for part in f" {flat}".split(_CODE_MARK):
        preformatted += (part[0] == "[") - (part[0] == "]")
        passages.append(part[1:].rstrip().lstrip("\n") if preformatted else _collapsed(part[1:]))
    return "\n".join(filter(None, passages))


def _without_marks(marked: str) -> tuple[str, list[list[int]]]:
    """The text, and where each heading starts and ends in it."""
    passages = []
    spans: list[list[int]] = []
    open_spans = []
    length = 0
    for part in f" {marked}".split(_HEADING_MARK):
        if part[0] == "[":
            spans.append([length])
            open_spans.append(spans[-1])
        elif part[0] == "]":
            open_spans.pop().append(length)
        if passage := part[1:].rstrip().lstrip("\n"):
            passages.append(passage)
            length += len(passage) + 1
    return "\n".join(passages), spans


def _collapsed(flat: str) -> str:
    """Only ASCII's spaces have been collapsed so far."""
    lines = filter(None, flat.split("\n"))
    tidy = [
        line.strip() if line.isascii() or line.isprintable() else " ".join(line.split()) for line in lines
    ]
    return "\n".join(filter(None, tidy))


def _headings(text: str, spans: Iterable[tuple[Node, list[int]]], with_ids: bool) -> Iterator[Heading]:
    taken: set[str | None] = {None, ""}
    for node, (start, end) in spans:
        written = text[start : min(end, start + _HEADING)]
        if words := (written.partition("\n")[0] if end - start > _HEADING else written).split():
            # Of two elements with one id, a browser finds only the first.
            name = next(filterfalse(taken.__contains__, _names(node)), None) if with_ids else None
            taken.add(name)
            yield Heading(level=HEADINGS[node.tag], text=" ".join(words), id=name, at=start)


def _names(heading: Node) -> Iterator[str | None]:
    """The fragments that would bring a browser to this heading, best first."""
    yield from map(_name, heading.iter_elements(None, True))
    node = heading
    while isinstance(parent := node.parent, Node):
        before: list[str | None] = []
        for sibling in node.previous_siblings:
            if sibling.text.strip():
                yield from before
                return
            if isinstance(sibling, Node):
                before += map(_name, sibling.iter_elements(("a", "span", "div", "p"), True))
        yield from [_name(parent), *before] if parent.tag == "section" else [*before, _name(parent)]
        node = parent


def _name(node: Node) -> str | None:
    return node.attr("id") or (node.attr("name") if node.tag == "a" else None)


def _phrases(marked: list[tuple[Node, str]], tags: tuple[str, ...]) -> tuple[str, ...]:
    phrases = {" ".join(node.text.split(None, _PHRASE)): None for node, tag in marked if tag in tags}
    return tuple(phrase for phrase in phrases if 0 < len(phrase) <= _PHRASE)
