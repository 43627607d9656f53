"""The elements that a page is searched for, all found at once: many searches cost more than the parse."""

from collections import defaultdict
from itertools import chain

from eros.summary.tree import Element, Node, nodes

_TAGS = frozenset(
    {"title", "base", "link", "meta", "style", "script", "noscript", "template", "main", "h1"}
    | {"a", "area", "frame", "iframe", "noframes", "noembed", "embed", "object", "canvas"}
    | {"img", "source", "video", "audio", "track", "image", "use", "desc", "metadata"}
    | {"input", "label", "select", "datalist", "ruby", "rp", "math", "annotation", "annotation-xml"}
    | {"table", "thead", "tfoot", "pre", "sup", "sub", "br"}
)
_ATTRIBUTES = frozenset(
    {"style", "hidden", "itemscope", "rel", "name", "background", "data-bg", "data-background-image"}
)
_ATTRIBUTED = ",".join(f"[{name}]" for name in _ATTRIBUTES)


class PageIndex:
    """The page as it was when this was made. Every list is in the order of the page."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self._nodes = nodes(root, *_TAGS)
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for place, node in enumerate(self._nodes):
            self._places[node.tag].append(place)
        self._attributed = root.node.select(_ATTRIBUTED)

    def nodes(self, *tags: str) -> list[Node]:
        assert _TAGS.issuperset(tags), tags
        if self._places.keys().isdisjoint(tags):
            return []
        places = sorted(chain.from_iterable(filter(None, map(self._places.get, tags))))
        return [*map(self._nodes.__getitem__, places)]

    def elements(self, *tags: str) -> list[Element]:
        return [*map(Element, self.nodes(*tags))]

    def remaining(self, *tags: str) -> list[Element]:
        """Those that have not been renamed or taken out since."""
        return [Element(node) for node in self.nodes(*tags) if node.tag in tags and _is_in_page(node)]

    def having(self, attribute: str) -> dict[Node, str]:
        """The elements that have an attribute, with its value."""
        assert attribute in _ATTRIBUTES, attribute
        return {node: value for node in self._attributed if (value := node.attr(attribute)) is not None}


def _is_in_page(node: Node) -> bool:
    return node.closest("html") is not None
