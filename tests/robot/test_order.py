"""The order in which the real robot asks for pages."""

import random
from itertools import islice, pairwise

import networkx
import pytest

from eros.apps.graph.replay import replay
from eros.apps.graph.sources import StoredWeb
from eros.policy.strategies import STRATEGIES
from eros.robot.strategies import choose
from eros.store.location import Location
from tests.support.publisher import write
from tests.support.simulated import world
from tests.support.web import links, moved, page, text

__all__ = ["world"]

SITE = "http://site.test"


def publish(world, pages, site=SITE):
    """Each page by its path, with the paths that it links to."""
    for path, targets in pages.items():
        world.web.routes[site + path] = page(site + path, links(*targets.split()))


def paths(urls):
    return " ".join(url.removeprefix(SITE) for url in urls)


def tangle(seed, size=60):
    """Early pages are linked to more often. There are redirects, dead links, a duplicate and other sites."""
    chance = random.Random(seed)
    names = ["/", *(f"/{'x' * chance.randrange(3)}p{number}" for number in range(1, size))]
    odd = ["/gone", "/old", "/copy", "/picture.png", "http://elsewhere.test/"]
    routes = {}
    for number, name in enumerate(names):
        targets = [names[int(size * chance.random() ** 2)] for _ in range(chance.randrange(6))]
        targets += names[2 * number + 1 : 2 * number + 3] + chance.sample(odd, chance.randrange(2))
        routes[SITE + name] = page(name, links(*targets) + "<p>walrus" * (chance.random() < 0.3))
    return routes | {SITE + "/old": moved(names[-1]), SITE + "/copy": routes[SITE + names[7]]}


TREE = {"/": "/aa /b", "/aa": "/aa111 /shared", "/b": "/b11 /b222 /b3333333 /shared", "/b11": "/b11xxxx"}


@pytest.mark.parametrize(
    ("strategy", "order"),
    [
        ("breadth", "/ /b /aa /b11 /b222 /aa111 /shared /b3333333 /b11xxxx"),
        ("depth", "/ /b /b11 /b11xxxx /b222 /shared /b3333333 /aa /aa111"),
        ("backlinks", "/ /b /aa /shared /b11 /b222 /aa111 /b11xxxx /b3333333"),
        ("opic", "/ /b /aa /shared /aa111 /b11 /b222 /b11xxxx /b3333333"),
    ],
)
def test_each_strategy_has_its_own_order_and_shorter_urls_win_ties(world, strategy, order):
    publish(world, dict.fromkeys(order.split(), "") | TREE)
    fetched = paths(world.crawl(SITE, "--strategy", strategy))
    assert fetched == order


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_crawl_with_max_pages_fetches_what_the_simulation_says(world, name):
    world.web.routes = tangle(seed=1)
    topic = "walrus" if name == "focused" else None
    world.crawl(SITE, "--parts", "title,anchors", "--delay", 0)
    with world.reading() as reader:
        foretold = list(islice(replay(StoredWeb(reader), choose(name, topic)), 40))

    world.location = Location(world.folder / "second")
    asked = world.crawl(SITE, "--strategy", name, "--max-pages", 40, *["--topic", topic] * bool(topic))

    assert len(foretold) >= 25
    assert [url for url in asked if url not in (SITE + "/gone", SITE + "/old")] == foretold


def test_pagerank_goes_by_the_ranks_of_the_previous_crawl(world):
    graph = networkx.gnp_random_graph(30, 0.15, seed=1, directed=True)
    names = {node: f"/p{node}" for node in graph}
    publish(world, {names[node]: " ".join(map(names.get, graph[node])) for node in graph})
    assert len(world.crawl(SITE + "/p0", "--scope", "site", "--strategy", "breadth")) == 30

    again = world.crawl("--strategy", "pagerank", "--refresh")

    ranks = networkx.pagerank(graph, tol=1e-12)
    assert paths(again).split() == [names[node] for node in sorted(ranks, key=ranks.get)[::-1]]


def test_pagerank_batches_lift_a_page_that_many_link_to(world):
    voters = [f"/v{number}" for number in range(30)]
    publish(world, {"/": " ".join(voters), "/popular": ""})
    publish(world, dict.fromkeys(voters, "/popular /"))
    assert world.crawl(SITE, "--strategy", "pagerank").index(SITE + "/popular") == 5


def publish_sites(world, sizes):
    for host, size in sizes.items():
        inner = [f"/p{number}" for number in range(size)]
        publish(world, {"/": " ".join(inner)} | dict.fromkeys(inner, ""), f"http://{host}.test")
    return [f"http://{host}.test/" for host in sizes]


