"""Takes a robot's way from robots.txt to the feed, and runs each check in turn."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

from twisted.internet import defer

from eros.apps.doctor.diagnosis import Diagnosis
from eros.apps.doctor.files import check_files, linked_offer
from eros.apps.doctor.gateway import check_gateway, gives_copy
from eros.apps.doctor.pages import (
    HASH_ALONE,
    TEXT,
    Comparison,
    get_from_site,
    read_from_site,
    sample_by_folder,
)
from eros.client import AskFailed, AskRefused, Order, Progress, UDPClient, UnknownKey
from eros.client.feed import read_feed
from eros.core import urls
from eros.core.addresses import Address, Trust, passed_on
from eros.core.errors import ErosError
from eros.core.records import Record
from eros.core.robots import ROBOT, ROBOTS_BYTES, Robots
from eros.core.text import counted
from eros.fetch import Fetcher, FetchError, FetchOptions, read_robots
from eros.protocol.discovery import FilesOffer, Offer, files_offers, parse_offer, usable_offers
from eros.protocol.messages import RefusalReason
from eros.protocol.parcel import Outline, Parcel, ParcelHead
from eros.protocol.requests import Request
from eros.runtime import udp
from eros.runtime.tasks import Reactor, in_thread
from eros.runtime.workers import Workers

_PAGES_LISTED = 50_000

_PASTE = "put the line that `eros status` shows on the server into robots.txt"
_REFUSALS: dict[str, str] = {
    RefusalReason.SITE: "start the server with --site set to this scheme, host and port",
    RefusalReason.FORBIDDEN: "add this machine's network to the server's --allow, or leave --allow out",
    RefusalReason.UNSEALED: _PASTE,
}


class _Halt(Exception):
    """A failure past which nothing more can be checked."""

    def __init__(self, check: str, detail: object, remedy: str) -> None:
        self.finding = Diagnosis(check, "failed", str(detail), remedy)


@dataclass
class Doctor:
    reactor: Reactor
    url: str
    fetch: FetchOptions
    sample: int
    patience: float

    @property
    def site(self) -> str:
        return urls.origin(self.url)

    @property
    def _robots_url(self) -> str:
        return self.site + "/robots.txt"

    async def examine(self) -> AsyncIterator[Diagnosis]:
        async with AsyncExitStack() as stack:
            self._fetcher, self._workers = Fetcher(self.reactor, self.fetch), Workers(self.reactor)
            socket = udp.listen(self.reactor, 0)
            self._client = UDPClient(self.reactor, socket)
            stack.push_async_callback(self._fetcher.close)
            stack.push_async_callback(self._workers.close)
            stack.callback(socket.close)
            stack.callback(self._client.close)
            try:
                async for finding in self._steps():
                    yield finding
            except _Halt as failure:
                yield failure.finding
                if gateway := await self._gateway_alone():
                    yield gateway

    async def _gateway_alone(self) -> Diagnosis | None:
        """A site may use the gateway and offer no UDP. Its front page then stands for the sample."""
        try:
            front = await read_from_site(self._fetcher, self._workers, self.site + "/")
        except ErosError:
            return None
        return await check_gateway(self._fetcher, self.site, [front], is_expected=False)

    async def _steps(self) -> AsyncIterator[Diagnosis]:
        robots = await self._robots()
        if newer := await self._newer_robots(robots):
            robots = newer
            detail = "the gateway still gives robots a copy from before the Eros: line changed"
            remedy = f"wait for --rescan, or run `eros notify {self._robots_url}` with the server's --state"
            yield Diagnosis("robots.txt", "warning", detail, remedy)
        published = files_offers(robots.offers, self.site)
        if not robots.offers and (linked := await linked_offer(self._fetcher, self._workers, self.url)):
            published = [linked]
        for each in published:
            yield Diagnosis(
                *(("robots.txt", "ok", f"Eros: {each}") if robots.offers else ("link", "ok", str(each)))
            )
            offload = partial(in_thread, self.reactor)
            async for finding in check_files(
                self._fetcher, self._workers, offload, robots, each, self.sample
            ):
                yield finding
        if published and len(robots.offers) <= len(published):
            if gateway := await self._gateway_alone():
                yield gateway
            return
        offer = self._offer(robots)
        yield Diagnosis("robots.txt", "ok", f"Eros: {offer}")
        server = await self._locate(offer)
        pages, head, is_whole = await self._read_feed(server, offer)
        yield Diagnosis("UDP", "ok", f"{server} answers")
        if offer.key:
            yield Diagnosis("key", "ok", "the server holds the key in robots.txt")
        else:
            yield Diagnosis("key", "warning", "the line has no key, so pages travel unsealed", _PASTE)
        if not (pages and head):
            raise _Halt(
                "pages", "the server offers no page", "run `eros preview` with its options, to see why"
            )
        if not is_whole:
            detail = f"the sample is drawn from the first {counted(len(pages), 'page')} alone"
            yield Diagnosis(
                "pages", "warning", detail, "if the server is still reading the site, try again later"
            )
        sample = sample_by_folder(pages, self.sample)
        text_of = partial(self._text_of, server, offer)
        comparison = Comparison(self._fetcher, self._workers, head.selectors, text_of)
        faults = [fault for page in sample if (fault := await comparison.fault_of(page))]
        for fault in faults:
            yield fault
        if same := len(sample) - len(faults):
            yield Diagnosis(
                "pages", "ok", f"{same} of {len(sample)} sampled pages are the same by both doors"
            )
        read = comparison.read if head.gateway else []
        if read and (gateway := await check_gateway(self._fetcher, self.site, read, is_expected=True)):
            yield gateway

    async def _robots(self) -> Robots:
        try:
            return Robots.parse(await read_robots(self._fetcher, self.site, Trust.TYPED))
        except FetchError as error:
            raise _Halt(
                "robots.txt", error, f"make {self._robots_url} answer; no robot crawls without"
            ) from None

    async def _newer_robots(self, seen: Robots) -> Robots | None:
        """The site's own file, if a gateway's copy hides the line that has just been pasted into it."""
        try:
            response = await get_from_site(self._fetcher, self._robots_url)
        except FetchError:
            return None
        own = Robots.parse(response.body[:ROBOTS_BYTES])
        differs = response.status == 200 and own.offers != seen.offers
        return own if differs and await gives_copy(self._fetcher, self._robots_url) else None

    def _offer(self, robots: Robots) -> Offer:
        if not robots.offers:
            raise _Halt(
                "robots.txt", "it has no Eros: line", f"{_PASTE}, or the one that `eros publish` prints"
            )
        if usable := usable_offers(robots.offers, self.site):
            return usable[0]
        faults = []
        for line in robots.offers:
            try:
                if isinstance(parse_offer(line), FilesOffer) and not files_offers([line], self.site):
                    raise _Halt("robots.txt", "an https site takes only an https feed", f"correct {line}")
            except ErosError as error:
                faults.append(error)
        if len(faults) == len(robots.offers):
            raise _Halt("robots.txt", faults[0], _PASTE)
        raise _Halt("key", "the line has no key, and robots never read an https site unsealed", _PASTE)

    async def _locate(self, offer: Offer) -> Address:
        """With the trust that a robot would have: a public site cannot send it to a private address."""
        remedy = "name the server in robots.txt by a public name or address"
        try:
            trust = passed_on(Trust.TYPED, await self._fetcher.locate(self.site, Trust.TYPED))
            return Address(await self._fetcher.locate(offer.host, trust) or "", offer.port)
        except FetchError as error:
            raise _Halt("UDP", f"{offer.host}: {error}", remedy) from None

    async def _read_feed(self, server: Address, offer: Offer) -> tuple[list[Record], ParcelHead | None, bool]:
        """The pages, the last parcel's head, and whether they are all that the server has."""
        pages: list[Record] = []
        heard: list[Progress] = []
        head, deadline = None, self.reactor.seconds() + self.patience

        async def transport(request: Request) -> Outline:
            nonlocal head
            if len(pages) >= _PAGES_LISTED:
                return Outline()
            parcel = await self._ask(Order.new(server, offer.key, request), deadline, heard)
            pages.extend(record for record in parcel.records if record.has_content)
            head = parcel.head
            return parcel.outline

        end = None
        try:
            end = await read_feed(transport, Request(self.site, ROBOT, HASH_ALONE, prefix=self.site + "/"))
        except (AskFailed, defer.TimeoutError) as error:
            if not pages:
                raise self._diagnose(error, offer, bool(heard)) from None
        return pages, head, end is not None

    async def _text_of(self, server: Address, offer: Offer, url: str) -> Record | None:
        order = Order.new(server, offer.key, Request(self.site, ROBOT, TEXT, urls=(url,)))
        try:
            parcel = await self._ask(order, self.reactor.seconds() + self.patience, [])
        except (AskFailed, defer.TimeoutError):
            return None
        return next((record for record in parcel.records if record.has_content), None)

    async def _ask(self, order: Order, deadline: float, heard: list[Progress]) -> Parcel:
        asking = self._client.ask(order, heard.append)
        try:
            return await asking.addTimeout(max(deadline - self.reactor.seconds(), 0), self.reactor)
        finally:
            self._client.done(order)

    def _diagnose(self, error: Exception, offer: Offer, answered: bool) -> _Halt:
        if isinstance(error, UnknownKey):
            return _Halt("key", error, _PASTE)
        if isinstance(error, AskRefused):
            return _Halt("UDP", error, _REFUSALS.get(error.reason, "see the server's log"))
        if answered and isinstance(error, defer.TimeoutError):
            remedy = "see the server's log; if `eros status` there always shows a busy machine, lower --idle"
            return _Halt("pages", f"the server answers, but sent no page in {self.patience:g} s", remedy)
        remedy = f"start eros-server, and open UDP port {offer.port} in every firewall on the way to it"
        return _Halt(
            "UDP", error if isinstance(error, AskFailed) else f"{offer.host} does not answer", remedy
        )
