"""`eros graph`, `eros stats` and the estimates of `eros status`, on a real crawl and on lists."""

import json
import sys

import networkx
import pytest
from click.testing import CliRunner

from eros.cli.main import command
from eros.core.errors import ErosError, UsageError
from tests.support.postgres import location
from tests.support.robot import crawl, where
from tests.support.web import Site, links, moved, page, text

__all__ = ["location"]


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False).stdout


def rows(*arguments):
    return list(map(json.loads, run(*arguments, "--json").splitlines()))


@pytest.fixture
def site():
    twin = page("B", links("/"))
    routes = {
        "/": page("Home", links("/a", "/b", "/b-copy", "/old", "/gone", "/", "http://elsewhere.test/")),
        "/a": page("A", links("/b-copy", "/list.php") + '<a rel="nofollow" href="/">up</a>'),
        "/b": twin,
        "/b-copy": twin,
        "/old": moved("/notes.txt"),
        "/notes.txt": text("Some notes."),
        "/list.php": '<html lang="es-MX"><title>Lista</title><p>Una lista de cosas.',
    }
    with Site(routes) as made:
        yield made


@pytest.fixture
def listed(tmp_path):
    graph = networkx.gnp_random_graph(40, 0.08, seed=3, directed=True)
    graph = networkx.relabel_nodes(graph, str)
    graph.remove_nodes_from(list(networkx.isolates(graph)))
    networkx.write_edgelist(graph, path := tmp_path / "edges.txt", data=False)
    return graph, path


async def test_a_crawl_is_ranked_exported_replayed_and_counted(reactor, site, location):
    await crawl(reactor, location.state, site.url(), *where(location), "--strategy", "pagerank")

    def exported(*options):
        return set(run("graph", "export", *where(location), *options).replace(site.origin, "").splitlines())

    inner = {("/", "/a"), ("/", "/b"), ("/", "/notes.txt"), ("/a", "/b"), ("/a", "/list.php"), ("/b", "/")}
    assert exported("--collected") == {f"{source}\t{target}\tinternal" for source, target in inner}
    assert exported() - exported("--collected") == {
        "/\t/gone\tinternal",
        "/\thttp://elsewhere.test/\texternal",
    }

    ranks = {
        row["url"].removeprefix(site.origin): row["pagerank"]
        for row in rows("graph", "rank", *where(location))
    }
    assert ranks == pytest.approx(networkx.pagerank(networkx.DiGraph(inner), tol=1e-12))

    for replayed in rows("graph", "simulate", *where(location)):
        assert len(replayed["pages"]) == (5 if replayed["strategy"].startswith("ideal") else 6)
        assert (replayed["pagerank"][-1], replayed["overlap"][-1]) == pytest.approx((1, 1))

    (stats,) = rows("stats", *where(location))
    assert (stats["pages"], stats["static"], stats["dynamic"], stats["hosts"]) == (6, 5, 1, 1)
    assert stats["types"] == {"text/html": 5, "text/plain": 1}
    assert stats["statuses"] == {"200": 6, "301": 1, "404": 1}
    assert stats["depths"] == {"0": 1, "1": 4, "2": 1}
    assert stats["languages"]["es"] == 1
    assert stats["sizes"]["largest"] == len(site.routes["/"])
    assert stats["top_hosts"][0]["addresses"][0]["address"] == "127.0.0.1"
    assert "5   83.3%  text/html" in run("stats", *where(location))

    (status,) = rows("status", *where(location))
    assert 0.999 < status["freshness"] < 1
    assert 0 < status["age"] < 1
    assert "about 100.0% of pages are up to date" in run("status", *where(location))
    assert "eros_robot_freshness_ratio 0.99" in run("status", *where(location), "--prometheus")
    assert "127.0.0.1 (last 20" in run("why", site.url(), *where(location))


