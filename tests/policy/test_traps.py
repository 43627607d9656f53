"""Each site is a function from a target to a page, crawled as the robot would."""

import random
import string
from collections import Counter, deque
from datetime import date, timedelta
from typing import NamedTuple
from urllib.parse import parse_qsl

import pytest

from eros.core import urls
from eros.policy.traits import traits
from eros.policy.traps import barren, trapped

SITE = "http://site.example"
BUDGET = 900
FOOTER = "Harbour Road 12, 28001 Madrid. Telephone 555 0134. Copyright 2009-2026."


class Page(NamedTuple):
    title: str
    text: str
    links: list
    assets: tuple = ()


def crawl(site, start, most=BUDGET, order=deque.popleft):
    """The targets that were requested, in order."""
    pending, seen, gists, requested = deque([SITE + start]), {SITE + start}, Counter(), []
    while pending and len(requested) < most:
        url = order(pending)
        requested.append(urls.target(url))
        if page := site(urls.target(url)):
            links = [urls.resolve(url, link) for link in page.links]
            text = f"{page.text}\nVisitor {len(requested) * 7}. {FOOTER}"
            gist = traits(url, page.title, text, links, page.assets).gist
            spent = barren(url, links, gists[gist])
            gists[gist] += 1
            new = [link for link in dict.fromkeys(links) if link not in seen and link not in spent]
            seen.update(new)
            pending.extend(link for link in new if not trapped(link))
    return requested


def name(seed, alphabet=string.ascii_lowercase, length=8):
    return "".join(random.Random(str(seed)).choices(alphabet, k=length))


def prose(seed, words=20):
    return " ".join(name((seed, word), "aeioulmnrst", 5) for word in range(words))


TODAY = date(2026, 1, 1)


def calendar(spelling, steps, busy=()):
    """`spelling` writes a day's URL, and a page links to the days that are `steps` away."""
    days = {spelling(TODAY): TODAY}

    def site(target):
        day = days[target]
        near = [day + timedelta(step) for step in steps]
        if "%d" not in getattr(spelling, "form", "%d"):
            near = [each.replace(day=1) for each in near]
        days.update({spelling(each): each for each in near})
        grid = " ".join(str((day + timedelta(n)).day) for n in range(-day.weekday(), 35 - day.weekday()))
        events = prose(day) if day in busy else "Nothing is planned."
        text = f"{day:%A %d %B %Y}, week {day:%W}\n{near[0]:%b} {near[-1]:%b}\n{grid}\n09:00 10:00\n{events}"
        return Page(f"Events in {day:%B %Y}", text, [spelling(each) for each in near])

    return site, spelling(TODAY)


def written(form):
    def spelling(day):
        return day.strftime(form).lower()

    spelling.form = form
    return spelling


def generated(link, count, named=False, **letters):
    def site(target):
        names = [name((target, n), **letters) for n in range(count)]
        own = target.rstrip("/").rpartition("/")[2]
        return Page(f"Room {own}", "Go on to " + " ".join(names * named), [link.format(n) for n in names])

    return site, "/maze/" + name("start", **letters) + "/" * link.endswith("/")


def spiral(*folders):
    return lambda target: Page("Shop", f"You are at {target}\n{' '.join(folders)}", list(folders)), "/shop/"


def facets(values, varied):
    def site(target):
        chosen = parse_qsl(target.partition("?")[2])
        options = [(facet, values(facet, n)) for facet in "abcdef" for n in range(5)]
        links = [
            "?" + "&".join(map("=".join, [*chosen, option]))
            for option in options
            if option[0] not in dict(chosen)
        ]
        listed = prose(sorted(chosen)) if varied else "Kettle, lantern and anvil"
        return Page("Shop", f"{' '.join(value for _, value in options)}\n{listed}", links)

    return site, "/shop"


def numbered(page):
    return lambda target: "=" in target and page(int(target.rpartition("=")[2])), "/list?page=1"


