import socket
import sys

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock
from twisted.internet.testing import StringTransport

from eros.apps.search.index import index_file
from eros.apps.search.ranking import Hit
from eros.apps.web.replies import as_page
from eros.apps.web.resource import MOST_WAITING, QuietSite, UiResource
from eros.apps.web.service import WebUI
from eros.apps.web.views import UiRequest
from eros.core.errors import ErosError
from eros.store.location import Location
from tests.support.daemons import PROGRAMS, until
from tests.support.postgres import location
from tests.support.robot import eros
from tests.support.search import Searched
from tests.support.ui import UI
from tests.support.web import Site, page

__all__ = ["location"]


def test_the_api_gives_the_hits_that_the_command_does(ui):
    found = ui.api("search", q="porcelain", page=2)
    assert (found["total"], found["page"], found["pages"]) == (12, 2, 2)
    assert found["hits"] == eros("search", "porcelain", "--page", 2, "--json", *ui.where).json


def test_the_api_describes_a_page(ui):
    told = ui.api("page", url=ui.site.url("/tea#how"))
    assert told["record"]["title"] == "Green tea"
    assert len(told["treatment"]["history"]) == 2
    assert {link["title"] for link in told["links_in"]} == {"Home", "Fan"}
    assert [link["title"] for link in told["links_out"]] == ["Cup 0", None]


def test_the_api_describes_the_crawl(ui):
    told = ui.api("crawl")
    assert (told["running"], told["per_minute"], told["pages"]) == (False, 0, 17)
    assert sum(told["readings"]) == told["urls"]["received"]
    assert [(error["url"], error["reason"]) for error in told["errors"]] == [
        (ui.site.url("/lost"), "HTTP 404")
    ]


@pytest.mark.parametrize(
    ("name", "parameters", "status", "words"),
    [
        ("search", {"page": "0"}, 400, "takes a number from 1 to 1,000"),
        ("search", {"limit": "many"}, 400, "takes a number from 1 to 100"),
        ("search", {"alpha": "nan"}, 400, "takes a number from 0 to 1"),
        ("page", {"url": "javascript:alert(1)"}, 400, "is not an http or https URL"),
        ("page", {"url": "http://127.0.0.1/never"}, 404, "has not met"),
        ("static/../views.py", {}, 404, "nothing at this address"),
    ],
)
def test_a_bad_request_is_explained(ui, name, parameters, status, words):
    for path in f"/{name}", f"/api/{name}":
        reply = ui.ask(path, **parameters)
        assert (reply.status, words in reply.text) == (status, True)


def test_bytes_that_are_no_text_are_a_query_too(ui):
    assert ui.api("search", q=b"\xff\0 porcelain")["total"] == 12


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]", 200), ("example.org", 403), ("localhost.example.org", 403), ("[", 403)],
)
def test_on_loopback_only_loopback_names_are_answered(ui, host, status):
    assert ui.ask("/api/crawl", headers={"Host": host}).status == status


def test_every_reply_forbids_other_hosts(ui):
    for reply in ui.ask("/"), ui.ask("/static/icon.svg", "HEAD"), ui.ask("/", "POST"):
        assert reply.headers["Content-Security-Policy"].startswith("default-src 'none';")
    assert reply.status == 405


def test_a_url_that_is_not_on_the_web_is_never_a_link():
    hit = Hit("javascript:alert(1)", "javascript:alert(1)", "Title", [], "", [], 1, "javascript:alert(1)")
    shown = {
        "query": "q",
        "total": 1,
        "page": 1,
        "pages": 1,
        "limit": 10,
        "indexing": False,
        "notes": [],
        "hits": [hit],
    }
    body = as_page(200, "search.html", asked=UiRequest(Location(), 0, "/", {}, 0, None), **shown).body
    assert b">Title</span>" in body
    assert b'href="javascript' not in body


def test_a_full_queue_refuses_until_those_waiting_have_left():
    site = QuietSite(UiResource(lambda path, parameters: Deferred()), Clock())

    def ask():
        channel, wire = site.buildProtocol(None), StringTransport()
        channel.makeConnection(wire)
        channel.dataReceived(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        return channel, wire.value()

    waiting = [ask()[0] for _ in range(MOST_WAITING)]
    assert ask()[1].startswith(b"HTTP/1.1 503")
    waiting[0].connectionLost(ConnectionError())
    assert ask()[1] == b""


def test_a_port_in_use_is_one_line(ui, daemons, tmp_path):
    line = f"eros: cannot serve the web UI on {ui.port}: Address already in use\n"
    assert eros("serve", "--web", ui.port, *ui.where, status=1).stderr == line
    robot = daemons.start(PROGRAMS / "twistd", "-n", "--pidfile=", "eros-robot", "--web", ui.port)
    assert (robot.process.wait(30), robot.log) == (1, line)


def test_without_its_extra_the_ui_gives_the_install_line(reactor, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(ErosError, match=r"pip install 'eros\[web\]'"):
        WebUI(reactor, Location(), "0", print)


def test_it_serves_a_unix_socket_and_ends_cleanly(ui, daemons, tmp_path):
    server = daemons.start(PROGRAMS / "eros", "serve", "--web", f"unix:{tmp_path}/web", *ui.where)
    server.wait_for(lambda: "Serving" in server.log)
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(f"{tmp_path}/web")
        client.sendall(b"GET /static/style.css HTTP/1.1\r\nHost: search.example.org\r\n\r\n")
        assert client.recv(12) == b"HTTP/1.1 200"
    assert server.stop() == 0


def test_a_robot_serves_what_it_crawls_and_mends_its_index(daemons, location):
    with Site({"/": page("Apple")}) as site:
        where = Searched(site, location).where
        ui = UI(daemons.twistd("eros-robot", site.url("/"), "--delay", 0, "--web", 0, *where))
        until(lambda: ui.api("search", q="apple").get("total"))
    told = ui.api("crawl")
    assert (told["running"], told["per_minute"], told["top_sites"][0]["door"]) == (True, 1, "http")
    index_file(location).write_bytes(b"junk" * 999)
    assert ui.caught_up().api("search", q="apple")["total"] == 1
    ui.daemon.stop()
    assert "Traceback" not in ui.daemon.log
