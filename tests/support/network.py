"""A datagram network on a fake clock, with seeded faults. Its sockets stand in for eros.runtime.udp's."""

import heapq
import random
from collections import defaultdict, deque
from itertools import count
from typing import NamedTuple

from twisted.python.failure import Failure

from eros.core.addresses import Address

HEADER_BYTES = 28


class Datagram(NamedTuple):
    time: float
    source: Address
    to: Address
    data: bytes


class Network:
    """`loss`, `repeat`, `delay` and `jitter` (which reorders) apply each way, and may be changed at any time.

    With a `rate` in bytes a second, the way into each host is a bottleneck that holds `queue` datagrams.
    `sent` lists every datagram. `tamper(datagram)` gives the bytes to deliver in its place, or None.
    """

    def __init__(self, clock, *, seed=0, loss=0.0, repeat=0.0, delay=0.001, jitter=0.0, rate=None, queue=50):
        self.clock = clock
        self.loss, self.repeat, self.delay, self.jitter = loss, repeat, delay, jitter
        self.rate, self.queue = rate, queue
        self.sent = []
        self.tamper = lambda datagram: datagram.data
        self._chance = random.Random(seed)
        self._sockets = {}
        self._ports = count(40_000)
        self._departures = defaultdict(deque)
        # Clock sorts all its timers at every step, so datagrams wait in a heap behind just one.
        self._travelling = []
        self._order = count()
        self._timer = None

    def socket(self, host, port=0, capacity=1000):
        address = Address(host, port or next(self._ports))
        assert address not in self._sockets, f"{address} is in use"
        self._sockets[address] = Socket(self, address, capacity)
        return self._sockets[address]

    def run(self, seconds, until=lambda: False):
        """Moves the clock from timer to timer, so that each fires on time."""
        end = self.clock.seconds() + seconds
        while not until() and self.clock.seconds() < end:
            step = min([end, *(timer.getTime() for timer in self.clock.getDelayedCalls())])
            self.clock.rightNow = max(step, self.clock.seconds())
            self.clock.advance(0)

    def result(self, deferred, seconds=600):
        """Runs until the Deferred has a result, which is returned or raised."""
        results = []
        deferred.addBoth(results.append)
        self.run(seconds, until=lambda: results)
        assert results, f"nothing came of it in {seconds} s"
        if isinstance(results[0], Failure):
            results[0].raiseException()
        return results[0]

    def carry(self, data, source, to):
        """Sends a datagram from any address, true or not."""
        datagram = Datagram(self.clock.seconds(), source, to, data)
        self.sent.append(datagram)
        data = self.tamper(datagram)
        if data is None or self._chance.random() < self.loss:
            return
        for _ in range(1 + (self._chance.random() < self.repeat)):
            if (departure := self._pass_bottleneck(to.host, len(data))) is not None:
                arrival = departure + self.delay + self._chance.random() * self.jitter
                heapq.heappush(self._travelling, (arrival, next(self._order), source, to, data))
        self._arm()

    def _pass_bottleneck(self, host, size):
        now, waiting = self.clock.seconds(), self._departures[host]
        if self.rate is None:
            return now
        while waiting and waiting[0] <= now:
            waiting.popleft()
        if len(waiting) >= self.queue:
            return None
        waiting.append((waiting[-1] if waiting else now) + (size + HEADER_BYTES) / self.rate)
        return waiting[-1]

    def _arm(self):
        if not self._travelling:
            return
        wait = max(0, self._travelling[0][0] - self.clock.seconds())
        if self._timer is None:
            self._timer = self.clock.callLater(wait, self._deliver)
        elif self._travelling[0][0] < self._timer.getTime():
            self._timer.cancel()
            self._timer = self.clock.callLater(wait, self._deliver)

    def _deliver(self):
        self._timer = None
        _, _, source, to, data = heapq.heappop(self._travelling)
        self._arm()
        if socket := self._sockets.get(to):
            socket.receiver(data, source, to.host)


class Socket:
    def __init__(self, network, address, capacity):
        self.address, self.port, self.capacity = address, address.port, capacity
        self.receiver = lambda data, peer, local: None
        self._network = network

    def send(self, data, to, local=None):
        if self._network._sockets.get(self.address) is self:
            self._network.carry(data, Address(local or self.address.host, self.port), to)

    def close(self):
        if self._network._sockets.get(self.address) is self:
            del self._network._sockets[self.address]
