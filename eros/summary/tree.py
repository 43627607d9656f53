"""HTML to a tree: by lxml, or by html5lib where libxml2 would lose content."""

import re
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from lxml import etree

if TYPE_CHECKING:
    from xml.etree import ElementTree

Element = etree._Element

CONTROL_BYTES = bytes([*range(0x09), 0x0B, *range(0x0E, 0x20)])
_NOT_IN_XML = re.compile(r"[\0-\x08\x0b\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_XML_NAME = re.compile(r"[A-Za-z][\w.-]*", re.ASCII)
# libxml2 ignores the end tag of one of these while a div is open inside it, so it swallows the page.
_MISNESTED = re.compile(r"\b(nav|aside|header|footer|main|template|noscript|select|svg|video|audio|h[1-6])\b")
# Below this, as in browsers, an element's children become its siblings.
_DEEPEST = 512
_ATTRIBUTES = {
    name: etree.XPath(f"descendant::*/@{name}", regexp=False) for name in ("role", "hidden", "style")
}


def parse(html: str) -> Element:
    """The root element, with no comments below it."""
    data = html.encode(errors="replace").translate(None, CONTROL_BYTES)
    # Repeated ids would fill the error log, and without huge_tree parsing stops 300 levels down.
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, collect_ids=False, remove_comments=True, remove_pis=True
    )
    try:
        root: Element | None = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from error
        root = None
    if root is None or _has_lost_content(root, parser):
        return parse_as_browser(data.decode())
    return root


def parse_as_browser(html: str) -> Element:
    import html5lib

    return _copy(html5lib.parse(html, namespaceHTMLElements=False))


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


def _has_lost_content(root: Element, parser: etree.HTMLParser) -> bool:
    errors = parser.error_log
    return (
        root.getnext() is not None  # what follows a stray </html>
        or bool(errors.filter_from_fatals())
        or any(_MISNESTED.search(error.message) for error in errors)
    )


def _copy(source: "ElementTree.Element") -> Element:
    """html5lib's own lxml builder raises on the names and characters that XML forbids."""
    builder = etree.TreeBuilder()
    pending: list[Callable[[], object] | tuple[ElementTree.Element, int]] = [(source, 1)]
    while pending:
        step = pending.pop()
        if callable(step):
            step()
            continue
        node, depth = step
        pending.append(partial(builder.data, _for_xml(node.tail)))
        if isinstance(node.tag, str):  # or else a comment
            tag = _name(node.tag) or "span"
            builder.start(tag, {name: _for_xml(text) for key, text in node.items() if (name := _name(key))})
            builder.data(_for_xml(node.text))
            if depth < _DEEPEST:
                pending.append(partial(builder.end, tag))
            else:
                builder.end(tag)
            pending.extend((child, depth + 1) for child in reversed(node))
    return builder.close()


def _name(qualified: str) -> str | None:
    name = qualified.rpartition("}")[2].lower()
    return name if _XML_NAME.fullmatch(name) else None


def _for_xml(text: str | None) -> str:
    return _NOT_IN_XML.sub("", text.replace("\f", " ")) if text else ""
