"""The elements that a page is searched for, all found at once: many searches cost more than the parse."""

from collections import defaultdict
from itertools import compress

from eros.summary.tree import Element, Node

_TAGS = frozenset(
    {"title", "base", "link", "meta", "style", "script", "noscript", "template", "main", "h1"}
    | {"area", "frame", "iframe", "noframes", "noembed", "embed", "object", "canvas"}
    | {"img", "source", "video", "audio", "track", "image", "use", "desc", "metadata"}
    | {"input", "label", "select", "datalist", "ruby", "rp", "math", "annotation", "annotation-xml"}
    | {"table", "thead", "tfoot", "pre", "sup", "sub", "br"}
)
_ATTRIBUTES = frozenset(
    {"style", "hidden", "itemscope", "rel", "name", "background", "data-bg", "data-background-image"}
)
TAB_PANELS = "[role=tabpanel], div[class*=tab-pane]"
NOTE_LINKS = "a[role=doc-noteref], a[class*=footnote]"
_SELECTORS = (TAB_PANELS, NOTE_LINKS)
_ANY_MATCH = ",".join([*(f"[{name}]" for name in _ATTRIBUTES), *_SELECTORS])


class PageIndex:
    """The page as it was when this was made. Its lists are in the order of the page."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self.links = [*root.node.iter_elements(("a", "area", "link", "frame", "iframe"))]
        self._tagged = [*root.node.iter_elements(_TAGS)]
        self._tags = [node.tag for node in self._tagged]
        self._present = frozenset(self._tags)
        self._matched = root.node.select(_ANY_MATCH)
        self._by_attribute: defaultdict[str, dict[Node, str]] = defaultdict(dict)
        for node in self._matched:
            for name in _ATTRIBUTES.intersection(node.attrs):
                self._by_attribute[name][node] = node.attr(name) or ""

    def nodes(self, *tags: str) -> list[Node]:
        assert _TAGS.issuperset(tags), tags
        present = self._present.intersection(tags)
        return [*compress(self._tagged, map(present.__contains__, self._tags))] if present else []

    def matching(self, css: str) -> list[Element]:
        assert css in _SELECTORS, css
        return [Element(node) for node in self._matched if node.matches(css)]

    def elements(self, *tags: str) -> list[Element]:
        return [*map(Element, self.nodes(*tags))]

    def remaining(self, *tags: str) -> list[Element]:
        """Those that have not been renamed or taken out since."""
        return [Element(node) for node in self.nodes(*tags) if node.tag in tags and _is_in_page(node)]

    def having(self, attribute: str) -> dict[Node, str]:
        """The elements that have an attribute, with its value."""
        assert attribute in _ATTRIBUTES, attribute
        return self._by_attribute[attribute]


def _is_in_page(node: Node) -> bool:
    return node.closest("html") is not None