def test_new_sites_takes_a_page_of_every_site_first(world):
    fronts = publish_sites(world, dict.fromkeys("abcde", 5))
    for front, following in pairwise(fronts):
        world.web.routes[front] = page(front, links("/p0", "/p1", "/p2", following))
    assert (
        world.crawl(fronts[0], "--scope", "web", "--strategy", "new-sites", "--max-pages", 5, "--delay", 0)
        == fronts
    )


def test_larger_sites_spends_the_budget_where_most_is_waiting(world):
    fronts = publish_sites(world, {"small": 8, "large": 30, "middle": 12})
    asked = world.crawl(*fronts, "--strategy", "larger-sites", "--max-pages", 15)
    assert sorted(asked[:3]) == sorted(fronts)
    assert [url.split("/")[2] for url in asked[3:]] == ["large.test"] * 12


@pytest.mark.parametrize("name", ["larger-sites", "new-sites"])
def test_a_site_that_is_held_back_is_crawled_in_the_end(world, name):
    fronts = publish_sites(world, {"small": 2, "large": 9, "middle": 5})
    assert len(world.crawl(*fronts, "--strategy", name, "--max-pages", 17)) == 17


def test_a_focused_crawl_gives_up_after_three_irrelevant_pages(world):
    publish(world, {"/": "/1", "/1": "/2", "/2": "/3", "/3": "/4", "/4": ""})
    assert paths(world.crawl(SITE, "--topic", "walrus")) == "/ /1 /2 /3"


def test_a_relevant_page_renews_the_patience(world):
    publish(world, {f"/{number}": f"/{number + 1}" for number in range(9)})
    world.web.routes[SITE + "/3"] = page("Walruses", links("/4"))
    assert paths(world.crawl(SITE + "/0", "--scope", "site", "--topic", "walrus")) == "/0 /1 /2 /3 /4 /5 /6"


def test_an_irrelevant_page_passes_on_only_its_best_links(world):
    dull = [f"/d{number}" for number in range(20)]
    publish(world, {"/": "/hall", "/the-long-way": ""} | dict.fromkeys(dull, ""))
    menu = '<nav><a href="/the-long-way">Walrus</a></nav>'
    world.web.routes[SITE + "/hall"] = page(
        "Hall", links(*dull, *(f"http://{x}.test/" for x in "abc")) + menu
    )
    asked = world.crawl(SITE, "--topic", "walrus")
    assert paths(asked[:3]) == "/ /hall /the-long-way"
    assert len(asked) == 7


def test_a_focused_crawl_leaves_the_sitemap_alone(world):
    publish(world, {"/": "", "/listed": ""})
    world.web.routes[SITE + "/robots.txt"] = text(f"Sitemap: {SITE}/map.txt")
    world.web.routes[SITE + "/map.txt"] = text(f"{SITE}/listed\n")
    assert paths(world.crawl(SITE, "--topic", "walrus")) == "/"


@pytest.mark.parametrize("door", ["http", "eros"])
def test_a_focused_crawl_reads_anchors_by_either_door_and_keeps_none(world, tmp_path, door):
    others = [f"{number}.html" for number in range(20)]
    files = {name: page(name) for name in [*others, "further-still.html"]}
    files["index.html"] = page("Home", links(*others) + '<a href="far-away.html">セイウチの生態</a>')
    files["far-away.html"] = page("Far", '<a href="further-still.html">セイウチの牙</a>')
    world.web.routes = {f"{SITE}/{name}".removesuffix("index.html"): html for name, html in files.items()}
    if door == "eros":
        world.serve(SITE, write(tmp_path / "root", files))

    world.crawl(SITE, "--topic", "セイウチ", "--max-pages", 8)

    with world.reading() as reader:
        pages = list(reader.pages())
    assert {"Far", "further-still.html"} < {record.title for record in pages}
    assert {(record.via, record.anchors) for record in pages} == {(door, None)}


@pytest.mark.parametrize(("most", "needed"), [(10, 1), (30, 2)])
def test_a_limited_crawl_reads_no_more_sitemaps_than_it_needs(world, most, needed):
    maps = {f"{SITE}/{name}.txt": [f"{SITE}/{name}/{number}" for number in range(20)] for name in "abcdefgh"}
    world.web.routes |= {url: page(url) for listed in [[f"{SITE}/"], *maps.values()] for url in listed}
    world.web.routes |= {url: text("\n".join(listed)) for url, listed in maps.items()}
    world.web.routes[f"{SITE}/robots.txt"] = text("".join(f"Sitemap: {url}\n" for url in maps))
    fetched = world.crawl(SITE, "--max-pages", most, "--per-site", 8)
    assert (len(maps.keys() & fetched), len(fetched)) == (needed, most + needed)
