import subprocess

import networkx
import pytest
from lxml import etree

from eros.apps.graph import formats
from eros.apps.graph.lists import read_edges
from eros.apps.graph.plot import plot
from eros.apps.graph.simulation import Run
from eros.policy.graph import Graph
from tests.support.parts import program

AWKWARD = ['a" -> "b', "back\\", "\\N&lt;<b>", "]]><node id='x'/>", "日本"]


def written(format, drawing):
    return "\n".join(formats.FORMATS[format](drawing))


def graph_of(links):
    graph = Graph()
    for source, targets in links.items():
        graph.link(source, targets)
    return graph


@pytest.fixture
def sites():
    a, b = "http://a.test/", "https://b.test:8443/"
    return graph_of({a: [a + "1", b, b + "1", b], a + "1": [b], b: [a]})


def test_links_are_marked_internal_or_external(sites):
    graph = networkx.parse_graphml(written("graphml", formats.by_page(sites)))
    assert [kind for *_, kind in graph.edges(data="kind")] == ["internal", *["external"] * 4]


def test_by_host_an_edge_counts_the_links_that_it_stands_for(sites):
    graph = networkx.parse_graphml(written("graphml", formats.by_host(sites)))
    assert list(graph.edges(data=True)) == [
        ("a.test", "a.test", {"kind": "internal", "links": 1}),
        ("a.test", "b.test:8443", {"kind": "external", "links": 3}),
        ("b.test:8443", "a.test", {"kind": "external", "links": 1}),
    ]


def test_an_exported_edge_list_reads_back(sites):
    again = read_edges(written("edges", formats.by_page(sites)).encode(), "edges")
    assert (again.names, set(again.edges())) == (sites.names, set(sites.edges()))


def test_names_stay_text_in_graphml():
    graph = graph_of({"\x1b[2J\uffff": AWKWARD})
    assert list(networkx.parse_graphml(written("graphml", formats.by_page(graph)))) == [
        "\\x1b[2J\ufffd",
        *AWKWARD,
    ]


def test_names_stay_text_in_what_graphviz_draws():
    source = written("dot", formats.by_page(graph_of({"node": AWKWARD})))
    svg = subprocess.run(
        [program("dot"), "-Tsvg"], input=source.encode(), capture_output=True, check=True
    ).stdout
    assert sorted(text.text for text in etree.fromstring(svg).iter("{*}text")) == sorted(["node", *AWKWARD])


def test_names_stay_text_in_the_plot():
    name = "_<script>$x^$"
    svg = etree.fromstring(plot([Run(name, ["a"], [1.0], [1.0])], 0.5, "svg"))
    assert name in [text.text for text in svg.iter("{*}text")]