@pytest.mark.parametrize("strategy", ["opic", "pagerank"])
async def test_over_http_a_bounded_crawl_fetches_what_the_command_foretells(
    reactor, tmp_path, listed, strategy
):
    graph, _ = listed
    routes = {f"/{node}": page(f"Page {node}", links(*graph[node])) for node in graph}
    with Site(routes | {"/": page("Home", links("0", "1", "2"))}) as site:
        await crawl(reactor, tmp_path / "whole", site.url())
        bounded = await crawl(
            reactor, tmp_path / "part", site.url(), "--strategy", strategy, "--max-pages", 15
        )
    options = "--state", tmp_path / "whole", "--strategy", strategy, "--max-pages", 15
    assert set(rows("graph", "simulate", *options)[0]["pages"]) == set(bounded.pages)
    assert len(bounded.pages) == 15


def test_a_store_without_pages_has_no_graph_and_no_estimate(location):
    location.open().close()
    with pytest.raises(ErosError, match="no pages yet"):
        run("graph", "rank", *where(location))
    assert rows("status", *where(location))[0]["freshness"] is None
    assert run("stats", *where(location)).startswith("0 pages")


def test_an_edge_list_is_ranked_as_networkx_ranks_it(listed):
    graph, path = listed
    got = rows("graph", "rank", "--edges", path, "--damping", 0.7)
    hubs, authorities = networkx.hits(graph)
    expected = {"pagerank": networkx.pagerank(graph, 0.7, tol=1e-12), "authority": authorities, "hub": hubs}
    for measure, scores in expected.items():
        assert {row["url"]: row[measure] for row in got} == pytest.approx(scores, abs=1e-7)
    assert got == sorted(got, key=lambda row: -row["pagerank"])


@pytest.mark.parametrize(("alpha", "order"), [(0, "xab"), (0.5, "bax"), (1, "bax")])
def test_given_scores_are_blended_with_pagerank(tmp_path, alpha, order):
    (tmp_path / "edges").write_text("a b\nc b\n")
    (tmp_path / "scores").write_text("b 8\na 9\nx 10\n")
    got = rows(
        "graph", "rank", "--edges", tmp_path / "edges", "--scores", tmp_path / "scores", "--alpha", alpha
    )
    assert "".join(row["url"] for row in got) == order


def test_a_name_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "edges").write_text("a \x1b[2J\n")
    for action in "rank", "export":
        assert "\\x1b[2J" in run("graph", action, "--edges", tmp_path / "edges")


def test_no_strategy_beats_the_ideal_orders(listed, tmp_path):
    graph, path = listed
    options = "graph", "simulate", "--edges", path, "--top", "25%"
    *strategies, by_rank, by_authority = rows(*options)
    assert by_authority["overlap"].index(1) + 1 == -(-len(graph) // 4)
    for each in strategies:
        assert set(each["pages"]) == networkx.descendants(graph, "0") | {"0"}
        assert all(
            ours <= best + 1e-12 for ours, best in zip(each["pagerank"], by_rank["pagerank"], strict=False)
        )
    assert "ideal: authority" in run(*options, "--out", tmp_path / "plot.svg")
    assert "Overlap with the top 25% authorities" in (tmp_path / "plot.svg").read_text()


def test_a_topic_adds_the_focused_strategy(listed):
    got = rows("graph", "simulate", "--edges", listed[1], "--strategy", "opic", "--topic", "7")
    assert [each["strategy"] for each in got[:-2]] == ["opic", "focused"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rank --alpha 1", "needs --scores"),
        ("simulate --start nowhere", "no edge names"),
        ("simulate --out plot.gif", "must end in"),
        ("simulate --strategy focused", "--topic"),
    ],
)
def test_what_makes_no_sense_is_a_usage_error(listed, arguments, message):
    with pytest.raises(UsageError, match=message):
        run("graph", *arguments.split(), "--edges", listed[1])


def test_without_the_extra_the_error_says_what_to_install(listed, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ErosError, match=r"eros\[graph\]"):
        run("graph", "simulate", "--edges", listed[1])
