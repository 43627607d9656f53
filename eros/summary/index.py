"""The elements that a page is searched for, all found at once: many searches cost more than the parse."""

from collections import defaultdict

from eros.summary.tree import Element, Node, nodes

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
_ATTRIBUTED = ",".join(f"[{name}]" for name in _ATTRIBUTES)


class PageIndex:
    """The page as it was when this was made. Its lists are in the order of the page, and are shared."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self.links = nodes(root, "a", "area", "link", "frame", "iframe")
        self._tagged = [(node.tag, node) for node in root.node.iter_elements(_TAGS)]
        self._by_tag: dict[str, list[Node]] = {tag: [] for tag, _ in self._tagged}
        for tag, node in self._tagged:
            self._by_tag[tag].append(node)
        self._by_attribute: defaultdict[str, dict[Node, str]] = defaultdict(dict)
        for node in root.node.select(_ATTRIBUTED):
            for name in _ATTRIBUTES.intersection(node.attrs):
                self._by_attribute[name][node] = node.attr(name) or ""

    def nodes(self, *tags: str) -> list[Node]:
        assert _TAGS.issuperset(tags), tags
        if len(tags) == 1:
            return self._by_tag.get(tags[0], [])
        if present := self._by_tag.keys() & tags:
            return [node for tag, node in self._tagged if tag in present]
        return []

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
