"""A real gateway in this process, before a scripted site, with a gate and a clock that a test moves."""

import socket
from http.client import HTTPConnection
from ipaddress import ip_network
from pathlib import Path

import pytest_twisted
from twisted.internet.threads import deferToThread

from eros.runtime.tasks import sleep
from eros.server.catalog import passes
from eros.server.gate import Gate
from eros.server.gateway.feed import GatewayFeed
from eros.server.gateway.port import GatewayPort
from eros.server.gateway.responder import Responder
from eros.server.gateway.shield import ShieldOptions
from eros.server.publication import PublisherOptions
from eros.server.publisher import Publisher
from eros.server.status import Tally
from eros.server.udp.access import AccessRules
from tests.support.inline import InlineWorkers
from tests.support.parts import free_port
from tests.support.web import Site

NGINX = Path(__file__).parents[2] / "etc" / "nginx"
RESCAN = 300
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
ROBOT = "Mozilla/5.0 (compatible; Googlebot/2.1)"


class Hasty:
    """The reactor, with a time of day that can be put forward."""

    def __init__(self, reactor):
        self._reactor, self.ahead = reactor, 0

    def seconds(self):
        return self._reactor.seconds() + self.ahead

    def __getattr__(self, name):
        return getattr(self._reactor, name)


def fetch(port, target, method="GET", body=None, **headers):
    """The response, with its `body`. `If_None_Match=` is the header If-None-Match."""
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request(
        method, target, body, {name.replace("_", "-"): value for name, value in headers.items()}
    )
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def nginx_lines(form, gateway_port, site_lines):
    """A server block's lines as docs/gateway.md has them, with the files of etc/nginx as they are."""
    chosen = (NGINX / form).read_text().replace("127.0.0.1:2180", f"127.0.0.1:{gateway_port}")
    return f"""{chosen}
        location / {{ include {NGINX}/divert.conf; {site_lines} }}
        location @site {{ {site_lines} }}"""


class Gateway:
    """`start` takes any options that were not known when it was made."""

    def __init__(self, reactor, state, routes, **options):
        self.reactor, self.state, self.site, self.failures = Hasty(reactor), state, Site(dict(routes)), []
        self.gate, self.tally, self.port = Gate(50), Tally(), free_port()
        self.set_busy(False)
        self._reserved = socket.create_server(("127.0.0.1", self.port))
        self.options = {"site": self.site.origin, "origin": self.site.origin, "delay_factor": 0} | options
        self.publisher = None

    def start(self, shield=False, allowance=6, denied=(), feed_files=False, **options):
        options = PublisherOptions(rescan=RESCAN, **self.options | options)
        self.publisher = Publisher(
            self.reactor, options, self.state, InlineWorkers(), self.gate, fatal=self.failures.append
        )
        self.publisher.startService()
        self._reserved.close()
        feed = GatewayFeed(self.reactor, self.publisher, InlineWorkers(), self.gate, self.state)
        responder = Responder(
            self.reactor,
            self.publisher,
            self.gate,
            self.state,
            ShieldOptions(shield, allowance),
            feed if feed_files else None,
        )
        access = AccessRules(denied=tuple(map(ip_network, denied)))
        self.listener = GatewayPort(self.reactor, str(self.port), responder, self.tally, access)
        return self

    async def stop(self):
        await self.listener.close()
        await self.publisher.stopService()
        await sleep(self.reactor, 0.01)  # Aborted connections end at the reactor's next turn.
        self.site.stop()
        assert not self.failures

    def set_busy(self, busy=True):
        self.gate.observe(not busy)
        self.gate.observe(not busy)

    def age(self):
        self.reactor.ahead += 2 * RESCAN

    def get(self, target, *arguments, **headers):
        return deferToThread(fetch, self.port, target, *arguments, **headers)

    async def walked(self):
        """Has a pass made, as any visit does, and waits for its end."""
        now = self.reactor.seconds()
        self.publisher.walk.want_pass(now)
        while not (
            (this := await self.publisher.database.run(passes.serving, now, RESCAN)) and this.is_finished
        ):
            assert self.reactor.seconds() < now + 60
            await sleep(self.reactor, 0.01)
        return self

    async def until(self, probe):
        for _ in range(3000):
            if probe():
                return
            await sleep(self.reactor, 0.01)
        raise AssertionError("still waiting")

    def connect(self, data=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        connection.sendall(data)
        return connection


@pytest_twisted.async_yield_fixture()
async def gateway(reactor, tmp_path):
    """`gateway(routes)` makes one, which is then to be started."""
    made = []

    def make(routes, **options):
        made.append(Gateway(reactor, tmp_path, routes, **options))
        return made[-1]

    yield make
    for each in made:
        await each.stop()
