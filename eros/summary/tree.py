"""HTML to a tree: by lxml, or by turbohtml where libxml2 would lose content."""

import re
from functools import lru_cache
from itertools import islice
from threading import get_ident

from lxml import etree

Element = etree._Element

CONTROL_BYTES = bytes([*range(0x09), 0x0B, *range(0x0E, 0x20)])
_NOT_IN_XML = re.compile(r"[\0-\x08\x0b\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_XML_NAME = re.compile(r"[A-Za-z][\w.-]*", re.ASCII)
# libxml2 ignores the end tag of one of these while a div is open inside it, so it swallows the page.
_MISNESTED = re.compile(r"\b(nav|aside|header|footer|main|template|noscript|select|svg|video|audio|h[1-6])\b")
_ATTRIBUTES = {
    name: etree.XPath(f"descendant::*/@{name}", regexp=False) for name in ("role", "hidden", "style")
}


def parse(html: str) -> Element:
    """The root element, with no comments below it."""
    data = html.encode(errors="replace").translate(None, CONTROL_BYTES)
    # Without huge_tree, libxml2 stops 256 levels down. That finds the pages with many unclosed tags for free.
    if (root := _parse_quickly(data, huge_tree=False)) is not None:
        return root
    from eros.summary.unclosed import close_tags

    closed = close_tags(data.decode())
    root = _parse_quickly(closed.encode(), huge_tree=True)
    return parse_as_browser(closed) if root is None else root


def parse_as_browser(html: str) -> Element:
    """turbohtml's own conversion to lxml drops `xlink:href`, and keeps the capitals of SVG's names."""
    from turbohtml.saxparse import Characters, EndElement, StartElement, iter_events

    builder = etree.TreeBuilder()
    for event in iter_events(html):
        match event:
            case StartElement(tag, attributes):
                named = {name: writable(text) for key, text in attributes if (name := _name(key))}
                builder.start(_name(tag) or "span", named)
            case EndElement(tag):
                builder.end(_name(tag) or "span")
            case Characters(text):
                builder.data(writable(text))
    return builder.close()


def having(root: Element, attribute: str) -> dict[Element, str]:
    """The elements that have an attribute, with its value. This is far quicker than a predicate on each."""
    return {value.getparent(): value.strip() for value in _ATTRIBUTES[attribute](root)}


def text_of(element: Element) -> str:
    """All the text within an element, on one line."""
    text = (
        etree.tostring(element, method="text", encoding=str, with_tail=False)
        if len(element)
        else element.text
    )
    return " ".join(text.split()) if text else ""


def opening_of(element: Element, length: int) -> str:
    """The start of `text_of`, at a bounded cost: a tag that was left open holds the rest of the page."""
    if len(element) == 0:
        return " ".join((element.text or "").split())[:length]
    return " ".join("".join(islice(element.itertext(), length)).split())[:length]


def text_before(element: Element) -> str:
    """What stands between an element and the tag before it."""
    previous, parent = element.getprevious(), element.getparent()
    return (previous.tail if previous is not None else parent is not None and parent.text) or ""


def has_text(root: Element, apart_from: frozenset[Element] = frozenset()) -> bool:
    walk = etree.iterwalk(root, events=("start",))
    for _, element in walk:
        if element is not root and (element.tail or "").strip():
            return True
        if element in apart_from:
            walk.skip_subtree()
        elif (element.text or "").strip():
            return True
    return False


def holds(element: Element, *tags: str) -> bool:
    return next(element.iterdescendants(*tags), None) is not None


def is_within(element: Element, *tags: str) -> bool:
    return next(element.iterancestors(*tags), None) is not None


def outermost(elements: list[Element]) -> list[Element]:
    among = frozenset(elements)
    return [element for element in elements if among.isdisjoint(element.iterancestors())]


def set_text(element: Element, text: str) -> None:
    """Replaces all that is within an element."""
    del element[:]
    element.text = writable(text)


def surround(element: Element, before: str, after: str) -> None:
    """Adds text at the start and the end of what is within an element."""
    element.text = writable(before + (element.text or "").lstrip())
    if len(element):
        element[-1].tail = writable((element[-1].tail or "") + after)
    else:
        element.text += after


def open_with_label(element: Element, label: str) -> None:
    """Puts a line in bold before all that is within an element."""
    line = etree.Element("p")
    set_text(etree.SubElement(line, "b"), label)
    line.tail, element.text = writable(element.text), None
    element.insert(0, line)


def _parse_quickly(data: bytes, *, huge_tree: bool) -> Element | None:
    """None if libxml2 loses content."""
    parser = _parser(huge_tree, get_ident())
    try:
        root: Element | None = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from error
        return None
    return None if root is None or _has_lost_content(root, parser.error_log) else root


@lru_cache(maxsize=16)
def _parser(huge_tree: bool, thread: int) -> etree.HTMLParser:
    """Each thread has its own, for the sake of the error log. Collecting ids would fill that log."""
    return etree.HTMLParser(
        encoding="utf-8", huge_tree=huge_tree, collect_ids=False, remove_comments=True, remove_pis=True
    )


def _has_lost_content(root: Element, errors: etree._ListErrorLog) -> bool:
    if root.getnext() is not None:  # what follows a stray </html>
        return True
    return any(error.level == etree.ErrorLevels.FATAL or _MISNESTED.search(error.message) for error in errors)


def _name(written: str) -> str | None:
    name = written.lower().removeprefix("xlink:")
    return name if _XML_NAME.fullmatch(name) else None


def writable(text: str | None) -> str:
    """lxml refuses to be given some characters that its own parser lets in."""
    return _NOT_IN_XML.sub("", text.replace("\f", " ")) if text else ""
