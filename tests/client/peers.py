"""What a client meets on the simulated network: the least that passes for a server, and a TCP flow."""

import random

from twisted.internet.defer import execute
from twisted.internet.task import Clock

from eros.client import Order, UDPClient
from eros.core.addresses import Address
from eros.core.records import Record
from eros.protocol import parcel, seal
from eros.protocol.messages import (
    CHUNK_BYTES,
    Ask,
    Chunk,
    Done,
    Pull,
    Queued,
    Ready,
    RefusalReason,
    Refused,
    Token,
    decode,
    encode,
    new_tag,
)
from eros.protocol.requests import Request
from eros.protocol.tokens import Tokens
from tests.support.network import Network

SITE = "http://example.org"
SERVER = Address("192.0.2.1", 2100)
ROBOT = "198.51.100.1"


def body_of(url):
    """The page at /N is N bytes that do not compress."""
    return random.Random(url).randbytes(int(url.rpartition("/")[2]))


class Server:
    """Makes a parcel `work` seconds after it is asked for. `reply`, if set, answers every proven ASK."""

    def __init__(self, network, address=SERVER):
        self.network, self.address = network, address
        self.socket = network.socket(*address)
        self.socket.receiver = self.receive
        self.work, self.key, self.reply = 0, None, None
        self.restart()

    def restart(self):
        self.tokens = Tokens(new_tag().encode())
        self.queued, self.outbox = set(), {}

    def send(self, message, to):
        self.socket.send(encode(message), to)

    def receive(self, data, peer, local):
        message, now = decode(data), self.network.clock.seconds()
        if not self.tokens.proves(message.token, peer.host, now):
            return self.send(Token(message.id, self.tokens.issue(peer.host, now)), peer)
        tag, data = self.outbox.get(message.id, (None, b""))
        match message:
            case Ask():
                self.send(self.reply(message) if self.reply else self.answer(message, peer), peer)
            case Pull() if message.tag == tag:
                for index in message.chunks:
                    self.send(Chunk(tag, index, data[index * CHUNK_BYTES : (index + 1) * CHUNK_BYTES]), peer)
            case Done():
                self.outbox.pop(message.id, None)
        return None

    def answer(self, ask, peer):
        if ask.key and ask.key != self.key.public:
            return Refused(ask.id, RefusalReason.KEY)
        if ask.id in self.outbox:
            tag, data = self.outbox[ask.id]
            return Ready(ask.id, tag, len(data))
        if ask.id not in self.queued:
            self.queued.add(ask.id)
            self.network.clock.callLater(self.work, self.make, ask, peer)
        return Queued(ask.id, 1)

    def make(self, ask, peer):
        if ask.id in self.queued:
            self.queued.remove(ask.id)
            request = Request.decode(seal.open_request(ask.body, self.key, ask.id) if ask.key else ask.body)
            data = self.pack(request)
            self.outbox[ask.id] = (
                new_tag(),
                seal.seal_parcel(data, request.reply_key, ask.id) if ask.key else data,
            )
            self.send(self.answer(ask, peer), peer)

    def pack(self, request):
        head = parcel.ParcelHead(site=request.site, options=request.options, summarizer=1)
        return parcel.pack(head, [Record(url, 200, body=body_of(url)) for url in request.urls], ["zstd"])


class World:
    """One client and one server."""

    def __init__(self, capacity=1000, **faults):
        self.clock = Clock()
        self.network = Network(self.clock, **faults)
        self.server = Server(self.network)
        self.socket = self.network.socket(ROBOT, capacity=capacity)
        self.client = UDPClient(self.clock, self.socket, execute)

    def order(self, size=5000, server=SERVER):
        key = self.server.key and self.server.key.public
        return Order.new(server, key, Request(SITE, urls=(f"{SITE}/{size}",)))

    def collect(self, order, asking=None, seconds=600):
        """Runs until the order's parcel has come, and checks it."""
        (record,) = self.network.result(asking or self.client.ask(order), seconds).records
        assert (record.url, record.body) == (order.request.urls[0], body_of(record.url))

    def sent(self, kind):
        """When each message of a kind was sent, with the message."""
        start = f"EROS/1 {kind.__name__.upper()} ".encode()
        return [(each.time, decode(each.data)) for each in self.network.sent if each.data.startswith(start)]


class Reno:
    """An endless TCP download into the robot's host: selective acknowledgements, one halving a round trip."""

    SEGMENT = 1448

    def __init__(self, network):
        self.delivered = 0
        self._clock = network.clock
        self._sender, self._receiver = network.socket("192.0.2.80"), network.socket(ROBOT)
        self._sender.receiver, self._receiver.receiver = self._acknowledged, self._received
        self._window, self._threshold = 10, float("inf")
        self._next = self._oldest = self._recovery = 0
        self._heard = False
        self._send()
        self._clock.callLater(1, self._check)

    def _send(self):
        while self._next - self._oldest < int(self._window):
            self._sender.send(self._next.to_bytes(4) + bytes(self.SEGMENT + 20), self._receiver.address)
            self._next += 1

    def _received(self, data, peer, local):
        self.delivered += len(data)
        self._receiver.send(data[:4], peer)

    def _acknowledged(self, data, peer, local):
        number, self._heard = int.from_bytes(data), True
        if number > self._oldest >= self._recovery:
            self._window = self._threshold = max(2, self._window / 2)
            self._recovery = self._next
        elif number >= self._recovery:
            self._window += 1 if self._window < self._threshold else 1 / self._window
        self._oldest = max(self._oldest, number + 1)
        self._send()

    def _check(self):
        if not self._heard:
            self._window, self._threshold = 1, max(2, self._window / 2)
            self._oldest = self._recovery = self._next
            self._send()
        self._heard = False
        self._clock.callLater(1, self._check)
