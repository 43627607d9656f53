"""A graph as Graphviz DOT, GraphML or an edge list. Whatever a name holds, it stays a name."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

from eros.core.text import printable
from eros.policy.graph import Graph

_HOST = re.compile(r"(?:[\w+.-]+://)?(?:[^/?#]*@)?([^/?#]*)")
_NOT_IN_XML = re.compile("[\ufffe\uffff]")


class Edge(NamedTuple):
    """`links` is how many links between pages this edge stands for."""

    source: int
    target: int
    kind: str
    links: int


class Drawing(NamedTuple):
    names: list[str]
    links: Iterator[Edge]


def _host_of(name: str) -> str:
    """With its port. Of a name that is no URL, all before its first slash."""
    match = _HOST.match(name)
    assert match
    return match[1].lower()


def by_page(graph: Graph) -> Drawing:
    hosts = list(map(_host_of, graph.names))
    edges = dict.fromkeys(graph.edges())
    return Drawing(graph.names, (Edge(a, b, _kind(hosts[a] == hosts[b]), 1) for a, b in edges))


def by_host(graph: Graph) -> Drawing:
    """A host's internal links are one edge to itself."""
    hosts = Graph()
    host = [hosts.number(_host_of(name) or "/") for name in graph.names]
    counts = Counter((host[a], host[b]) for a, b in dict.fromkeys(graph.edges()))
    return Drawing(hosts.names, (Edge(a, b, _kind(a == b), count) for (a, b), count in counts.items()))


def _kind(is_internal: bool) -> str:
    return "internal" if is_internal else "external"


def _dot(drawing: Drawing) -> Iterator[str]:
    names = ['"' + printable(name).replace("\\", "\\\\").replace('"', '\\"') + '"' for name in drawing.names]
    yield "digraph links {"
    for name in names:
        # Graphviz reads entities in what it shows.
        yield f"  {name} [label={name.replace('&', '&amp;')}];" if "&" in name else f"  {name};"
    for source, target, kind, links in drawing.links:
        style = "solid" if kind == "internal" else "dashed"
        yield f"  {names[source]} -> {names[target]} [kind={kind}, links={links}, style={style}];"
    yield "}"


def _graphml(drawing: Drawing) -> Iterator[str]:
    names = [quoteattr(_NOT_IN_XML.sub("\ufffd", printable(name))) for name in drawing.names]
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    yield '<key id="kind" for="edge" attr.name="kind" attr.type="string"/>'
    yield '<key id="links" for="edge" attr.name="links" attr.type="long"/>'
    yield '<graph edgedefault="directed">'
    yield from (f"<node id={name}/>" for name in names)
    for source, target, kind, links in drawing.links:
        data = f'<data key="kind">{kind}</data><data key="links">{links}</data>'
        yield f"<edge source={names[source]} target={names[target]}>{data}</edge>"
    yield "</graph>"
    yield "</graphml>"


def _edges(drawing: Drawing) -> Iterator[str]:
    names = list(map(printable, drawing.names))
    return (f"{names[source]}\t{names[target]}\t{kind}" for source, target, kind, _ in drawing.links)


FORMATS: dict[str, Callable[[Drawing], Iterator[str]]] = {"edges": _edges, "dot": _dot, "graphml": _graphml}
