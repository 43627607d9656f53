"""Asking one server for some pages by name, with no store and no crawl."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import AsyncExitStack

from msgspec.structs import replace
from twisted.internet import defer

from eros.client import Client, Order
from eros.core import urls
from eros.core.addresses import Address, Trust
from eros.core.errors import ErosError, UsageError
from eros.core.records import USE_HTTP, Record
from eros.fetch import Fetcher
from eros.protocol.discovery import Offer
from eros.protocol.requests import Request, batches
from eros.robot.options import ROBOT
from eros.robot.reading import asked_of_server, stamped, summarized_here
from eros.runtime import udp
from eros.runtime.tasks import Reactor
from eros.runtime.workers import Workers
from eros.store.runs import Recipe

_BATCHES_AT_ONCE = 8


async def ask_for(
    reactor: Reactor, offer: Offer, named: Sequence[str], recipe: Recipe, patience: float
) -> list[Record]:
    """A record for each URL, in their order. Raises ErosError."""
    by_site = defaultdict(list)
    for url in dict.fromkeys(named):
        by_site[urls.origin(url)].append(url)
    if not offer.key and any(map(urls.is_secure, by_site)):
        raise UsageError("an https site is never read unsealed: give the key, as in udp://HOST:PORT/KEY")
    async with AsyncExitStack() as stack:
        fetcher, workers, socket = Fetcher(reactor), Workers(reactor), udp.listen(reactor, 0)
        client = Client(reactor, socket)
        for close in fetcher.close, workers.close, socket.close:
            stack.push_async_callback(close)
        stack.callback(client.close)
        server = Address(await fetcher.locate(offer.host, Trust.TYPED) or "", offer.port)
        found: dict[str, Record] = {}

        async def collect(request: Request) -> None:
            """A parcel that is full leaves URLs out, so they are asked for again."""
            while request.urls:
                order = Order.new(server, offer.key, request)
                try:
                    parcel = await client.ask(order).addTimeout(patience, reactor)
                except defer.TimeoutError:
                    raise ErosError(f"{offer} has been busy for {patience:g} s (--patience)") from None
                client.done(order)
                for record in parcel.records:
                    if recipe.selectors:
                        record = await summarized_here(workers, record, recipe.summary, recipe.selectors)
                    found[urls.key(record.url)] = record
                left = tuple(url for url in request.urls if urls.key(url) not in found)
                request = replace(request, urls=left if left != request.urls else ())

        limit, asking = defer.DeferredSemaphore(_BATCHES_AT_ONCE), []
        for site, its_urls in by_site.items():
            request = Request(site, ROBOT, asked_of_server(recipe.summary, recipe.selectors))
            groups, _ = batches(request, its_urls, sealed=offer.key is not None)
            asking += [limit.run(collect, replace(request, urls=group)) for group in groups]
        try:
            await defer.gatherResults(asking, consumeErrors=True)
        except defer.FirstError as first:
            for rest in reversed(asking):
                rest.cancel()
            first.subFailure.raiseException()
    now = reactor.seconds()
    return [stamped(found.get(urls.key(url)) or Record(url, verdict=USE_HTTP), "eros", now) for url in named]
