"""Marks within a line: exponents, indices, note marks, ruby, struck text and the boxes of task lists."""

import re

from lxml import etree

from eros.summary.tree import Element, has_text, opening_of, set_text, surround, writable

# Anything longer is small print, or a tag left open.
_LONGEST_SCRIPT = 40
# These read well on the line: 1st, 2ème, Mme, BrandTM.
_ENDING = re.compile(r"st|nd|rd|th|e|er|[eè]?re|[eè]?me|nde|lle|o|º|ª|TM|SM")
_ONE_TERM = re.compile(r"[-+−]?\w+(?:[.,]\d+)*|\d*[-+−]")
_NOTE_LINKS = etree.XPath(
    "(descendant::a/@role[. = 'doc-noteref'] | descendant::a/@class[contains(., 'footnote')])/..",
    regexp=False,
)


def remove_readings(root: Element) -> None:
    """Leaves the base text of ruby, in one piece."""
    for element in [*root.iter("ruby", "rb", "rt", "rtc", "rp")]:
        if element.tag in ("ruby", "rb"):
            element.text = _joinable(element.text)
        elif element.find(".//rb") is None:
            set_text(element, "")
        else:  # libxml2 puts the next base inside a reading whose end tag is left out.
            element.text = None
        if element.tag != "ruby":
            element.tail = _joinable(element.tail)
            element.tag = "span"


def _joinable(base: str | None) -> str:
    """Scripts that have ruby put no spaces between words, so any there only indent the source."""
    text = writable(base)
    return text if text.isascii() and text.strip() else text.strip()


def mark_struck(styles: dict[Element, str]) -> None:
    for element, style in styles.items():
        if "line-through" in style and element.tag == "span":
            element.tag = "s"


def mark_scripts(scripts: list[Element]) -> None:
    """Writes 10^6 and x_i, and a note mark as [1]."""
    for element in reversed(scripts):
        text = opening_of(element, _LONGEST_SCRIPT)
        if len(text) == _LONGEST_SCRIPT or (not any(map(str.isalnum, text)) and text not in ("+", "-", "−")):
            continue
        if _is_note_mark(element):
            is_one_link = len(element) == 1 and opening_of(element[0], _LONGEST_SCRIPT) == text
            _bracket(element[0] if is_one_link else element, text)
        elif not text.startswith("[") and not _reads_well(element, text):
            sign = "^" if element.tag == "sup" else "_"
            is_plain = _ONE_TERM.fullmatch(text) and not (element.tail or "")[:1].isalnum()
            is_enclosed = text[0] == "(" and text[-1] == ")"
            surround(element, *((sign, "") if is_plain or is_enclosed else (f"{sign}(", ")")))


def mark_note_links(root: Element) -> None:
    """Some note marks are raised by a style sheet, and have no `sup`."""
    for link in _NOTE_LINKS(root):
        text = opening_of(link, _LONGEST_SCRIPT)
        if text.isdecimal() and next(link.iterancestors("sup"), None) is None:
            _bracket(link, text)


def _is_note_mark(element: Element) -> bool:
    links = [*element.iter("a"), *element.iterancestors("a")]
    return element.tag == "sup" and any(
        "#" in link.get("href", "") and len(opening_of(link, 99)) <= len(opening_of(element, 99))
        for link in links
    )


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


def mark_tasks(inputs: list[Element]) -> None:
    """A checkbox that opens a list item becomes a `task-box` element, which says [x] or [ ]."""
    for box in inputs:
        if box.get("type", "").lower() == "checkbox" and _opens_item(box):
            box.tag = "task-box"
            box.text = "[ ]" if box.get("checked") is None else "[x]"
            box.tail = " " + writable(box.tail)


def _opens_item(element: Element) -> bool:
    for parent in element.iterancestors():
        if element.getprevious() is not None or (parent.text or "").strip():
            return False
        if parent.tag == "li":
            return has_text(parent)
        element = parent
    return False
