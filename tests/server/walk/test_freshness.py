"""When the pages of an origin are read again, on a fake clock."""

from itertools import pairwise

import pytest

from eros.policy.revisit import DAY, HOUR
from eros.server.gate import Gate
from tests.support import applications
from tests.support.publisher import SITE, PublisherHarness, said
from tests.support.simulated import FakeWeb
from tests.support.web import Reply, links, moved, page, text

RESCAN = 300
PATHS = [f"/p{number}" for number in range(12)]
SMALL = {"/": page("Home", links(*PATHS))} | {path: page(path) for path in PATHS}


class ServedOrigin(PublisherHarness):
    def __init__(self, state, monkeypatch, routes, gate, options):
        self.web = FakeWeb(None)
        self.put(routes)
        monkeypatch.setattr("eros.server.walk.origin.Fetcher", self._fetcher)
        super().__init__(None, state, gate, origin=SITE, **{"rescan": RESCAN} | options)

    def _fetcher(self, clock, options):
        self.web._clock = clock
        return self.web

    def put(self, routes):
        self.web.routes |= {SITE + path: route for path, route in routes.items()}

    def settled(self, seconds=2 * DAY):
        """As with --gateway, and then left alone."""
        self.publisher.walk.keep_fresh()
        self.wait(seconds)
        self.web.hits.clear()
        return self

    def notify(self, *paths):
        return self.finish(self.publisher.walk.notify([SITE + path for path in paths]))

    def read_within(self, seconds):
        self.web.hits.clear()
        self.wait(seconds)
        return self.paths

    @property
    def paths(self):
        return [url.removeprefix(SITE) for url in self.web.urls]


@pytest.fixture
def origin(tmp_path, monkeypatch):
    started = []

    def serve(routes=SMALL, gate=None, **options):
        started.append(ServedOrigin(tmp_path, monkeypatch, routes, gate, options))
        return started[-1]

    yield serve
    for each in started:
        each.stop()


def xml(body):
    return Reply(body, headers={"Content-Type": "application/xml"})


def sitemap(dates):
    urls = (f"<url><loc>{SITE}{path}</loc><lastmod>{dates.get(path, 2020)}</lastmod></url>" for path in PATHS)
    return xml(f"<urlset>{''.join(urls)}</urlset>")


def atom(dates):
    entries = (f'<entry><link href="{path}"/><updated>{day}</updated></entry>' for path, day in dates.items())
    return xml(f"<feed><updated>{max(dates.values())}</updated>{''.join(entries)}</feed>")


def just_read(served):
    """No page of a settled site is then due for a day."""
    served.named(*PATHS)
    return served


def test_an_unchanged_page_is_read_ever_less_often_up_to_rescan_max(origin):
    served = origin(rescan_max=6 * HOUR).settled(0)
    served.wait(2 * DAY)
    gaps = [b - a for a, b in pairwise(hit.time for hit in served.web.hits if hit.url == SITE + "/p3")]
    assert gaps[0] == pytest.approx(RESCAN, abs=5)
    assert all(later > 1.5 * earlier for earlier, later in pairwise(gaps[:5]))
    assert gaps[-3:] == pytest.approx([6 * HOUR] * 3, abs=5)


def test_101_settled_pages_cost_under_1000_requests_a_day_under_a_trickle_of_robots(origin):
    paths = [f"/p{number}" for number in range(100)]
    served = origin({"/": page("Home", links(*paths))} | {path: page(path) for path in paths}).settled(
        2 * DAY
    )
    reader, before = served.reader(), served.publisher.walk.requests.total()
    for turn in range(288):
        served.named(paths[turn % 100], trusted=False)
        if turn % 12 == 0:
            reader.read()
        served.wait(RESCAN)
    assert 288 < served.publisher.walk.requests.total() - before < 1000


def test_a_page_that_keeps_changing_is_read_at_each_rescan_and_its_children_are_not(origin):
    served = origin(rescan=HOUR)
    served.put({"/": lambda: page(f"Home at {served.clock.seconds()}", links(*PATHS))})
    read = served.settled(2 * DAY).read_within(DAY)
    assert 23 <= read.count("/") <= 24
    assert read.count("/p3") == 1


def test_a_page_that_counts_its_views_is_read_hourly_until_its_words_change(origin):
    served = origin()
    served.put({"/p1": lambda: page("P", f"<p>Read {int(served.clock.seconds())} times.</p>")})
    assert 23 <= served.settled(DAY).read_within(DAY).count("/p1") <= 24
    served.put({"/p1": page("Edited")})
    served.wait(RESCAN + 1)
    assert said(served.named("/p1")) == {"/p1": "Edited"}
    assert "/p1" in served.read_within(2 * RESCAN)


