"""The elements that a page is searched for, all found at once: many searches cost more than the parse."""

from itertools import compress

from eros.summary.tree import Element, Node, nodes

_TAGS = frozenset(
    {"title", "base", "link", "meta", "style", "script", "noscript", "template", "main", "h1"}
    | {"a", "area", "frame", "iframe", "noframes", "noembed", "embed", "object", "canvas"}
    | {"img", "source", "video", "audio", "track", "image", "use", "desc", "metadata"}
    | {"input", "label", "select", "datalist", "ruby", "rp", "math", "annotation", "annotation-xml"}
    | {"table", "thead", "tfoot", "pre", "sup", "sub", "br"}
)
_ATTRIBUTES = (
    "style",
    "hidden",
    "background",
    "itemscope",
    "rel",
    "name",
    "data-bg",
    "data-background-image",
)
_ATTRIBUTED = ",".join(f"[{name}]" for name in _ATTRIBUTES)


class Index:
    """The page as it was when this was made. Every list is in the order of the page."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self._nodes = nodes(root, *_TAGS)
        self._tags = [node.tag for node in self._nodes]
        self._absent = _TAGS.difference(self._tags)
        self._attributed = root.node.select(_ATTRIBUTED)

    def nodes(self, *tags: str) -> list[Node]:
        if self._absent.issuperset(tags):
            return []
        assert _TAGS.issuperset(tags), tags
        return [*compress(self._nodes, map(frozenset(tags).__contains__, self._tags))]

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
