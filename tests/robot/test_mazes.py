"""Mazes, as the robot learns them by HTTP and the server by its walk."""

import signal
import subprocess
import time
from functools import partial

import pytest

from eros.apps.preview import preview
from eros.core.robots import Robots
from eros.server.publication import PublisherOptions
from tests.support import applications as apps
from tests.support.applications import NAMES
from tests.support.daemons import PROGRAMS, Daemons
from tests.support.inline import InlineWorkers
from tests.support.robot import eros, parsing_in_process
from tests.support.web import links, page

__all__ = ["parsing_in_process"]

# With the most requests that each may cost beyond its wanted pages. Whole, they have 80 to 1,000 more.
MAZES = [
    (apps.wiki, 45),
    (apps.wiki_of_queries, 20),
    (apps.copies, 35),
    (apps.forge, 30),
    (apps.forge_without_plain_urls, 30),
    (apps.shop, 120),
    (apps.sorted_menu, 55),
]
NO_MAZES = [
    apps.queries,
    partial(apps.queries, "/index.php?title={}", NAMES),
    apps.papers,
    apps.catalogue,
    apps.forum,
    apps.tabs,
    apps.lists_that_lead_on,
    apps.translated_manual,
    apps.variants,
    apps.taxa,
    apps.partly_translated,
    apps.listed_reviews,
]


@pytest.fixture
def site(site):
    """A hash of the URL breaks ties in the crawl's order, so one address gives the same samples each run."""
    return partial(site, host="127.0.7.7", port=18077)


@pytest.fixture(params=["robot", "server"])
def pages_of(request, reactor, crawl, monkeypatch):
    """The URLs that have content, once one or the other has been through a site."""
    monkeypatch.setattr("eros.apps.survey.Workers", lambda reactor: InlineWorkers())

    async def pages_of(site):
        if request.param == "robot":
            return {url for url, record in (await crawl(site.url())).records.items() if record.hash}
        lines = await preview(
            reactor, PublisherOptions(site.origin, origin=site.origin, delay_factor=0), "eros"
        )
        return {line.url for line in lines if line.title}

    return pages_of


@pytest.mark.parametrize(("application", "waste"), MAZES)
async def test_a_maze_costs_a_few_samples(site, pages_of, application, waste):
    routes, wanted = application()
    served = site(routes)
    assert await pages_of(served) >= set(map(served.url, wanted))
    assert len(served.hits) - len(wanted) <= waste, served.paths


@pytest.mark.parametrize("application", NO_MAZES)
async def test_what_only_looks_like_a_maze_loses_nothing(site, pages_of, application):
    routes, wanted = application()
    served = site(routes)
    assert await pages_of(served) >= set(map(served.url, wanted))


def unread(served):
    return [target for target in served.routes if target not in served.paths]


async def test_an_avoided_url_is_explained_and_counted_and_read_when_it_is_asked_for(site, crawl, state):
    served = site(apps.wiki()[0])
    await crawl(served.url())
    left = unread(served)
    url = served.url(next(target for target in left if "mostra" in target))
    assert "maze: pages like /w/*?mostra=storia say noindex" in eros("why", url, "--state", state).stdout
    assert sum(eros("stats", "--json", "--state", state).json[0]["mazes"].values()) == len(left)
    assert (await crawl(url)).records[url].status == 200
    assert len(unread(served)) == len(left) - 1
    await crawl("--no-mazes")
    assert unread(served) == []


async def test_a_later_run_remembers_the_mazes_and_keeps_its_samples_fresh(site, crawl):
    served = site(apps.wiki()[0])
    await crawl(served.url())
    before = set(served.paths)
    served.routes["/"] += links("/w/new")
    served.routes["/w/new"] = page("New", links("/w/new?mostra=storia"))
    served.hits.clear()
    await crawl("--refresh")
    assert set(served.paths) == before | {"/w/new"}