HEX = {"alphabet": "0123456789abcdef", "length": 16}
TRAPS = {
    "months in the query": calendar(written("/cal?month=%Y-%m"), [-1, 31]),
    "months by name": calendar(written("/cal/%Y/%B/"), [-365, -1, 31, 366]),
    "months in two parameters": calendar(written("/cal?m=%m&y=%Y"), [-1, 31]),
    "weeks": calendar(written("/cal/%Y-%m-%d/week"), [-7, 7]),
    "days that branch": calendar(written("/cal/%Y/%m/%d"), [-365, *range(-15, 16), 365]),
    "days by name": calendar(written("/on/%A-%d-%B-%Y.html"), [-1, 1]),
    "days by number": calendar(lambda day: f"/cal?n={day.toordinal()}", [-7, -1, 1, 7]),
    "days as timestamps": calendar(lambda day: f"/cal?t={(day - date(1970, 1, 1)).days * 86400}", [-1, 1]),
    "codes": generated("/maze/{}", 10, named=True, **HEX),
    "codes in the query": generated("/maze/room?id={}", 5, **HEX),
    "a chain of names": generated("/maze/{}", 1),
    "names": generated("/maze/{}", 5),
    "names written out": generated("/maze/{}", 5, named=True),
    "numbers": generated("/maze/{}", 3, named=True, alphabet="123456789", length=6),
    "names of many lengths": (
        lambda target: Page("Room", "Go on.", [name((target, n), length=5 + n) for n in range(10)]),
        "/maze/start",
    ),
    "a narrow tree": generated("{}/", 2),
    "a wide tree": generated("{}/", 10, named=True, **HEX),
    "a spiral": spiral("more/"),
    "a double spiral": spiral("offers/", "help/contact/"),
    "a wide spiral": spiral(*(f"{word}/" for word in prose(1, 8).split())),
    "facets": facets(lambda facet, n: name((facet, n)), varied=False),
    "numbered facets": facets(lambda facet, n: str(n), varied=False),
    "facets that list other things": facets(lambda facet, n: name((facet, n)), varied=True),
    "empty pages": numbered(lambda n: Page(f"Page {n}", f"Page {n} of 3. None.", [f"?page={n + 1}"])),
    "empty pages with a pager": numbered(
        lambda n: Page(
            "Results",
            " ".join(map(str, range(n, n + 10))),
            [*(f"?page={n + step}" for step in range(10)), "/item/7"],
        )
    ),
    "a growing query": (lambda target: Page("Find", prose(target), [target + "&x=1"]), "/find?x=1"),
    "a nested return address": (lambda target: Page("In", prose(target), [f"/in?to={target}"]), "/in"),
}


@pytest.mark.parametrize("order", [deque.popleft, deque.pop])
@pytest.mark.parametrize("trap", TRAPS)
def test_a_trap_runs_dry(trap, order):
    assert len(crawl(*TRAPS[trap], order=order)) < BUDGET


def test_events_beyond_empty_months_are_found():
    busy = [date(2023, 11, 1), date(2026, 2, 1), date(2027, 9, 1)]
    spelling = written("/cal?month=%Y-%m")
    assert set(map(spelling, busy)) <= set(crawl(*calendar(spelling, [-1, 31], busy)))


LAST = 700


def figures(seed):
    pick = random.Random(seed)
    return " ".join(f"{pick.uniform(0, 40):.1f}" for _ in range(12))


def pager(n):
    return [f"?page={each}" for each in range(max(n - 3, 1), min(n + 3, LAST) + 1)]


PERSIAN = str.maketrans("0123456789", "۰۱۲۳۴۵۶۷۸۹")
CHAINS = {
    "lists of named things": lambda n: Page(f"List {n}", prose(n, 3), pager(n)),
    "lists of numbered things": lambda n: Page("List", f"Lot {n * 50}", [f"/lot/{n * 50}", *pager(n)]),
    "photographs": lambda n: Page(f"Photo {n}", "Next", pager(n), (f"{SITE}/img/{n}.jpg",)),
    "pages that count themselves": lambda n: Page("Scan", f"Sheet {n} of {LAST}", pager(n)),
    "pages that count in Persian": lambda n: Page("Scan", f"{n} / {LAST}".translate(PERSIAN), pager(n)),
    "tables of figures": lambda n: Page(f"Table {n}", f"Rainfall\n{figures(n)}", pager(n)),
}


