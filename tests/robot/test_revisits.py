"""A robot that runs on, for weeks of a fake clock."""

import random
from bisect import bisect
from itertools import accumulate, count, pairwise
from statistics import fmean

import pytest

from eros.policy.revisit import DAY, HOUR
from eros.store import freshness
from tests.support.publisher import write
from tests.support.simulated import EPOCH, world
from tests.support.web import Reply, links, page

__all__ = ["world"]

SITE = "http://site.test"
MONTH = 30 * DAY


class Changing:
    """A page that changes at random, on average once in so many seconds."""

    def __init__(self, world, name, every):
        chance = random.Random(name)
        self.moments = list(accumulate((chance.expovariate(1 / every) for _ in range(400)), initial=EPOCH))[
            1:
        ]
        self.url = f"{SITE}/{name}"
        self._world = world
        world.web.routes[self.url] = self

    def version(self):
        return bisect(self.moments, self._world.now)

    def __call__(self):
        return page(f"{self.url} {self.version()}")

    def age(self, reader):
        """How long the robot's copy has been wrong."""
        held = int(reader.get(self.url).title.split()[1])
        return max(self._world.now - self.moments[held], 0)


def front(world, *urls):
    world.web.routes[SITE + "/"] = page("Home", links(*urls))


def gaps(world, url):
    return [
        later - sooner for sooner, later in pairwise(hit.time for hit in world.web.hits if hit.url == url)
    ]


def known(world, path):
    with world.reading() as reader:
        return reader.report(SITE + path)


def watch(world, pages):
    """Lets a month pass, and looks at the copies twice a day after the first ten."""
    world.run(10 * DAY)
    true_ages, estimates = [], []
    for _ in range(40):
        world.run(DAY / 2)
        with world.reading() as reader:
            true_ages += [each.age(reader) for each in pages]
            estimates.append(reader.freshness.estimate(len(pages), world.now))
    return true_ages, estimates


def test_in_a_month_pages_are_visited_as_often_as_they_change_and_the_estimates_come_true(world):
    periods = {"daily": DAY, "weekly": 7 * DAY, "still": 10_000 * DAY}
    kinds = {
        kind: [Changing(world, f"{kind}{n}", every) for n in range(8)] for kind, every in periods.items()
    }
    pages = [each for kind in kinds.values() for each in kind]
    front(world, *(each.url for each in pages))
    world.stay(SITE)
    true_ages, estimates = watch(world, pages)

    visits = {kind: fmean(world.web.urls.count(each.url) for each in kinds[kind]) for kind in kinds}
    assert visits["daily"] > 3 * visits["weekly"] > 4 * visits["still"]
    with world.reading() as reader:
        daily = fmean(reader.freshness.change_rate(each.url) for each in kinds["daily"])
    assert daily * DAY == pytest.approx(1, rel=0.2)
    true_freshness = fmean(age == 0 for age in true_ages)
    assert true_freshness > 0.8
    assert fmean(each.freshness for each in estimates) == pytest.approx(true_freshness, abs=0.08)


def test_the_estimated_age_comes_true(world):
    pages = [Changing(world, f"p{number}", 3 * DAY) for number in range(20)]
    world.stay(*(each.url for each in pages), "--revisit", "uniform", "--revisit-every", 2 * DAY)
    true_ages, estimates = watch(world, pages)
    assert fmean(each.age for each in estimates) == pytest.approx(fmean(true_ages), rel=0.25)


def test_uniform_revisits_take_no_notice_of_changes(world):
    busy, still = Changing(world, "busy", 4 * HOUR), Changing(world, "still", 10_000 * DAY)
    front(world, busy.url, still.url)
    world.stay(SITE, "--revisit", "uniform", "--revisit-every", 2 * DAY)
    world.run(MONTH + HOUR)
    assert gaps(world, busy.url) == gaps(world, still.url) == pytest.approx([2 * DAY] * 15, abs=60)


def test_proportional_intervals_stay_within_their_bounds(world):
    busy, still = Changing(world, "busy", 2 * HOUR), Changing(world, "still", 10_000 * DAY)
    front(world, busy.url, still.url)
    world.stay(SITE, "--revisit-min", 12 * HOUR, "--revisit-max", 4 * DAY)
    world.run(MONTH)
    assert min(gaps(world, busy.url)) == pytest.approx(12 * HOUR, abs=60)
    assert max(gaps(world, still.url)) == pytest.approx(4 * DAY, abs=60)


def test_a_revisit_is_a_conditional_request(world):
    front(world)
    world.stay(SITE, "--revisit", "uniform")
    world.run(3.5 * DAY)
    assert [hit.status for hit in world.web.hits] == [200, 304, 304, 304]