async def test_a_maze_whose_pages_have_become_real_is_read(site, crawl):
    served = site(apps.wiki()[0])
    await crawl(served.url())
    served.routes |= (real := {f"/w/{name}?mostra=storia": page(f"Story of {name}") for name in NAMES})
    assert (await crawl("--refresh")).pages.keys() >= set(map(served.url, real))


async def test_the_files_of_a_new_commit_are_read_where_they_have_no_plain_url(site, crawl):
    routes, files = apps.forge_without_plain_urls()
    served = site(routes)
    await crawl(served.url())
    newer = {f"/repo/files/{'a1' * 20}/{name}": page(f"Newer {name}") for name in NAMES[: len(files)]}
    served.routes |= newer | {"/": page("Repository", links(*newer))}
    assert (await crawl("--refresh")).pages.keys() >= set(map(served.url, newer))


async def test_a_named_maze_is_not_even_sampled(site, crawl):
    served = site(apps.wiki()[0])
    await crawl(served.url(), "--maze", "/bakljenker", "--maze", "*mostra=*")
    assert not [path for path in served.paths if "bakljenker" in path or "mostra" in path]


def test_a_link_check_asks_for_the_links_into_a_maze_and_goes_no_further(site):
    served = site(apps.wiki()[0])
    del served.routes[broken := f"/w/{NAMES[-1]}?mostra=storia"]
    found = eros("check", served.url(), "--delay", 0, "--json", status=1).json
    assert [each["url"] for each in found] == [served.url(broken)]
    assert unread(served) == []


def test_the_robot_stays_out_of_what_the_server_avoids(site, tmp_path):
    served = site(apps.wiki()[0])
    options = "--origin", served.origin, "--delay-factor", 0, "--maze", "/bakljenker", "--exclude", "tool"
    crawl = partial(eros, "crawl", served.url(), "--delay", 0, "--state", tmp_path / "robot")
    with Daemons(tmp_path) as daemons:
        server = daemons.server(served.origin, *options)
        crawl("--eros", server.url)
        assert len(served.hits) < len(NAMES) + 20
        assert not [path for path in served.paths if path.startswith(("/bakljenker", "/tool"))]
        url = served.url(unread(served)[-1])
        assert "EROS server says" in eros("why", url, "--state", tmp_path / "robot").stdout
        crawl(url, "--eros", server.url)
        assert url in map(served.url, served.paths)
        crawl("--eros", server.url, "--no-mazes")
        assert unread(served) == []


def preview_command(served, *options):
    return "preview", "--site", served.origin, "--origin", served.origin, "--delay-factor", "0", *options


def test_a_preview_counts_the_mazes_and_its_lines_for_robots_txt_close_nothing_else(site):
    routes, wanted = apps.wiki()
    served = site(routes)
    shown = eros(*preview_command(served)).stdout
    left = sum("mostra" in target for target in unread(served))
    assert f"{left}  pages like /w/*?mostra=storia say noindex" in shown
    robots = Robots.parse(shown[shown.index("User-agent") :].encode())
    assert [target for target in routes if robots.allows(served.url(target), "any")] == ["/", *wanted]


def test_a_preview_names_the_option_that_overrules_nofollow(site):
    served = site(
        {"/": page("Home", links("/a"), '<meta name="robots" content="nofollow">'), "/a": page("A")}
    )
    assert (
        "says nofollow, so its links were not followed. --ignore-nofollow"
        in eros(*preview_command(served)).stderr
    )
    assert eros(*preview_command(served, "--ignore-nofollow")).stderr.endswith(
        "2 pages given, 0 notices, 0 withheld\n"
    )


def test_an_interrupted_preview_shows_what_it_has(site):
    served = site({"/a": page("A"), "/b": page("B")})
    served.routes["/b"] = served.stall()
    argv = [PROGRAMS / "eros", *preview_command(served)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as running:
        while "/b" not in served.paths and running.poll() is None:
            time.sleep(0.05)
        running.send_signal(signal.SIGINT)
        shown, said = running.communicate(timeout=20)
    assert f"given     {served.url('/a')}  A" in shown
    assert ("only a part of the site" in said, running.returncode) == (True, 130)