@pytest.mark.parametrize("chain", CHAINS)
def test_a_long_chain_of_look_alikes_is_followed_to_its_end(chain):
    requested = crawl(*numbered(CHAINS[chain]), most=3 * LAST)
    assert {f"/list?page={n}" for n in range(1, LAST + 1)} <= set(requested)


def test_pages_with_nothing_but_their_number_are_followed_for_hundreds():
    assert "/list?page=450" in crawl(*numbered(lambda n: Page(f"Plate {n}", "Next", pager(n))))


def test_daily_figures_are_no_calendar():
    def site(target):
        day = date.fromisoformat(target[-10:])
        return Page(f"Rain on {day}", figures(target), [f"/rain/{day - timedelta(1)}"])

    assert len(crawl(site, "/rain/2026-01-01", most=LAST)) == LAST


def test_every_version_of_a_manual_is_crawled():
    chapters = [f"{name(n, length=3 + n % 9)}.html" for n in range(40)]

    def site(target):
        if target == "/":
            return Page("Versions", "Choose one.", [f"/docs/{version}/" for version in range(20)])
        return target.endswith("/") and Page("Contents", prose("contents"), chapters)

    assert len(crawl(site, "/")) == 1 + 20 * 41


def test_links_to_other_things_are_never_barren():
    url, other = f"{SITE}/people/ada/", ["/people/ada/cv", "/files/ada.pdf", "/about"]
    links = [SITE + link for link in [*other, "/people/bo/"]] + ["http://other.example/people/cy/"]
    assert barren(url, links, 10_000) == {f"{SITE}/people/bo/"}


def test_a_forum_that_names_topics_in_its_query_is_no_facet():
    url = f"{SITE}/index.php?board=news"
    links = [f"{url}&topic={n}" for n in range(50)] + [f"{url}&sort=date", f"{url}&view=all"]
    assert barren(url, links, 0) == set()


@pytest.mark.parametrize(
    "target",
    [
        "/docs/docs/intro.html",
        "/2012/12/12/",
        "/id/00/00/00/00/01",
        "/api/java.sql/java/sql/class-use/Array.html",
        "/twisted/twisted/tree/trunk/src/twisted/test/test/",
        "/org/test/src/test/java/org/test/",
        "/find?tag=a&tag=b&tag=c&tag=d",
        "/web/2020/http://other.example/?a=100%2525",
    ],
)
def test_a_real_url_may_repeat_itself(target):
    assert trapped(SITE + target) is None


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("/a/a/a/a/", "path repeats"),
        ("/x/a/b/c/a/b/c/a/b/c/", "path repeats"),
        ("/" + "/".join(map(str, range(40))), "segments"),
        ("/?a=1&b=2&a=1&a=1", "query repeats"),
        ("/?" + "&".join(f"p{n}=1" for n in range(70)), "parameters"),
        ("/in?to=%2525252F", "escaped"),
        ("/?a=1&amp;amp;amp;b=2", "escaped"),
    ],
)
def test_a_trapped_url_has_its_reason(target, reason):
    assert reason in trapped(SITE + target)


@pytest.mark.parametrize("spelling", ["/shop/{page}?visit={code}", "/s/{code}/{page}"])
@pytest.mark.parametrize("code", [HEX, {"alphabet": string.ascii_letters + string.digits, "length": 12}])
def test_a_session_code_of_unknown_name_costs_a_few_copies_of_each_page(spelling, code):
    pages = [name(n, length=4) for n in range(10)]

    def site(target):
        own = next(page for page in pages if page in target)
        menu = [spelling.format(page=page, code=name(target, **code)) for page in pages]
        return Page(own, prose(own), menu)

    requested = crawl(site, "/" + pages[0])
    assert len(requested) < BUDGET
    assert all(any(page in target for target in requested) for page in pages)


def test_a_maze_whose_doors_have_another_shape_than_its_rooms_runs_dry():
    def site(target):
        folder = "/room/" if "door" in target else "/door/"
        return Page("Maze", "Go on.", [folder + name((target, n), **HEX) for n in range(3)])

    assert len(crawl(site, "/room/1")) < BUDGET
