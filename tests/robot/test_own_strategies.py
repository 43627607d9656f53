import sys

import pytest

from eros.core.errors import ErosError, UsageError
from eros.policy.strategies import Focused, Opic
from eros.robot.strategies import choose
from tests.support.robot import eros
from tests.support.web import Site, links, page

OWN = """
from eros.policy.strategies import Strategy

class Longest(Strategy):
    def scores(self, page, links):
        return {link: len(link) for link in links}

class Broken(Strategy):
    def scores(self, page, links):
        return {link: float("nan") for link in links}

class Misspelt(Strategy):
    parts = ("anchor",)

class Needy(Strategy):
    def __init__(self, key): ...
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(OWN)
    (tmp_path / "garbled.py").write_text("def (")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    sys.modules.pop("own", None)


@pytest.fixture
def site():
    routes = {"/": page("Home", links("/a", "/longer")), "/a": page("A"), "/longer": page("Longer")}
    with Site(routes) as made:
        yield made


def test_the_default_is_opic_and_a_topic_alone_means_focused():
    assert (type(choose(None)), type(choose(None, "walrus"))) == (Opic, Focused)


def test_a_strategy_in_the_current_directory_orders_the_crawl(folder, site):
    eros("crawl", site.url(), "--delay", 0, "--max-pages", 2, "--strategy", "own.Longest")
    assert [path for path in site.paths if path in site.routes] == ["/", "/longer"]


def test_a_fault_in_it_stops_the_crawl_with_one_line(folder, site):
    done = eros("crawl", site.url(), "--delay", 0, "--strategy", "own.Broken", status=1)
    assert done.stderr.endswith(
        "eros: the strategy own.Broken failed in scores: ValueError: nan is no score\n"
    )


@pytest.mark.parametrize(
    ("name", "topic", "message"),
    [
        ("best", None, "there are breadth, depth"),
        ("breadth", "walrus", "only with --strategy focused"),
        ("focused", None, "needs some words in --topic"),
        ("absent.Thing", None, "No module named 'absent'"),
        ("own.Absent", None, "no attribute 'Absent'"),
        ("garbled.Thing", None, "SyntaxError"),
        ("os.path", None, "not a subclass"),
        ("own.Misspelt", None, "no such part: 'anchor'"),
        ("own:Needy", None, "missing 1 required"),
    ],
)
def test_one_that_cannot_be_used_is_a_usage_error(folder, name, topic, message):
    with pytest.raises(UsageError, match=message):
        choose(name, topic)


def test_pagerank_without_numpy_is_refused_before_the_crawl(monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", None)
    with pytest.raises(ErosError, match=r"eros\[graph\]"):
        choose("pagerank")
