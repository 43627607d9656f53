"""Blocks of code. Each becomes a `pre` with a newline after each line, and without line numbers."""

import re
from collections.abc import Iterable
from itertools import islice

from eros.summary.text import HEADINGS
from eros.summary.tree import (
    Element,
    Node,
    holds,
    is_within,
    matches,
    new_element,
    select,
    set_text,
    text_before,
    text_of,
    walk,
)

_GUTTER = re.compile(
    r"line[-_]?(?:no|num)|lines-num|gutter|blob-num|ln-num|-nums\b|(?<![\w-])(?:ln|lnt|lntd|gl)(?![\w-])",
    re.IGNORECASE,
)
_UNSELECTABLE = re.compile(r"user-select: *none")
_NUMBERS = re.compile(r"[\d\s]*[.:|]?\s*")
_RUN_TOGETHER = re.compile(r"\s*1(?:[^\W\d]{2}|[#<{$]|//|/\*)")
_CODE_CELL = re.compile(r"(?<![a-z])code\b|line[-_]?content")
_LINE = re.compile(r"(?<![a-z])(?:code)?line(?![a-z])", re.IGNORECASE)
_LINE_TAGS = ("div", "p", "li", "tr", "pre")
_TABLE_PARTS = ("table", "tbody", "tr", "td", "th")


def remove_gutters(tables: list[Element]) -> None:
    for table in filter(_has_gutter, tables):
        _remove_gutter(table)


def mark_fragments(root: Element) -> None:
    """Doxygen writes code without any `pre`."""
    for block in select(root, "div[class=fragment]:has(> div[class=line])"):
        block.tag = "pre"


def mark_broken_code(breaks: list[Node]) -> list[Element]:
    """Older forums write a block of code as a `code` that stands alone, with a `br` after each line."""
    blocks = []
    for code in map(Element, filter(None, dict.fromkeys(each.closest("code") for each in breaks))):
        parent = code.getparent()
        is_alone = not (text_before(code) + (code.tail or "")).strip()
        if is_alone and parent is not None and parent.tag in ("div", "dd") and not is_within(code, "pre"):
            code.tag = "pre"
            blocks.append(code)
    return blocks


def restore_lines(root: Element) -> None:
    for block in [*root.iter("pre")]:
        _restore(block)
        for neighbour in _neighbours(block) or _neighbours(block.getparent()):
            if _is_gutter_of(block, neighbour):
                set_text(neighbour, "")


def _neighbours(element: Element | None) -> list[Element]:
    both = () if element is None else (element.getprevious(), element.getnext())
    return [each for each in both if each is not None]


def _is_gutter_of(block: Element, neighbour: Element) -> bool:
    """It is named so, or has an element for the number of each line."""
    if neighbour.tag in ("p", *HEADINGS):
        return False
    if _is_line_number(neighbour):
        return True
    is_series = neighbour.tag != "pre" and len(neighbour) > 1 and _counts_up(neighbour.node.strings)
    return (
        is_series
        and len([*filter(str.strip, neighbour.node.strings)]) == block.text_content().strip().count("\n") + 1
    )


def _has_gutter(table: Element) -> bool:
    # The first row may be one cell, with the file's name.
    row = next((each for each in islice(table.iter("tr"), 2) if len(each) > 1), None)
    if row is None:
        return False
    numbers, code = row[0], row[-1]
    if any(map(_is_line_number, islice(numbers.iter(), 3))):
        is_code = _CODE_CELL.search(code.get("class", "")) or holds(code, "pre", "code")
        return bool(is_code) or next(table.iterancestors("pre"), None) is not None
    return holds(numbers, "pre") and holds(code, "pre") and _counts_up(numbers.node.strings)


def _counts_up(texts: Iterable[str]) -> bool:
    count = 0
    for count, word in enumerate((word for text in texts for word in text.split()), 1):
        if word != str(count):
            return False
    return count > 0


