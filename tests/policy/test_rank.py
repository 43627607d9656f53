import subprocess
import sys

import networkx
import pytest

from eros.core.errors import ErosError
from eros.policy.rank import blend, hits, pagerank

SIZE = 60


@pytest.fixture(params=range(3))
def graph(request):
    """With dead ends, lone pages and a page that links to itself."""
    graph = networkx.gnm_random_graph(SIZE, 130, seed=request.param, directed=True)
    graph.add_edge(0, 0)
    return graph


def in_order(scores):
    return pytest.approx([scores[page] for page in range(SIZE)], abs=1e-7)


@pytest.mark.parametrize("damping", [0.5, 0.85])
def test_pagerank_agrees_with_networkx(graph, damping):
    ranks = pagerank(*zip(*graph.edges, strict=True), SIZE, damping=damping)
    assert list(ranks) == in_order(networkx.pagerank(graph, damping, tol=1e-12, max_iter=500))


def test_hits_agrees_with_networkx(graph):
    authorities, hubs = hits(*zip(*graph.edges, strict=True), SIZE)
    their_hubs, their_authorities = networkx.hits(graph, tol=1e-12)
    assert list(authorities) == in_order(their_authorities)
    assert list(hubs) == in_order(their_hubs)


@pytest.mark.parametrize(("steps", "ranks"), [(0, [0.5, 0.5]), (1, [0.375, 0.625]), (2, [0.40625, 0.59375])])
def test_iterations_are_exact(steps, ranks):
    assert list(pagerank([0], [1], 2, damping=0.5, iterations=steps)) == ranks


def test_a_repeated_edge_counts_once():
    assert list(pagerank([0, 0, 0], [1, 1, 2], 3)) == list(pagerank([0, 0], [1, 2], 3))


@pytest.mark.parametrize(("size", "scores"), [(0, []), (2, [0.5, 0.5])])
def test_without_edges_all_pages_are_equal(size, scores):
    assert [list(each) for each in (pagerank([], [], size), *hits([], [], size))] == [scores] * 3


def test_alpha_moves_the_order_from_score_to_rank():
    scores, ranks = {"apt": 20, "known": 10, "new": 15}, {"apt": 0.1, "known": 0.4, "other": 0.5}
    assert list(blend(scores, ranks, 0)) == ["apt", "new", "known"]
    assert list(blend(scores, ranks, 1)) == ["known", "apt", "new"]
    assert blend(scores, ranks, 0.5) == {"known": 0.75, "apt": 0.625, "new": 0.375}
    assert blend({"a": 0}, {}, 0.5) == {"a": 0}


def test_without_numpy_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", None)
    with pytest.raises(ErosError, match=r"eros\[graph\]"):
        pagerank([0], [1], 2)


def test_importing_policy_does_not_load_numpy():
    script = "import sys, eros.policy.rank; print(*sys.modules)"
    assert b"numpy" not in subprocess.check_output([sys.executable, "-c", script]).split()
