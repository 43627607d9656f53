"""Where a page's text or Markdown may be cut, and what keeps each side of a cut valid."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from enum import IntEnum
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_LEAVES = frozenset({"paragraph_open", "heading_open", "table_open", "fence", "code_block", "html_block"})
# Past this share of a chunk, a table's head or a fence's opening is too long to repeat.
_MOST_REPEATED = 0.9
_LABEL_LENGTH = 100

LINK_TARGET = re.compile(r"(?<=\])\(<?(?:https?|mailto|tel):(?:[^\s()]|\([^\s()]*+\))*+\)")
_LINE_END = re.compile(r"\r\n?|\n")
_CONTAINERS = re.compile(r"(?:[ >]|[-+*] |\d{1,9}[.)] )*+")
# A link, code or a formula is one word. A mark that could begin a block stays with the word before.
_WORD = re.compile(
    rf"(?:\[[^][]*+\]{LINK_TARGET.pattern}|`[^`]++`|\$[^$]{{1,300}}+\$(?!\d)"
    r"|[^\s。！？]| ++(?=[-+*#>=~]|```|\d+[.)] ))++[。！？]*\s*|[\s。！？]+"
)
_SENTENCE_END = re.compile(r"""[.!?。！？][])"'”’*_]*\s*$""")
_CELL_EDGE = re.compile(r"(?<!\\)\|")


class Rank(IntEnum):
    """The higher it is, the better the place for a cut."""

    WORD = 0
    LINE = 1  # or sentence
    AFTER_LEAD_IN = 2
    INNER_BLOCK = 3  # in a list or a quotation
    BLOCK = 4
    HEADING = 5


class Cut(NamedTuple):
    """A chunk that ends here gets the `closing`, and one that begins here the `opening`."""

    at: int
    rank: Rank
    opening: str = ""
    closing: str = ""


def in_text(text: str, headings: Collection[int], size: int) -> Iterator[Cut]:
    """Each line is a block. `headings` are offsets."""
    heading_length, rank = 0, Rank.BLOCK
    for line in re.finditer(r"(?m)^.*\S.*", text):
        is_heading = line.start() in headings
        yield Cut(line.start(), Rank.HEADING if is_heading else rank)
        if len(line[0]) > _room(size, heading_length):
            yield from (Cut(line.start() + at, rank) for at, rank in _words(line[0], size))
        heading_length = heading_length + len(line[0]) + 1 if is_heading else 0
        rank = Rank.AFTER_LEAD_IN if _leads_in(line[0]) else Rank.BLOCK


def in_markdown(markdown: str, size: int) -> Iterator[Cut]:
    """Before each block, and inside one only if it is too long for a chunk."""
    starts = [0, *(end.end() for end in _LINE_END.finditer(markdown)), len(markdown)]
    leaves = [(leaf, leaf.map) for leaf in _parser().parse(markdown) if leaf.type in _LEAVES and leaf.map]
    heading_length, is_led_in = 0, False
    for leaf, (first, end) in leaves:
        lines = [markdown[start:stop] for start, stop in pairwise(starts[first : end + 1])]
        block, is_heading = "".join(lines).rstrip(), leaf.type == "heading_open"
        rank = Rank.AFTER_LEAD_IN if is_led_in else Rank.INNER_BLOCK if leaf.level else Rank.BLOCK
        yield Cut(starts[first], Rank.HEADING if is_heading else rank)
        if len(block) > _room(size, heading_length):
            cuts = _in_block(leaf, lines, size, _room(size, heading_length))
            yield from (cut._replace(at=starts[first] + cut.at) for cut in cuts)
        heading_length = heading_length + len(block) + 2 if is_heading else 0
        is_led_in = leaf.type == "paragraph_open" and _leads_in(block)


def between(source: str, start: Cut, end: Cut) -> str:
    """What began in the middle of a list loses that indentation, or it would be read as code."""
    lines, least = [], len(source)
    for line in (start.opening + source[start.at : end.at].rstrip() + end.closing).split("\n"):
        if line.strip():
            least = min(least, len(line) - len(line.lstrip(" ")))
        lines.append(line[least:])
    return "\n".join(lines)


def _leads_in(block: str) -> bool:
    """Whether it belongs with what follows, as a label or a function's signature does."""
    shown = LINK_TARGET.sub("", block)
    return shown.endswith(":") or (len(shown) < _LABEL_LENGTH and not _SENTENCE_END.search(shown))


def _room(size: int, heading_length: int) -> int:
    """For a block, which must share a chunk with the headings just before it."""
    return size - heading_length if heading_length < size else size


def _in_block(leaf: "Token", lines: list[str], size: int, room: int) -> Iterator[Cut]:
    """Every piece of a code block gets its fences, and every piece of a table its head."""
    containers = _CONTAINERS.match(lines[0])
    indent = re.sub("[^>]", " ", containers[0] if containers else "")
    head, closing, rows, columns = 0, "", len(lines), 0
    if leaf.type == "fence":
        head, closing, rows = 1, f"\n{indent}{leaf.markup}", len(lines) - 1
    elif leaf.type == "table_open":
        head, columns = 2, lines[1].count("|") - 1
    opening = "".join(lines[:head])
    if len(opening + indent + closing) > _MOST_REPEATED * size:
        head, opening, indent, closing, rows = 0, "", "", "", len(lines)
    at, frame = len(opening), len(opening + closing)
    for number in range(head, rows):
        line = lines[number].rstrip()
        if number > head and line.strip(" >"):
            yield Cut(
                at, Rank.LINE if lines[number - 1].strip(" >") else Rank.AFTER_LEAD_IN, opening, closing
            )
        if frame + len(line) > (room if number == head else size):
            edges = [edge.start() for edge in _CELL_EDGE.finditer(line)] if head == 2 else []
            for offset, rank in _words(line, size - frame):
                # The rest of a row goes on in the same column.
                cells = "| " * min(bisect_left(edges, offset), columns)
                if offset > len(indent) + 2 * bool(edges):
                    yield Cut(at + offset, rank, opening + indent + cells, " |" if cells else closing)
        at += len(lines[number])


def _words(line: str, room: int) -> Iterator[tuple[int, Rank]]:
    """The offsets of all words but the first, and of the pieces of any that is too long."""
    longest, rank = max(room // 2, 1), Rank.WORD
    for word in _WORD.finditer(line):
        text = word[0].rstrip()
        if text and word.start():
            yield word.start(), rank
        if len(text) > longest:
            for piece in re.finditer(rf"\S{{1,{max(longest // 4, 1)}}}", text):
                if piece.start():
                    yield word.start() + piece.start(), Rank.WORD
        rank = Rank.LINE if _SENTENCE_END.search(text[-8:]) else Rank.WORD


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable(["inline", "reference"])
