"""When the robot asks, on a fake clock."""

from itertools import pairwise

import pytest
from twisted.internet.defer import execute

from eros.core.errors import ErosError
from eros.core.robots import Robots
from eros.server.gate import Gate
from tests.support.publisher import write
from tests.support.simulated import RESPONSE_SECONDS, world
from tests.support.web import Reply, links, page

__all__ = ["world"]

A, B = "http://a.test", "http://b.test"


def build(world, site, size=4, robots=None):
    world.web.routes[f"{site}/"] = page(site, links(*(f"/{number}" for number in range(size))))
    world.web.routes |= {f"{site}/{number}": page(f"{site} {number}") for number in range(size)}
    if robots:
        world.web.routes[f"{site}/robots.txt"] = Reply(robots)
    return f"{site}/"


def pauses(world, site=""):
    times = [hit.time for hit in world.web.hits if hit.url.startswith(site)]
    return [round(later - earlier - RESPONSE_SECONDS, 2) for earlier, later in pairwise(times)]


def in_turn(*answers):
    left = list(answers)
    return lambda: left.pop(0) if len(left) > 1 else left[0]


@pytest.mark.parametrize(
    ("arguments", "crawl_delay", "pause"),
    [
        ((), 0, 1),
        (("--delay", 0.1), 0, 10 * RESPONSE_SECONDS),
        ((), 2.5, 2.5),
        (("--delay", 0), 90, 90),
        (("--delay", 0), 0, 0),
    ],
)
def test_the_pause_is_the_longest_of_the_three(world, arguments, crawl_delay, pause):
    world.crawl(build(world, A, robots=f"User-agent: *\nCrawl-delay: {crawl_delay}"), *arguments)
    assert pauses(world) == [pause] * 4


@pytest.mark.parametrize(("rules", "is_offloaded"), [(1, False), (5000, True)])
def test_a_long_robots_txt_is_applied_off_the_reactor(world, monkeypatch, rules, is_offloaded):
    offloading, seen, allows = [], set(), Robots.allows

    def offload(function):
        offloading.append(function)
        return execute(function).addCallback(lambda result: offloading.pop() and result)

    def noting(robots, url, agent):
        if url == f"{A}/1":
            seen.add(bool(offloading))
        return allows(robots, url, agent)

    monkeypatch.setattr("tests.support.simulated.execute", offload)
    monkeypatch.setattr(Robots, "allows", noting)
    world.crawl(build(world, A, robots="User-agent: *\n" + "Disallow: /*private*\n" * rules))
    assert seen == {is_offloaded}


def test_sites_on_one_address_share_its_budget_and_take_turns(world):
    world.web.addresses |= dict.fromkeys(["a.test", "b.test"], "192.0.2.9")
    asked = world.crawl(build(world, A), build(world, B))
    assert min(pauses(world)) >= 1
    assert all(one[:13] != other[:13] for one, other in pairwise(asked))


def test_sites_on_other_addresses_do_not_wait_for_each_other(world):
    world.crawl(build(world, A), build(world, B))
    assert pauses(world, A) == pauses(world, B) == [1] * 4


def test_one_connection_goes_round_the_sites(world):
    asked = world.crawl(build(world, A), build(world, B), "--delay", 0, "--connections", 1)
    assert min(pauses(world)) == 0
    assert all(one[:13] != other[:13] for one, other in pairwise(asked))


def test_per_site_allows_requests_at_once(world):
    world.crawl(build(world, A, 6), "--per-site", 3, "--delay", 0)
    assert len({hit.time for hit in world.web.hits}) == 3


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("retry_after", ["600", "Thu, 01 Jan 2026 00:10:00 GMT"])
def test_retry_after_pauses_the_whole_site_and_no_other(world, status, retry_after):
    starts = build(world, A), build(world, B, 20)
    refusal = Reply("", status, {"Retry-After": retry_after, "Date": "Thu, 01 Jan 2026 00:00:00 GMT"})
    world.web.routes[f"{A}/1"] = in_turn(refusal, page("At last"))
    world.crawl(*starts)
    statuses = [hit.status for hit in world.web.hits if hit.url.startswith(A)]
    assert statuses.count(200) == 5
    assert pauses(world, A)[statuses.index(status)] >= 600
    assert max(pauses(world, B)) == 1


def test_a_pause_that_the_site_asked_for_outlasts_the_robot(world):
    world.web.routes[f"{A}/"] = in_turn(Reply("", 429, {"Retry-After": "50"}), page("Home"))
    world.begin(f"{A}/")
    world.run(10)
    world.stop()
    world.crawl()
    assert pauses(world)[0] >= 50


def test_a_busy_server_is_waited_for_until_patience_ends_and_never_passed_by(world, tmp_path):
    gate = Gate(50)
    world.serve(A, write(tmp_path / "www", {"index.html": page("Home")}), gate)
    with pytest.raises(ErosError, match="has been busy for 3600 s"):
        world.crawl(f"{A}/", "--delay", 0)
    world.stop()
    for _ in range(10):
        gate.observe(100)
    assert world.crawl() == world.web.urls == []
    with world.reading() as reader:
        assert [record.via for record in reader.pages()] == ["eros"]


def test_a_silent_server_is_left_for_http_and_tried_again_later(world, tmp_path):
    root = write(tmp_path / "www", {"index.html": page("Home"), **{f"{n}.html": page(n) for n in range(99)}})
    (root / "index.html").write_text(page("Home", links(*(f"{n}.html" for n in range(99)))))
    world.web.routes |= {
        f"{A}/{file.name.removeprefix('index.html')}": file.read_text() for file in root.iterdir()
    }
    world.serve(A, root)
    world.stop_server()
    world.begin(f"{A}/", "--delay", 10)
    world.run(60)
    assert world.web.hits
    world.serve(A, root)
    world.run(1000)
    with world.reading() as reader:
        doors = [record.via for record in reader.pages()]
    assert len(doors) == 100
    assert 50 < doors.count("http") < 70
