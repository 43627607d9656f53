"""A site that answers 404 for everything is down, while pages that alone do so are gone."""

import pytest

from eros.policy.revisit import DAY
from tests.support.robot import eros, parsing_in_process
from tests.support.simulated import world
from tests.support.web import Reply, links, moved, page

__all__ = ["parsing_in_process", "world"]

SITE = "http://site.test"


def folder(name, count=8):
    pages = {f"{SITE}/{name}/{number}": page(f"{name} {number}") for number in range(count)}
    return pages | {f"{SITE}/{name}/": page(name, links(*pages))}


def held(world):
    with world.reading() as reader:
        return {record.url for record in reader.pages()}


def test_a_site_that_answers_404_for_everything_fails_the_command_and_loses_nothing(site, state):
    web, other = site({"/a": page("A"), "/b": page("B")}), site({"/": page("Other")}, "127.0.0.2")
    eros("crawl", "--state", state, "--delay", 0, web.url(), other.url())
    routes, web.routes = web.routes, {}
    said = eros("crawl", "--state", state, "--delay", 0, "--refresh", status=1).stderr
    assert web.origin in said
    assert "3 pages kept as before: the whole site" in said
    assert len(eros("export", "--state", state).json) == 4
    web.routes = routes | {"/b": None}
    assert "1 gone" in eros("crawl", "--state", state, "--delay", 0).stderr


@pytest.mark.parametrize(
    "front",
    [None, Reply(status=403), Reply(status=500), moved("/docs/"), "<title>Down for maintenance</title>"],
)
def test_a_folder_is_kept_while_the_front_page_is_not_served_either(world, front):
    world.web.routes = folder("docs")
    world.crawl(f"{SITE}/docs/")
    world.web.routes = {f"{SITE}/": front} if front else {}
    fetched = world.crawl("--refresh")
    assert held(world) == set(folder("docs"))
    assert fetched.count(f"{SITE}/") == 1


@pytest.mark.parametrize("front", [page("Home"), moved("http://www.site.test/")])
def test_a_folder_is_gone_from_a_site_that_is_up(world, front):
    world.web.routes = folder("docs")
    world.crawl(f"{SITE}/docs/")
    world.web.routes = {f"{SITE}/": front}
    world.crawl("--refresh")
    assert held(world) == set()


@pytest.mark.parametrize("front", [{}, {f"{SITE}/": page("Home")}])
def test_other_pages_speak_for_a_site_without_a_front_page(world, front):
    world.web.routes = folder("a") | folder("b") | front
    world.crawl(f"{SITE}/a/", f"{SITE}/b/", *front)
    world.web.routes = folder("b")
    world.crawl("--refresh")
    assert held(world) == set(folder("b"))


def test_the_few_pages_that_are_left_speak_for_their_site_by_the_next_run(world):
    world.web.routes = folder("a", 60) | (left := {f"{SITE}/the-last-one/": page("Last")})
    world.crawl(*left)
    world.crawl(f"{SITE}/a/")
    world.web.routes = left
    world.crawl("--refresh")
    world.crawl()
    assert held(world) == set(left)


@pytest.mark.parametrize(("count", "status"), [(0, 404), (3, 410)])
def test_an_only_page_or_a_410_is_believed_at_once(world, count, status):
    world.web.routes = folder("docs", count)
    world.crawl(f"{SITE}/docs/")
    world.web.routes = dict.fromkeys(world.web.routes, Reply(status=status))
    world.crawl("--refresh")
    assert held(world) == set()


def test_pages_are_gone_after_one_outage_of_a_week_but_not_after_two_short_ones(world):
    pages = folder("docs", 2)
    for routes, days, expected in (
        (pages, 0, 3),
        ({}, 30, 3),
        (pages, 1, 3),
        ({}, 30, 3),
        ({}, 6, 3),
        ({}, 2, 0),
    ):
        world.web.routes = routes
        world.run(days * DAY)
        world.crawl(f"{SITE}/docs/", "--refresh")
        assert len(held(world)) == expected
