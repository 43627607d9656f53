"""Asking servers for pages by name, with no store and no crawl."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

from msgspec.structs import replace
from twisted.internet import defer
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from eros.client import AskFailed, Order, UDPClient
from eros.core import urls
from eros.core.addresses import Address, Trust
from eros.core.errors import UsageError
from eros.core.options import RecordOptions
from eros.core.records import USE_HTTP, Record
from eros.core.robots import ROBOT
from eros.fetch.resolver import Resolver
from eros.protocol.discovery import Offer
from eros.protocol.requests import Request, batches
from eros.robot.reading import asked_of_server, stamped, summarized_here
from eros.runtime import udp
from eros.runtime.tasks import Reactor, Tasks, settle, sleep
from eros.runtime.workers import Workers

_BATCHES_AT_ONCE = 8
# No datagram holds more, however short they are.
_URLS_IN_A_BATCH = 150
# Callers that one parcel woke come back over a few turns of the reactor, and should share the next batch.
_GATHERING_SECONDS = 0.002
_LOOK_UP_SECONDS = 15.0


class Busy(AskFailed):
    """The server would answer in the end, but our patience is over."""


class Asker:
    """Gathers single URLs into batches of one request, to one server."""

    def __init__(
        self,
        reactor: Reactor,
        client: UDPClient,
        server: Address,
        key: str | None,
        request: Request,
        patience: float,
    ) -> None:
        self._reactor, self._client, self._patience = reactor, client, patience
        self._server, self._key, self._request = server, key, request
        self._tasks = Tasks(self.fail)
        self._waiting: dict[str, list[Deferred[Record]]] = {}
        self._unasked: dict[str, None] = {}

    def get(self, url: str) -> Deferred[Record]:
        """The URL's record as the server gave it, or the verdict USE_HTTP. Fails with AskFailed."""
        result: Deferred[Record] = Deferred(partial(self._withdraw, url))
        if url not in self._waiting:
            self._unasked[url] = None
        self._waiting.setdefault(url, []).append(result)
        if self._unasked and len(self._tasks) < _BATCHES_AT_ONCE:
            self._tasks.start(self._work())
        return result

    def fail(self, failure: Failure) -> None:
        """Gives up all that is being asked."""
        waiting, self._waiting = self._waiting, {}
        self._unasked.clear()
        self._tasks.cancel()
        for result in [result for results in waiting.values() for result in results]:
            settle(result, failure)

    def _withdraw(self, url: str, result: Deferred[Record]) -> None:
        if result in self._waiting.get(url, ()):
            self._waiting[url].remove(result)
            if not self._waiting[url]:
                del self._waiting[url]
                self._unasked.pop(url, None)
            if not self._waiting:
                self._tasks.cancel()

    async def _work(self) -> None:
        while self._unasked:
            await sleep(self._reactor, _GATHERING_SECONDS)
            first = islice(self._unasked, _URLS_IN_A_BATCH)
            groups, too_long = batches(self._request, first, sealed=self._key is not None)
            batch = groups[0] if groups else ()
            for url in (*batch, *too_long):
                del self._unasked[url]
            for url in too_long:
                self._deliver(Record(url, verdict=USE_HTTP))
            if batch:
                await self._collect(batch)

    async def _collect(self, batch: tuple[str, ...]) -> None:
        order = Order.new(self._server, self._key, replace(self._request, urls=batch))
        try:
            parcel = await self._client.ask(order).addTimeout(self._patience, self._reactor)
        except defer.TimeoutError:
            waited = f"{self._patience:g} s, the limit of our patience"
            raise Busy(f"the EROS server at {self._server} has been busy for {waited}") from None
        finally:
            self._client.done(order)
        records = {urls.key(record.url): record for record in parcel.records}
        # A full parcel leaves URLs out. If it has none of them, asking again would bring no more.
        is_useful = any(urls.key(url) in records for url in batch)
        for url in batch:
            if record := records.get(urls.key(url)):
                self._deliver(replace(record, url=url))
            elif not is_useful:
                self._deliver(Record(url, verdict=USE_HTTP))
            elif url in self._waiting:
                self._unasked[url] = None

    def _deliver(self, record: Record) -> None:
        self._unasked.pop(record.url, None)
        for result in self._waiting.pop(record.url, ()):
            settle(result, record)


class Session:
    """One socket, on which any servers are asked. Raises ErosError."""

    def __init__(self, reactor: Reactor, patience: float) -> None:
        self._reactor, self._patience = reactor, patience
        self._resolver = Resolver(reactor)
        self._socket = udp.listen(reactor, 0)
        self._client = UDPClient(reactor, self._socket)
        self._workers = Workers(reactor)
        self._askers: dict[tuple[Address, str | None, Request], Asker] = {}
        self._is_closed = False

    async def asker(self, offer: Offer, trust: Trust, request: Request) -> Asker:
        """`trust` is that of whoever named the server. Raises ErosError."""
        if not offer.key and urls.is_secure(request.site):
            raise UsageError("an https site is never read unsealed: give the key, as in udp://HOST:PORT/KEY")
        host, *_ = await self._resolver.permitted(offer.host, trust, _LOOK_UP_SECONDS)
        if self._is_closed:
            raise AskFailed("the client has been closed")
        which = Address(host, offer.port), offer.key, request
        if which not in self._askers:
            self._askers[which] = Asker(self._reactor, self._client, *which, self._patience)
        return self._askers[which]

    async def records(self, offer: Offer, named: Sequence[str], wanted: RecordOptions) -> list[Record]:
        """A record for each URL, in their order, from a server that the user named. Raises ErosError."""
        options = asked_of_server(wanted.summary, wanted)
        askers = {
            site: await self.asker(offer, Trust.TYPED, Request(site, ROBOT, options))
            for site in dict.fromkeys(map(urls.origin, named))
        }
        asked = [askers[urls.origin(url)].get(url) for url in named]
        try:
            records = await defer.gatherResults(asked, consumeErrors=True)
        except defer.FirstError as first:
            for rest in asked:
                rest.cancel()
            first.subFailure.raiseException()
        records = [await summarized_here(self._workers, each, wanted.summary, wanted) for each in records]
        return [stamped(record, "eros", self._reactor.seconds()) for record in records]

    async def aclose(self) -> None:
        """Whatever is still being asked fails."""
        self._is_closed = True
        for asker in list(self._askers.values()):
            asker.fail(Failure(AskFailed("the client has been closed")))
        await self._workers.close()
        self._socket.close()
