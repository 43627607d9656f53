"""How often the robot writes, and how it shares out --max-pages."""

from itertools import pairwise

import pytest

from eros.robot.budget import Budget, Claim
from eros.store import batches
from tests.support.simulated import world
from tests.support.web import Reply, links, page

__all__ = ["world"]

SITE = "http://site.test"


@pytest.fixture
def written(monkeypatch):
    """The time of each batch that had pages, with their URLs."""
    seen, write = [], batches.write

    def noting(db, batch, plan, now):
        if arrived := [arrival.url for update in batch for arrival in update.arrivals]:
            seen.append((now, arrived))
        return write(db, batch, plan, now)

    monkeypatch.setattr(batches, "write", noting)
    return seen


def test_a_site_with_plenty_pending_is_written_once_a_second(world, written):
    names = [f"{SITE}/{number}" for number in range(200)]
    world.web.routes |= {f"{SITE}/": page("Home", links(*names))} | {name: page(name) for name in names}
    world.crawl(f"{SITE}/", "--delay", 0)
    gaps = [later - earlier for (earlier, _), (later, _) in pairwise(written)]
    assert sum(len(arrived) for _, arrived in written) == 201
    assert len(written) <= 12
    assert max(gaps) <= 1.1


def test_a_site_that_waits_for_its_links_is_not_held_up(world):
    world.web.routes |= {f"{SITE}/{number}": page(number, links(f"/{number + 1}")) for number in range(10)}
    world.crawl(f"{SITE}/0", "--delay", 0)
    assert [round(later.time - earlier.time, 3) for earlier, later in pairwise(world.web.hits)] == [0.05] * 10


def test_a_site_is_not_held_up_when_the_last_of_several_pages_brings_its_links(world):
    for level in range(5):
        onward = links(f"/{level + 1}a", f"/{level + 1}b", f"/{level + 1}c")
        world.web.routes |= {f"{SITE}/{level}{side}": page(f"{level}{side}", onward) for side in "abc"}
    world.crawl(f"{SITE}/0a", "--delay", 0)
    assert [round(later.time - earlier.time, 3) for earlier, later in pairwise(world.web.hits)] == [0.05] * 15


def test_many_sites_share_a_batch(world, written):
    sites = [f"http://site{number}.test/" for number in range(50)]
    world.web.routes |= {site: page(site) for site in sites}
    world.crawl(*sites)
    assert [sorted(arrived) for _, arrived in written] == [sorted(sites)]


def test_a_bounded_crawl_reads_one_sitemap_of_many(world):
    maps = [f"{SITE}/map{number}.xml" for number in range(5)]
    world.web.routes[f"{SITE}/robots.txt"] = Reply("".join(f"Sitemap: {url}\n" for url in maps))
    world.web.routes[f"{SITE}/"] = page("Home")
    for url in maps:
        listed = [f"{url}/a-long-name/{number}" for number in range(20)]
        body = "<urlset>" + "".join(f"<url><loc>{each}</loc></url>" for each in listed) + "</urlset>"
        world.web.routes |= {url: Reply(body, headers={"Content-Type": "application/xml"})}
        world.web.routes |= {each: page(each) for each in listed}
    asked = world.crawl(f"{SITE}/", "--max-pages", 10)
    assert (len(asked), len({*asked} & {*maps})) == (11, 1)


def test_a_long_run_of_disallowed_urls_costs_few_batches_and_keeps_the_order(world, monkeypatch):
    closed = [f"/no/{number}" for number in range(300)]
    world.web.routes[f"{SITE}/robots.txt"] = Reply("User-agent: *\nDisallow: /no/")
    world.web.routes[f"{SITE}/"] = page("Home", links(*closed, "/a-long-name", "/a-longer-name"))
    calls, write = [], batches.write
    monkeypatch.setattr(batches, "write", lambda *arguments: calls.append(1) or write(*arguments))
    assert world.crawl(f"{SITE}/") == [f"{SITE}/", f"{SITE}/a-long-name", f"{SITE}/a-longer-name"]
    assert len(calls) < 25


def test_a_visit_that_got_no_allowance_is_woken_when_another_lets_go():
    budget, woken = Budget(5), []
    first, second = (lambda: woken.append("first")), (lambda: woken.append("second"))
    budget.claim(first, Claim(in_hand=5))
    assert budget.allowance(second) == 0
    budget.count(2)
    budget.claim(first, None)
    assert (woken, budget.allowance(second)) == (["second"], 3)
