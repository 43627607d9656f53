"""`eros notify` and `eros status`, with a real server before a scripted origin."""

import sqlite3
import time
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from eros.runtime.state import claim
from eros.server.catalog import catalog
from eros.server.status import Status, StatusFile, read_status
from tests.support.daemons import until
from tests.support.gateway import ROBOT, fetch
from tests.support.parts import free_port
from tests.support.robot import eros
from tests.support.web import Reply, Site, links, page

SITE = {"/": page("Home", links("/a", "/b")), "/a": page("A"), "/b": page("B")}


@pytest.fixture
def site():
    with Site(dict(SITE)) as site:
        yield site


def start(daemons, site, **where):
    port = free_port()
    server = daemons.server(
        site.origin, "--origin", site.origin, "--gateway", port, "--delay-factor", 0, **where
    )
    server.get = lambda target: fetch(port, target, User_Agent=ROBOT)
    until(lambda: read_status(server.state).last_pass_at)
    return server


def saved(state, reactor, **fields):
    usual = {"site": "https://site.test", "key": "k", "robots_line": "l", "queued": 0, "parcels": 0}
    StatusFile(reactor, state).write_now(Status(**{"gate_open": True} | usual | fields))


def test_notify_reaches_a_running_server_and_a_stopped_one(daemons, site):
    server = start(daemons, site)
    site.routes["/a"] = page("Edited")
    told = eros("notify", site.url("/a"), site.url("/new"), "--state", server.state).stderr
    assert "Told the server of 2 URLs" in told
    assert f"no link to {site.url('/new')}." in told
    assert server.get("/a").body.decode() == page("Edited")

    server.stop()
    site.routes["/b"] = Reply(status=404)
    told = eros("notify", "-", "--state", server.state, input=f"{site.url('/b')}\r\n".encode()).stderr
    assert "when it starts" in told
    assert start(daemons, site, state=server.state).get("/b").status == 421
    until(lambda: not list(server.state.glob("*.notice")))
    assert "/new" not in site.paths


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("https://site.test/a\nhttps://other.test/a", "is not on https://site.test"),
        ("https://site.test/a\n" * 100_001, "up to 100,000 URLs"),
    ],
    ids=["another site", "too many"],
)
def test_a_mistaken_notice_is_refused_whole(tmp_path, reactor, given, cause):
    saved(tmp_path, reactor)
    assert cause in eros("notify", "-", "--state", tmp_path, input=given.encode(), status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["server.json"]


def test_notify_needs_a_servers_state_and_takes_the_sites_scheme(tmp_path, reactor):
    assert "no server keeps" in eros("notify", "site.test/a", "--state", tmp_path, status=1).stderr
    saved(tmp_path, reactor)
    eros("notify", "site.test/a", "--state", tmp_path)
    assert [path.read_text() for path in tmp_path.glob("*.notice")] == ["https://site.test/a\n"]


def test_status_tells_of_the_origins_load_and_health(daemons, site):
    server = start(daemons, site)
    state = "--state", server.state
    assert [server.get(target).status for target in ("/a", "/b", "/unknown")] == [200, 200, 421]
    until(lambda: read_status(server.state).passed)
    [status] = eros("status", "--json", "--check", *state).json
    assert status["origin_requests"] == {"robots.txt": 1, "new": len(site.hits) - 1}
    assert (status["saved"], status["passed"]) == ({"gateway": 2}, {"unknown URL": 1})
    assert status["robots"] == {"Googlebot": {"page": 2, "left to the site": 1}}
    assert time.time() - 120 < status["oldest_copy_at"] <= status["last_pass_at"] <= time.time()
    shown = eros("status", *state).stdout
    assert "origin      well, last read" in shown
    assert "\nGooglebot  2 page, 1 left to the site" in shown

    site.routes = dict.fromkeys(SITE, Reply(status=500))
    eros("notify", site.url("/a"), *state)
    until(lambda: read_status(server.state).fault)
    ailing = eros("status", "--check", *state, status=1)
    assert "running, but ailing" in ailing.stdout
    assert "the origin is failing" in ailing.stderr
    scraped = text_string_to_metric_families(eros("status", "--prometheus", *state).stdout)
    samples = {(each.name, each.labels.get("outcome")): each for family in scraped for each in family.samples}
    assert samples["eros_server_healthy", None].value == samples["eros_server_source_up", None].value == 0
    taken = samples["eros_server_robot_answers_total", "page"]
    assert (taken.labels["robot"], taken.value) == ("Googlebot", 2)

    site.routes = SITE
    until(lambda: not read_status(server.state).problems)
    server.stop()
    assert server.log.count("Robots must wait") == 1
    assert "the server is stopped" in eros("status", "--check", *state, status=1).stderr


@pytest.mark.parametrize(("busy_for", "problems"), [(60, 0), (7200, 1)])
def test_a_machine_that_is_never_idle_is_a_problem(tmp_path, reactor, busy_for, problems):
    saved(tmp_path, reactor, gate_open=False, gate_closed_at=time.time() - busy_for)
    with claim(tmp_path):
        assert len(read_status(tmp_path).problems) == problems


def test_status_reads_a_catalog_of_version_1_as_it_is(tmp_path, reactor):
    saved(tmp_path, reactor)
    with closing(sqlite3.connect(tmp_path / catalog.FILE)) as old:
        old.executescript((catalog.SCHEMA.folder / "1.sql").read_text())
        old.executescript(f"""
            PRAGMA application_id = {catalog.SCHEMA.application_id}; PRAGMA user_version = 1;
            INSERT INTO passes VALUES (1, 1000, 5, 'finished', 0, 0)""")
    with claim(tmp_path):
        assert read_status(tmp_path).last_pass_at == 1005