def _is_line_number(element: Element) -> bool:
    is_marked = _GUTTER.search(element.get("class", "")) or _UNSELECTABLE.search(element.get("style", ""))
    return bool(is_marked and _NUMBERS.fullmatch(text_of(element)))


def _remove_gutter(table: Element) -> None:
    """The table has either a row for each line, or one row with all the numbers beside all the code."""
    rows = [*table.iter("tr")]
    for row in rows:
        for cell in row[:-1]:
            row.remove(cell)
    is_titled = len(rows) == 2 and not holds(rows[0], "td")
    if (len(rows) == 1 or is_titled) and holds(table, "pre"):
        for part in [*table.iter(*_TABLE_PARTS)]:
            part.tag = "div"
    else:
        table.tag = "pre"


def _restore(block: Element) -> None:
    if len(block) == 0:
        return
    if block[0].get("class") == "language-id":  # Twoslash's label
        block.set("data-language", block[0].text or "")
        set_text(block[0], "")
    text = block.text_content()
    if text.lstrip()[:1].isdigit():
        for number in _line_numbers(block, text):
            set_text(number, "")
    # Without a newline in it, a block may still have lines that its style sheet sets apart.
    has_styled_lines = (
        "\n" not in text.strip() and not holds(block, "br") and matches(block, "[class*=line i]")
    )
    if (has_styled_lines or holds(block, "br", *_LINE_TAGS)) and not holds(block, *HEADINGS):
        code = next(block.iter("code"), None)
        lines = new_element("code", {} if code is None else _naming(code))
        lines.text = _lines(block, has_styled_lines)
        set_text(block, "")
        block.append(lines)


def _line_numbers(block: Element, text: str) -> list[Element]:
    inner = [*block.iterdescendants()]
    if named := [each for each in inner if _is_line_number(each) or _links_to_own_line(each)]:
        return named
    # Generated class names say nothing, but no code or output has a number run into its first word.
    numbers = [each for each in inner if len(each) == 0 and (each.text or "").strip().isdecimal()]
    alike = [each for each in numbers if (each.tag, each.items()) == (numbers[0].tag, numbers[0].items())]
    is_series = len(alike) > 1 and _counts_up(each.text or "" for each in alike)
    return alike if is_series and _RUN_TOGETHER.match(text) else []


def _naming(code: Element) -> dict[str, str]:
    """The attributes that may name the language."""
    return {name: code.get(name, "") for name in ("class", "data-lang", "data-language")}


def _links_to_own_line(element: Element) -> bool:
    number = (element.text or "").strip()
    return number.isdecimal() and "#" in element.get("href", "") and element.get("href", "").endswith(number)


def _lines(block: Element, by_class: bool) -> str:
    """The text of a block in which elements make the lines."""

    def is_line(element: Element) -> bool:
        return element.tag in _LINE_TAGS or (by_class and _is_named_line(element))

    pieces = ["\n"]
    starts = []
    for is_start, element in walk(block):
        if is_start:
            if element.tag == "br" or (is_line(element) and not pieces[-1].endswith("\n")):
                pieces.append("\n")
            starts.append(len(pieces))
            text, is_between_lines = element.text, len(element) and _is_structure(element[0])
        else:
            is_blank = starts.pop() == len(pieces) and (
                element.tag in ("li", "tr") or _is_named_line(element)
            )
            if is_line(element) and (is_blank or not pieces[-1].endswith("\n")):
                pieces.append("\n")
            text, is_between_lines = None if element is block else element.tail, _is_structure(element)
        if text and not (is_between_lines and text.isspace()):
            pieces.append(text)
    return "".join(pieces).strip("\n").replace("\xa0", " ")


def _is_named_line(element: Element) -> bool:
    names = element.get("class", "")
    return (_LINE.search(names) is not None and not _GUTTER.search(names)) or "data-line" in element.attrib


def _is_structure(element: Element) -> bool:
    """Space beside one of these only indents the page's source."""
    return element.tag in (*_LINE_TAGS, *_TABLE_PARTS, "ol", "ul")
