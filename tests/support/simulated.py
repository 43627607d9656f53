"""The real robot on a fake clock, with a fake web around it, so that a month takes a moment."""

from dataclasses import replace
from hashlib import blake2b
from typing import NamedTuple
from unittest.mock import patch

import pytest
from twisted.internet.defer import execute
from twisted.internet.task import Clock

from eros.cli.starts import read_starts
from eros.client import UDPClient
from eros.core import urls
from eros.core.responses import Response
from eros.policy.soft404 import probe_url
from eros.robot.service import Robot, prepare
from eros.runtime.tasks import sleep
from eros.server.gate import Gate
from eros.server.publication import PublisherOptions
from eros.server.publisher import Publisher
from eros.server.udp.access import AccessRules
from eros.server.udp.keys import load_key
from eros.server.udp.queue import open_queue
from eros.server.udp.quotas import Limits
from eros.server.udp.service import UDPService
from eros.store.location import Location
from eros.store.reader import reading
from tests.support.inline import InlineDatabase, InlineWorkers
from tests.support.network import Network
from tests.support.robot import parse
from tests.support.web import Reply

# Later than any file's time.
EPOCH = 4e9
RESPONSE_SECONDS = 0.05


class Hit(NamedTuple):
    time: float
    url: str
    status: int


class FakeWeb:
    """Stands in for the Fetcher. A route, by whole URL, is HTML, a Reply, or a function that gives either.

    HTML has an ETag of its bytes. `hits` leave out robots.txt and the probe for soft 404s.
    """

    bytes_moved = cookies_offered = 0

    def __init__(self, clock):
        self.routes = {}
        self.addresses = {}
        self.hits = []
        self._clock = clock

    @property
    def urls(self):
        return [hit.url for hit in self.hits]

    async def locate(self, url_or_host, trust):
        host = urls.host(url_or_host) if "://" in url_or_host else url_or_host
        return self.addresses.setdefault(host, f"192.0.2.{len(self.addresses) + 1}")

    async def get(self, url, *, headers=(), **options):
        await sleep(self._clock, RESPONSE_SECONDS)
        route = self.routes.get(url, Reply(status=404))
        response = _response(url, route() if callable(route) else route, dict(headers))
        if url not in ((site := urls.origin(url)) + "/robots.txt", probe_url(site)):
            self.hits.append(Hit(self._clock.seconds(), url, response.status))
        return response

    can_authorize = False

    def authorize(self, origin, credentials=None, *, in_clear=True):
        pass

    def has_credentials(self, origin):
        return False

    def is_anonymous(self, origin):
        return True

    def is_plain(self, origin):
        return True

    def has_cookies(self, origin):
        return False

    async def close(self):
        pass


def _response(url, answer, asked):
    if isinstance(answer, Reply):
        headers = tuple((name.lower(), value) for name, value in answer.headers.items())
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        return Response(url, answer.status, headers, body)
    tag = f'"{blake2b(answer.encode(), digest_size=8).hexdigest()}"'
    if asked.get("if-none-match") == tag:
        return Response(url, 304)
    return Response(url, 200, (("content-type", "text/html; charset=utf-8"), ("etag", tag)), answer.encode())


class World:
    """`crawl` and `stay` take the arguments of `eros crawl`."""

    def __init__(self, folder, **faults):
        self.folder = folder
        self.location = Location(folder / "state")
        self.clock = Clock()
        self.clock.advance(EPOCH)
        self.network = Network(self.clock, **faults)
        self.web = FakeWeb(self.clock)
        self.robot = None
        self._failures = []
        self._undo = []

    @property
    def now(self):
        return self.clock.seconds()

    def crawl(self, *arguments):
        """Runs a robot until nothing is left. Returns the URLs that it asked the web for."""
        before = len(self.web.hits)
        self._start(arguments, stays=False)
        finished = self.robot.scheduler.finished
        self.run(86400, until=lambda: finished.called)
        assert finished.called, "the crawl does not end"
        self.stop()
        return self.web.urls[before:]

    def begin(self, *arguments):
        """Starts a robot that would end when nothing is left."""
        self._start(arguments, stays=False)

    def stay(self, *arguments):
        """Starts a robot that runs on, as the daemon does."""
        self._start(arguments, stays=True)

    def run(self, seconds, until=lambda: False):
        self.network.run(seconds, lambda: self._failures or until())
        if self._failures:
            self._failures.pop().raiseException()

    def stop(self):
        if robot := self.robot:
            self.robot = None
            self.network.result(robot.stopService())

    def reading(self):
        return reading(self.location)

    def serve(self, site, root, gate=None):
        """A real EROS server for the files in `root`, named in the site's robots.txt."""
        host = self.web.addresses[urls.host(site)] = self.web.addresses["eros.test"] = "198.51.100.1"
        self.web.routes[f"{site}/robots.txt"] = Reply("Eros: udp://eros.test\n")
        (state := self.folder / "server").mkdir(exist_ok=True)
        common = {"workers": InlineWorkers(), "gate": gate or Gate(0), "fatal": self._failures.append}
        with patch("eros.server.publisher.Database", lambda _, connection: InlineDatabase(connection)):
            publisher = Publisher(self.clock, PublisherOptions(site, root, rescan=0), state, **common)
        connection, stored = open_queue(state)
        udp = UDPService(
            self.clock,
            publisher=publisher,
            database=InlineDatabase(connection),
            stored=stored,
            key=load_key(state),
            socket=(socket := self.network.socket(host, 2100)),
            access=AccessRules(),
            limits=Limits(),
            **common,
        )
        publisher.startService()
        udp.startService()
        self._undo += socket.close, udp.stopService, publisher.stopService, connection.close

    def stop_server(self):
        while self._undo:
            self._undo.pop(0)()

    def close(self):
        self.stop()
        self.stop_server()

    def _start(self, arguments, stays):
        given = parse(*arguments)
        starts = read_starts(given.urls, given.scope)
        # Nobody else writes to the store, so there is no need to look every second.
        options = replace(given.robot, stays=stays, poll=86400)
        connection = self.location.open()
        options = prepare(connection, "simulated", options, starts, self.clock.seconds)
        client = UDPClient(self.clock, self.network.socket("203.0.113.1"), execute)
        self.workers = InlineWorkers()
        self.robot = Robot(
            *(self.clock, "simulated", options, starts),
            database=InlineDatabase(connection),
            workers=self.workers,
            fetcher=self.web,
            client=client,
            offload=execute,
            fatal=self._failures.append,
            release=lambda: None,
        )
        self.robot.startService()


@pytest.fixture
def world(tmp_path):
    made = World(tmp_path)
    yield made
    made.close()