@pytest.mark.parametrize(
    "answer",
    [lambda token: page("P", links(f"/cart/{token}")), lambda token: moved(f"/login?state={token}", 302)],
)
def test_a_url_that_leads_somewhere_new_at_every_read_settles(origin, answer):
    served = origin()
    served.put({"/p1": lambda: answer(int(served.clock.seconds()))})
    assert served.settled().read_within(DAY).count("/p1") == 1


def test_the_samples_of_a_maze_do_not_add_to_the_upkeep_day_by_day(origin):
    served = origin(applications.wiki(views=("/w/{}?action=edit",))[0], rescan=HOUR)
    served.publisher.walk.keep_fresh()
    first = set(served.read_within(HOUR))
    assert 2 <= len(set(served.read_within(12 * DAY)) - first) <= 4


def test_a_token_that_differs_at_each_read_is_no_change(origin):
    served = origin()

    def with_token():
        token = served.clock.seconds()
        return page("P", links(f"/p2?token={token}"), f'<meta name="csrf-token" content="{token}">')

    served.put({"/p1": with_token})
    assert served.settled().read_within(DAY).count("/p1") == 1


def test_after_a_change_a_page_is_watched_closely_again(origin):
    served = origin().settled()
    served.put({"/p1": page("Edited")})
    assert said(served.named("/p1")) == {"/p1": "Edited"}
    assert "/p1" in served.read_within(RESCAN + 1)


def test_errors_and_redirects_settle_too(origin):
    routes = {"/p1": Reply(status=404), "/p2": Reply(status=301, headers={"Location": "/"})}
    read = origin(SMALL | routes | {"/p3": Reply(status=500)}).settled().read_within(DAY)
    assert [read.count(path) for path in ("/p1", "/p2", "/sitemap.xml")] == [1, 1, 1]
    assert read.count("/p3") == 2  # One read, which is tried twice.


def test_without_a_gateway_nothing_is_read_until_a_robot_asks_and_then_only_what_is_due(origin):
    served = origin()
    reader = served.reader()
    for _ in range(3):
        reader.read()
        assert served.read_within(2 * DAY) == []
    reader.read()
    served.read_within(2 * HOUR)
    assert reader.read() == ()
    assert served.paths == ["/"]


@pytest.mark.parametrize("trusted", [True, False])
def test_a_request_by_name_reads_its_own_page_alone(origin, trusted):
    served = origin()
    served.feed()
    served.put({"/p1": page("Edited")})
    assert said(served.named("/p1", trusted=trusted)) == {"/p1": "/p1"}
    served.read_within(HOUR)
    assert said(served.named("/p1", trusted=trusted)) == {"/p1": "Edited"}
    served.wait(HOUR)
    assert served.paths == ["/p1"]


@pytest.mark.parametrize("options", [{"rescan": 0}, {"rescan_max": RESCAN}, {"rescan_max": 1}])
def test_every_page_can_still_be_read_at_each_pass_even_after_it_has_settled(origin, options):
    served = origin().settled()
    served.restart(**options)
    for _ in range(4):
        served.read_within(RESCAN + 60)
        served.feed()
        assert set(served.paths) >= set(SMALL)


def test_the_schedule_outlasts_a_restart(origin):
    served = just_read(origin().settled())
    served.restart()
    served.publisher.walk.keep_fresh()
    assert not set(served.read_within(12 * HOUR)) & set(PATHS)


def test_due_pages_wait_for_an_idle_machine(origin):
    gate = Gate(50)
    gate.is_open = True
    served = origin(gate=gate).settled(HOUR)
    gate.is_open = False
    assert served.read_within(DAY) == []
    gate.observe(1), gate.observe(1)
    assert set(served.read_within(60)) >= set(SMALL)


def test_a_new_date_in_the_sitemap_brings_that_page_forward(origin):
    served = just_read(origin(SMALL | {"/sitemap.xml": sitemap({})}).settled())
    served.put({"/sitemap.xml": sitemap({"/p4": 2021})})
    assert set(served.read_within(HOUR + 60)) & set(PATHS) == {"/p4"}


def test_a_sitemap_that_dates_every_page_now_is_not_believed(origin):
    served = origin(rescan=HOUR)
    served.put({"/sitemap.xml": lambda: sitemap(dict.fromkeys(PATHS, served.clock.seconds()))})
    assert served.settled(2 * DAY).read_within(DAY).count("/p4") == 1


def test_the_front_pages_news_feed_is_watched_and_brings_its_entries_forward(origin):
    head = '<link rel="alternate" type="application/atom+xml" href="{}">'.format
    routes = {
        "/": page("Home", links(*PATHS), head("/news")),
        "/p1": page("/p1", head=head("/comments")),
        "/news": atom({"/p2": 2020, "/p3": 2020}),
        "/comments": atom({"/p1": 2020}),
    }
    served = origin(SMALL | routes).settled()
    assert served.read_within(DAY).count("/comments") == 1
    just_read(served).put({"/news": atom({"/p2": 2020, "/p3": 2021})})
    assert set(served.read_within(HOUR + 60)) & set(PATHS) == {"/p3"}


