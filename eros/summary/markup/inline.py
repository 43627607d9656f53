"""Marks within a line: exponents, indices, note marks, ruby, struck text and the boxes of task lists."""

import re
from itertools import islice

from eros.summary.tree import (
    Element,
    Node,
    has_text,
    new_element,
    opening_of,
    set_text,
    surround,
    text_before,
)

# Anything longer is small print, or a tag left open.
_LONGEST_SCRIPT = 40
# These read well on the line: 1st, 2ème, Mme, BrandTM, $9.99.
_ENDING = re.compile(r"st|nd|rd|th|e|er|[eè]?re|[eè]?me|nde|lle|o|º|ª|TM|SM|[.,]\d\d(?: ?[€$£])?")
_PRICE = re.compile(r"[$£€] ?\d+(?:,\d{3})*$")
_CENTS = re.compile(r"\d[059]")  # Other numbers there are likelier to be note marks.
_ONE_TERM = re.compile(r"[-+−]?\w+(?:[.,]\d+)*|\d*[-+−]")


def remove_readings(root: Element) -> None:
    """Leaves the base text of ruby, in one piece."""
    for element in [*root.iter("ruby", "rb", "rt", "rtc", "rp")]:
        if element.tag in ("ruby", "rb"):
            element.text = _joinable(element.text)
        else:
            set_text(element, "")
        if element.tag != "ruby":
            element.tail = _joinable(element.tail)
            element.tag = "span"


def _joinable(base: str | None) -> str:
    """Scripts that have ruby put no spaces between words, so any there only indent the source."""
    text = base or ""
    return text if text.isascii() and text.strip() else text.strip()


def mark_struck(styles: dict[Node, str]) -> None:
    for node, style in styles.items():
        if "line-through" in style and node.tag == "span":
            node.tag = "s"


def mark_scripts(scripts: list[Element]) -> None:
    """Writes 10^6 and x_i, and a note mark as [1]."""
    for element in reversed(scripts):
        text = opening_of(element, _LONGEST_SCRIPT)
        if len(text) == _LONGEST_SCRIPT or (not any(map(str.isalnum, text)) and text not in ("+", "-", "−")):
            continue
        if _is_note_mark(element):
            is_one_link = len(element) == 1 and opening_of(element[0], _LONGEST_SCRIPT) == text
            _bracket(element[0] if is_one_link else element, text)
        elif _is_numerator(element, text):
            surround(element, " " if text_before(element)[-1:].isdigit() else "", "")
        elif element.tag == "sup" and _CENTS.fullmatch(text) and _PRICE.search(text_before(element)[-20:]):
            surround(element, ".", "")
        elif not text.startswith("[") and not _reads_well(element, text):
            sign = "^" if element.tag == "sup" else "_"
            is_plain = _ONE_TERM.fullmatch(text) and not (element.tail or "")[:1].isalnum()
            is_enclosed = text[0] == "(" and text[-1] == ")"
            surround(element, *((sign, "") if is_plain or is_enclosed else (f"{sign}(", ")")))


def mark_note_links(links: list[Element]) -> None:
    """Some note marks are raised by a style sheet, and have no `sup`."""
    for link in links:
        text = opening_of(link, _LONGEST_SCRIPT)
        if text.isdecimal() and next(link.iterancestors("sup"), None) is None:
            _bracket(link, text)


def _is_numerator(element: Element, text: str) -> bool:
    following = element.getnext()
    is_over = (element.tail or "").strip() in ("/", "\N{FRACTION SLASH}")
    return text.isdecimal() and is_over and following is not None and following.tag == "sub"


def _is_note_mark(element: Element) -> bool:
    """It holds a link to a place in a page, or is the start of one."""
    links = [*islice(element.iter("a"), 1)]
    parent = element.getparent()
    if parent is not None and element.getprevious() is None and not (parent.text or "").strip():
        links.append(parent)
    return element.tag == "sup" and any("#" in link.get("href", "") for link in links)


def _bracket(mark: Element, text: str) -> None:
    if text[0] not in "[(":
        surround(mark, "[", "]")


def _reads_well(element: Element, text: str) -> bool:
    """An ordinal's ending does, and so does the count in a chemical formula: people search for CO2."""
    if element.tag == "sup":
        return _ENDING.fullmatch(text) is not None
    earlier, parent = element.getprevious(), element.getparent()
    if earlier is not None:
        before = earlier.tail or opening_of(earlier, _LONGEST_SCRIPT)
    else:
        before = "" if parent is None else parent.text or ""
    return text.isdecimal() and not before[-1:].isdigit() and not (element.tail or "")[:1].isdigit()


def mark_tasks(inputs: list[Node]) -> None:
    """A checkbox that opens a list item is replaced by a `task-box` element, which says [x] or [ ]."""
    for box in inputs:
        # A box with a name belongs to a form, such as a shop's filters.
        if (box.attr("type") or "").lower() != "checkbox" or box.attr("name"):
            continue
        if (item := _item_opened_by(Element(box))) is not None:
            box.tag = "span"
            mark = new_element("task-box")
            mark.text = "[ ]" if box.attr("checked") is None else "[x]"
            line = _first_line(item)
            mark.tail, line.text = " " + (line.text or ""), None
            line.insert(0, mark)


def _item_opened_by(element: Element) -> Element | None:
    for parent in islice(element.iterancestors(), 3):
        if element.getprevious() is not None or (parent.text or "").strip():
            return None
        if parent.tag == "li":
            return parent if has_text(parent) else None
        element = parent
    return None


def _first_line(block: Element) -> Element:
    """The innermost paragraph that holds the first of a block's text."""
    while not (block.text or "").strip():
        first = next((each for each in block if has_text(each) or (each.tail or "").strip()), None)
        if first is None or first.tag not in ("p", "div") or not has_text(first):
            break
        block = first
    return block
