"""The UDP service on a simulated network and a fake clock, before a publisher that answers anything."""

import random

import pytest
from twisted.internet.defer import execute
from twisted.internet.task import Clock, LoopingCall

from eros.client import Order, UDPClient
from eros.core.addresses import Address
from eros.core.records import Record
from eros.protocol import messages, parcel
from eros.protocol.requests import Request
from eros.runtime.tasks import sleep
from eros.server.catalog.packing import Answer
from eros.server.gate import Gate
from eros.server.udp.access import AccessRules
from eros.server.udp.keys import load_key
from eros.server.udp.queue import open_queue
from eros.server.udp.quotas import Limits
from eros.server.udp.service import UDPService
from tests.support.inline import InlineDatabase, InlineWorkers
from tests.support.network import Network

SERVER = Address("192.0.2.1", 2100)
SITE = "http://site.test"
JOB_SECONDS = 0.1


class FakePublisher:
    """The publisher. `outcomes` are given or raised first; then each page has `size` bytes."""

    def __init__(self, clock, site):
        self.site = site
        self.asked = []
        self.outcomes = []
        self.size = 10
        self.revision = 1
        self._clock = clock

    async def answer(self, request, *, trusted, asked_at):
        """A feed never ends, and its cursors count its parcels. Those stand for paths in `asked`."""
        self.asked.append(
            (request.urls[0].removeprefix(self.site) if request.urls else request.cursor, trusted)
        )
        await sleep(self._clock, JOB_SECONDS)
        if self.outcomes:
            if isinstance(outcome := self.outcomes.pop(0), Exception):
                raise outcome
            return outcome
        body = random.Random(1).randbytes(self.size)
        records = [Record(url, 200, title="Walrus", body=body) for url in request.urls]
        head = parcel.ParcelHead(site=self.site, options=request.options, summarizer=1)
        onward = request.prefix and str(int(request.cursor) + 1)
        return Answer(parcel.pack(head, records, request.encodings), 1000, onward)

    @property
    def paths(self):
        return [path for path, _ in self.asked]


class Peer:
    """Speaks the protocol a datagram at a time."""

    def __init__(self, bench, host, port):
        self._bench = bench
        self._heard = []
        self.socket = bench.network.socket(host, port)
        self.socket.receiver = lambda data, peer, local: self._heard.append(data)
        self.address = self.socket.address
        self.token = None

    def prove(self):
        (reply,) = self.say(messages.Ask(messages.new_id()))
        self.token = reply.token
        return self

    def heard(self, seconds=0.01):
        """Plain answers stay bytes."""
        self._bench.run(seconds)
        heard, self._heard[:] = list(self._heard), []
        return [messages.decode(data) if data.startswith(b"EROS/") else data for data in heard]

    def say(self, message, seconds=0.01):
        self.socket.send(message if isinstance(message, bytes) else messages.encode(message), SERVER)
        return self.heard(seconds)

    def asking(self, path="/", site=SITE, destination=None):
        body = Request(site, urls=(site + path,)).encode()
        return messages.Ask(messages.new_id(), self.token, destination=destination, body=body)

    def asking_on(self, cursor, robot="eros"):
        body = Request(SITE, robot, prefix=SITE + "/", cursor=str(cursor)).encode()
        return messages.Ask(messages.new_id(), self.token, body=body)

    def pull(self, ready, *chunks):
        return self.say(messages.Pull(ready.id, self.token, ready.tag, chunks or (0,)))


class Bench:
    def __init__(self, state):
        self.state = state
        self.clock = Clock()
        self.network = Network(self.clock)
        self.run = self.network.run
        self.udp = None

    def start(self, site=SITE, access=None, idle=0, **limits):
        """Replaces a service that runs, as after a crash."""
        self.stop()
        connection, stored = open_queue(self.state)
        self.database, self.key = InlineDatabase(connection), load_key(self.state)
        self.publisher, self.gate = FakePublisher(self.clock, site), Gate(idle)
        self._socket = self.network.socket(*SERVER)
        self._failures = []
        self.udp = UDPService(
            self.clock,
            publisher=self.publisher,
            workers=InlineWorkers(),
            gate=self.gate,
            database=self.database,
            stored=stored,
            key=self.key,
            socket=self._socket,
            access=access or AccessRules(),
            limits=Limits(**limits),
            fatal=self._failures.append,
        )
        self._ticker = LoopingCall(self.udp.expire)
        self._ticker.clock = self.clock
        self._ticker.start(5)
        self.udp.startService()
        return self

    def stop(self):
        if self.udp:
            self._ticker.stop()
            self._socket.close()
            self.udp.stopService()
            self.database.close()
            self.udp = None
            assert not self._failures

    def machine_is(self, idle):
        self.gate.observe(idle)
        self.gate.observe(idle)

    def rows(self):
        return self.database.connection.value("SELECT count(*) FROM requests")

    def peer(self, host="198.51.100.1", port=0):
        return Peer(self, host, port)

    def robot(self, host="198.51.100.1"):
        return UDPClient(self.clock, self.network.socket(host), offload=execute)

    def order(self, path="/", key=None):
        return Order.new(SERVER, key, Request(self.publisher.site, urls=(self.publisher.site + path,)))


@pytest.fixture
def bench(tmp_path):
    made = Bench(tmp_path)
    yield made
    made.stop()
