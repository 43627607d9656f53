"""The robot and a real server, on a fake clock and network."""

from collections import Counter

import pytest
from twisted.internet.defer import Deferred
from twisted.logger import formatEvent

from eros.cli.progress import ProgressLog
from eros.client import Order
from eros.core.errors import ErosError
from eros.robot.success import require_success
from eros.server.catalog import selection
from eros.server.gate import Gate
from eros.server.udp.keys import load_key
from tests.support.publisher import write
from tests.support.simulated import world
from tests.support.web import Reply, links, page

__all__ = ["world"]

SITE = "http://site.test"
NAMES = [f"{number}.html" for number in range(9)]
FILES = {"index.html": page("Home", links(*NAMES))} | {name: page(name) for name in NAMES}


@pytest.fixture
def root(world):
    world.serve(SITE, made := write(world.folder / "www", FILES))
    return made


def titles(world):
    with world.reading() as reader:
        return {record.url.removeprefix(f"{SITE}/"): record.title for record in reader.pages()}


def test_a_refresh_that_takes_up_a_half_read_feed_also_brings_what_has_changed_since(
    world, root, monkeypatch
):
    monkeypatch.setattr(selection, "FULL_BYTES", 1)
    world.begin(f"{SITE}/")
    world.run(60, until=lambda: len(titles(world)) > 3)
    world.stop()
    write(root, {"0.html": page("Edited")})
    assert world.crawl("--refresh") == []
    assert titles(world)["0.html"] == "Edited"


def test_a_refresh_does_not_take_the_parcel_that_an_earlier_run_left_waiting(world, root, monkeypatch):
    arrived = []
    with monkeypatch.context() as patch:
        patch.setattr(Order, "read", lambda order, data: arrived.append(order) or Deferred())
        world.begin(f"{SITE}/0.html", "--depth", 0)
        world.run(60, until=lambda: arrived)
        world.stop()
    write(root, {"0.html": page("Edited")})
    world.crawl("--refresh", "--depth", 0)
    assert titles(world) == {"0.html": "Edited"}


def test_a_refresh_that_cannot_reach_the_site_fails_and_the_next_run_mends_that(world, root):
    world.crawl(f"{SITE}/")
    world.run(60)
    routes, world.web.routes = world.web.routes, {f"{SITE}/robots.txt": Reply(status=503)}
    world.crawl("--refresh")
    with pytest.raises(ErosError, match=r"no start URL could be read: .*503"):
        require_success(world.location, [], Counter())
    world.web.routes = routes
    assert world.crawl() == []
    require_success(world.location, [], Counter())
    assert len(titles(world)) == len(FILES)


def test_a_start_folder_gets_its_own_part_of_the_feed(world, root):
    write(root, {"0.html": page(0, links("d/", "d.html")), "d.html": page("Beside")})
    write(root, {"d/index.html": page("D", links("/1.html")), "d/b.html": page("B")})
    write(root, {"1.html": page(1, links("d/b.html"))})
    assert world.crawl(f"{SITE}/d/") == []
    assert titles(world) == {"d/": "D", "d/b.html": "B"}


def offer_the_key(world):
    key = load_key(world.folder / "server").public
    world.web.routes[f"{SITE}/robots.txt"] = Reply(f"Eros: udp://eros.test/{key}\n")


@pytest.mark.parametrize("delay", [0, 3600])
def test_a_running_robot_finds_a_replaced_key(world, root, delay):
    offer_the_key(world)
    world.stay(f"{SITE}/")
    world.run(60)
    world.stop_server()
    (world.folder / "server/key").unlink()
    stale = world.web.routes[f"{SITE}/robots.txt"]
    world.serve(SITE, root)
    world.web.routes |= {f"{SITE}/{name.removeprefix('index.html')}": FILES[name] for name in FILES}
    world.web.routes[f"{SITE}/robots.txt"] = stale
    world.run(2 * delay)
    offer_the_key(world)
    write(root, {"0.html": page("Only EROS has this")})
    world.run(3 * 3600)
    assert titles(world)["0.html"] == "Only EROS has this"
    assert bool(world.web.hits) == bool(delay)


def test_the_daemon_logs_waiting_and_news_and_is_otherwise_quiet(world, logged):
    world.serve(SITE, write(world.folder / "www", FILES), gate := Gate(50))
    world.stay(f"{SITE}/")
    ProgressLog(world.robot, "At work", pytest.fail).startService()
    world.run(10)
    for _ in range(2):
        gate.observe(1)
    world.run(3 * 3600)
    assert [formatEvent(event) for event in logged if event["log_namespace"] == ProgressLog.__module__] == [
        "At work",
        "0 pages: 0 new, 0 changed, 0 gone, 0 failed.  site.test (eros, waiting: site busy)",
        "10 pages: 10 new, 0 changed, 0 gone, 0 failed.",
    ]


def test_what_an_exclude_kept_out_of_a_feed_comes_once_it_is_dropped(world, root):
    world.crawl(f"{SITE}/")
    write(root, {"0.html": page("Edited"), "sitemap.xml": f"{SITE}/lone.html", "lone.html": page("Lone")})
    world.crawl("--refresh", "--exclude", "/0.html", "--exclude", "/lone.html")
    assert (titles(world)["0.html"], titles(world).get("lone.html")) == ("0.html", None)
    assert world.crawl() == []
    assert (titles(world)["0.html"], titles(world).get("lone.html")) == ("Edited", "Lone")


def test_a_server_that_is_named_anew_is_tried_at_once(world, root):
    world.web.routes[f"{SITE}/"] = FILES["index.html"]
    assert world.crawl(f"{SITE}/", "--depth", 0, "--eros", "udp://eros.test:9") == [f"{SITE}/"]
    assert world.crawl("--eros", "udp://eros.test") == []
    assert len(titles(world)) == len(FILES)