@pytest.mark.parametrize("summary_type", "AT")
def test_other_bytes_around_the_same_content_are_no_change(world, summary_type):
    serial = count()
    template = '<!-- {0} --><nav><a href="http://ads.test/?n={0}">Ad</a></nav><main>Walrus</main>'
    world.web.routes[SITE + "/"] = lambda: template.format(next(serial))
    world.stay(SITE, "--revisit", "uniform", "--type", summary_type)
    world.run(3.5 * DAY)
    home = known(world, "/")
    assert (home.visits, home.changes, len(home.history)) == (3, 0, 1)


def test_new_pages_and_revisits_share_the_requests(world):
    old, new = ([f"{SITE}/{kind}{number}" for number in range(20)] for kind in ("old", "new"))
    world.web.routes = {url: page(url) for url in old + new}
    front(world, *old)
    world.crawl(SITE)
    front(world, *old, *new)
    world.run(2 * DAY)
    world.web.hits.clear()
    world.stay(SITE)
    world.run(HOUR)
    kinds = [url in new for url in world.web.urls[1:21]]
    assert sum(kinds) == 10
    assert sorted(world.web.urls[1:]) == sorted(old + new)


def test_a_page_that_goes_and_returns_has_both_in_its_history(world):
    front(world)
    world.stay(SITE, "--revisit", "uniform")
    world.run(HOUR)
    world.web.routes[SITE + "/"] = Reply(status=404)
    world.run(DAY)
    front(world)
    world.run(DAY)
    (born, first), (left, nothing), (back, again) = known(world, "/").history
    assert (nothing, again) == (None, first)
    assert [left - born, back - left] == pytest.approx([DAY, DAY], abs=60)


def test_revisits_go_on_after_an_outage(world):
    front(world)
    world.stay(SITE, "--revisit", "uniform")
    world.run(HOUR)
    world.web.routes = {SITE + path: Reply(status=503) for path in ("/", "/robots.txt")}
    world.run(3 * DAY)
    world.web.routes = {SITE + "/": page("Back")}
    world.run(2 * HOUR)
    with world.reading() as reader:
        assert reader.get(SITE + "/").title == "Back"


def test_changes_and_addresses_are_kept_for_so_many_days(world):
    world.web.routes[SITE + "/"] = lambda: page(f"Day {(world.now - EPOCH) // DAY}")
    world.web.addresses["site.test"] = "192.0.2.1"
    world.stay(SITE, "--revisit", "uniform", "--history", 10)

    def addresses():
        with world.reading() as reader:
            return [seen.address for seen in reader.stats.addresses("site.test")]

    world.run(4.5 * DAY)
    world.web.addresses["site.test"] = "192.0.2.2"
    world.run(4 * DAY)
    assert addresses() == ["192.0.2.2", "192.0.2.1"]
    assert len({hash for _, hash in known(world, "/").history}) == 9
    world.run(20 * DAY)
    assert addresses() == ["192.0.2.2"]
    assert 9 * DAY < world.now - known(world, "/").history[0][0] < 12 * DAY


def test_a_feed_keeps_its_pages_fresh_without_a_request_for_any(world, tmp_path):
    files = {"index.html": page("Home", links("a.html", "b.html")), "a.html": page("A"), "b.html": page("B")}
    world.serve(SITE, root := write(tmp_path / "root", files))
    world.stay(SITE, "--revisit-min", 6 * HOUR, "--revisit-every", 20 * DAY)
    world.run(5 * DAY + HOUR)
    write(root, {"a.html": page("A, again")})
    world.run(5 * DAY)

    assert not world.web.hits
    assert known(world, "/a.html").history[1][0] - EPOCH == pytest.approx(5.25 * DAY, abs=HOUR)
    assert known(world, "/b.html").checked_at < EPOCH + HOUR
    with world.reading() as reader:
        assert reader.freshness.estimate(3, world.now).freshness > 0.99
        assert reader.freshness.estimate(3, world.now + MONTH).freshness < 0.3
        assert reader.freshness.change_rate(SITE + "/a.html") * 10 * DAY == pytest.approx(1.5, rel=0.1)


def test_a_large_crawl_is_estimated_from_a_sample(world, monkeypatch):
    urls = [f"{SITE}/p{number}" for number in range(200)]
    world.web.routes = {url: page(url) for url in urls}
    world.crawl(*urls[:100], "--delay", 0)
    world.run(10 * MONTH)
    world.crawl(*urls[100:], "--delay", 0)
    with world.reading() as reader:
        whole = reader.freshness.estimate(200, world.now)
        monkeypatch.setattr(freshness, "_SAMPLE", 50)
        sampled = reader.freshness.estimate(200, world.now)
    assert whole.freshness == pytest.approx(0.5, abs=0.001)
    assert sampled != whole
    assert sampled.freshness == pytest.approx(0.5, abs=0.15)
