"""The ways to search and change a page's tree.

The tree is turbohtml's. An `Element` shows it as an ElementTree, with `text` and `tail`. A `Node` is the same
element in turbohtml's own terms, and far cheaper to make, so loops over many elements use those.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import turbohtml
from turbohtml import etree

Element = etree.ElementView
Node = turbohtml.Element
TextNode = turbohtml.Text
new_element = etree.Element

_CONTROLS = bytes([*range(0x09), 0x0B, *range(0x0E, 0x20)])


def without_controls(text: str) -> str:
    data = text.encode(errors="replace")
    for control in filter(data.__contains__, _CONTROLS):  # Quicker than `translate`, as most texts have none.
        data = data.replace(bytes([control]), b"")
    return data.decode()


def select(root: Element, css: str) -> list[Element]:
    """The descendants that match."""
    return [*map(Element, root.node.select(css))]


def matches(root: Element, css: str) -> bool:
    """Whether any descendant does."""
    return root.node.select_one(css) is not None


def walk(root: Element) -> Iterator[tuple[bool, Element]]:
    """Each element twice, in the order of the page: with True where it starts, and False where it ends."""
    holders: list[Element] = []
    for element in root.iter():
        parent = element.getparent()
        while holders and holders[-1] is not parent:
            yield False, holders.pop()
        holders.append(element)
        yield True, element
    for element in reversed(holders):
        yield False, element


def text_of(element: Element) -> str:
    """All the text within an element, on one line."""
    return " ".join(element.text_content().split())


def opening_of(element: Element, length: int) -> str:
    """The start of `text_of`, at a bounded cost: a tag that was left open holds the rest of the page."""
    return " ".join("".join(islice(element.node.strings, length)).split())[:length]


def text_before(element: Element) -> str:
    """What stands between an element and the tag before it."""
    previous, parent = element.getprevious(), element.getparent()
    return (previous.tail if previous is not None else parent is not None and parent.text) or ""


def has_text(root: Element) -> bool:
    return any(map(str.strip, root.node.strings))


def has_text_outside(root: Element, parts: frozenset[Element]) -> bool:
    waiting = [root]
    while waiting:
        element = waiting.pop()
        if element is not root and (element.tail or "").strip():
            return True
        if element not in parts:
            if (element.text or "").strip():
                return True
            waiting += element
    return False


def holds(element: Element, *tags: str) -> bool:
    return matches(element, ",".join(tags))


def is_within(element: Element, *tags: str) -> bool:
    parent = element.node.parent
    return isinstance(parent, Node) and parent.closest(",".join(tags)) is not None


def outermost(elements: list[Element]) -> list[Element]:
    if len(elements) < 2:
        return elements
    among = frozenset(elements)
    return [element for element in elements if among.isdisjoint(element.iterancestors())]


def unwrap_template(template: Element) -> None:
    """Puts a `span` with a template's content in its place."""
    holder = new_element("span").node
    for content in template.node.children:
        holder.extend(content.children)
    template.node.replace_with(holder)


def set_text(element: Element, text: str) -> None:
    """Replaces all that is within an element."""
    element.node.text = text


def replace_texts(root: Element, xpath: str, replacement: Callable[[str], Element | None]) -> None:
    """Puts an element in the place of each text at the path, unless `replacement` gives none for it."""
    root.node.normalize()
    for holder in root.node.xpath_iter(f"{xpath}/.."):
        assert isinstance(holder, Node)
        for text in holder.children:
            if isinstance(text, TextNode) and (element := replacement(text.data)) is not None:
                text.replace_with(element.node)


def surround(element: Element, before: str, after: str) -> None:
    """Adds text at the start and the end of what is within an element."""
    element.text = before + (element.text or "").lstrip()
    if len(element):
        element[-1].tail = (element[-1].tail or "") + after
    else:
        element.text += after


def open_with_label(element: Element, label: str) -> None:
    """Puts a line in bold before all that is within an element."""
    line, bold = new_element("p"), new_element("b")
    bold.text = label
    line.append(bold)
    line.tail, element.text = element.text, None
    element.insert(0, line)