def test_a_changed_parent_brings_its_children_forward_and_first_the_one_that_it_moved_up(origin):
    served = just_read(origin().settled())
    served.put({"/": page("New home", links("/p7", *PATHS))})
    assert set(served.read_within(HOUR + 60)) & set(PATHS) == {"/p7"}
    assert set(served.read_within(3 * HOUR)) >= set(PATHS) - {"/p7"}


def test_a_page_that_robots_txt_allows_again_is_read_by_the_next_pass(origin):
    served = origin(SMALL | {"/robots.txt": text("User-agent: *\nDisallow: /p2")}).settled()
    served.put({"/robots.txt": text("")})
    assert "/p2" in served.read_within(HOUR + 60)


def test_a_pass_over_a_settled_trap_reads_nothing(origin):
    served = origin({"/": page("Home", links("/events?year=2000"))})
    for year in range(2000, 3000):
        later = links(*(f"?year={year + step}" for step in range(1, 9)))
        served.put({f"/events?year={year}": f"<title>Events in {year}</title><p>No events.</p>{later}"})
    reader = served.reader()
    for _ in range(2):
        reader.read()
        served.read_within(2 * DAY)
    reader.read()
    served.read_within(RESCAN + 60)
    assert (reader.read(), served.paths) == ((), [])


def test_a_notice_reaches_the_next_robot_and_has_nothing_else_read(origin):
    served = origin()
    (reader := served.reader()).read()
    served.put({"/p1": page("Edited"), "/p2": Reply(status=410), "/p3": page("Untold")})
    served.web.hits.clear()
    assert served.notify("/p1", "/p2") == 2
    assert said(reader.read()) == {"/p1": "Edited", "/p2": 410}
    assert sorted(served.paths) == ["/", "/p1", "/p2"]  # The front page shows that the site is up.


def test_a_notice_publishes_a_new_page_only_through_a_link(origin):
    served = origin(SMALL | {"/new": page("New"), "/secret": page("Secret")})
    (reader := served.reader()).read()
    assert served.notify("/new") == 0
    served.named("/secret")
    served.notify("/secret")
    assert (reader.read(), "/new" in served.paths) == ((), False)
    served.put({"/p1": page("/p1", links("/new")), "/": page("Home", links(*PATHS[:-1]))})
    served.notify("/p1", "/")
    assert said(reader.read()) == {"/": "Home", "/p1": "/p1", "/new": "New", PATHS[-1]: "http"}


def test_with_a_gateway_a_notified_link_is_followed_within_seconds(origin):
    served = origin().settled(60)
    served.put({"/p1": page("/p1", links("/new")), "/new": page("New")})
    served.notify("/p1")
    served.wait(3)
    assert served.paths == ["/p1", "/new"]


def test_a_notice_that_comes_during_a_read_has_the_page_read_once_more(origin):
    served = origin().settled(60)

    def edited_meanwhile():
        served.put({"/p1": page("Second")})
        served.publisher.walk.notify([SITE + "/p1"])
        return page("First")

    served.put({"/p1": edited_meanwhile})
    served.notify("/p1")
    served.wait(3)
    assert served.paths == ["/p1", "/p1"]


def test_a_notice_outlasts_an_outage_and_a_restart(origin):
    served = origin()
    (reader := served.reader()).read()
    served.put(dict.fromkeys(SMALL, Reply(status=500)))
    served.notify("/p1")
    served.wait(HOUR)
    served.restart(rescan=DAY)
    served.put(SMALL | {"/p1": page("Edited")})
    assert said(reader.read()) == {"/p1": "Edited"}


def test_a_notice_of_robots_txt_withdraws_what_it_now_disallows(origin):
    served = origin()
    served.feed()
    served.put({"/robots.txt": text("User-agent: *\nDisallow: /p2")})
    served.notify("/robots.txt")
    assert served.feed()["/p2"] == "http"


def test_an_outage_is_known_and_so_is_its_end_though_nobody_asks(origin):
    served = origin()
    served.feed()
    served.put(dict.fromkeys(SMALL, Reply(status=500)))
    served.notify("/p1")
    served.wait(HOUR)
    assert "HTTP 500" in served.publisher.fault.reason
    served.put(SMALL)
    served.wait(120)
    assert served.publisher.fault is None


def test_pages_that_fail_behind_a_good_front_page_are_a_fault_but_one_broken_page_is_not(origin):
    served = origin().settled(60)
    served.put({"/p1": Reply(status=500)})
    served.wait(DAY)
    assert served.publisher.fault is None
    served.put(dict.fromkeys(PATHS, Reply(status=500)))
    served.notify(*PATHS)
    served.wait(2 * HOUR)
    assert "pages could not be read: HTTP 500" in served.publisher.fault.reason
