"""Checks a site's EROS deployment as a robot would meet it."""

import random
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Literal

from msgspec import Struct
from twisted.internet import defer

from eros import summary
from eros.client import AskFailed, AskRefused, Order, Progress, UDPClient, UnknownKey
from eros.client.feed import read_feed
from eros.core import urls
from eros.core.addresses import Address, Trust, passed_on
from eros.core.errors import ErosError
from eros.core.options import Selectors, SummaryOptions
from eros.core.records import Record
from eros.core.responses import GONE, Response
from eros.core.robots import ROBOT, Robots
from eros.core.text import counted
from eros.fetch import Fetcher, FetchError, FetchOptions, read_robots
from eros.fetch.errors import BadReply
from eros.protocol.discovery import Offer, usable_offers
from eros.protocol.messages import RefusalReason
from eros.protocol.parcel import Outline
from eros.protocol.requests import Request
from eros.robot.reading import read_record
from eros.runtime import udp
from eros.runtime.tasks import Reactor
from eros.runtime.workers import Workers
from eros.server.gateway.messages import CACHE_NAME
from eros.server.walk.parsing import WALK_HEADER

_HASH_ALONE = SummaryOptions("C", keywords=0, words=0, parts=())
_PAGES_LISTED = 50_000

_PASTE = "put the line that `eros status` shows on the server into robots.txt"
_WITHHOLD = "withhold it with --exclude, or point --origin at the public site so that its rules hold"
_DIVERT = "include eros/divert.conf only in the location that finally makes the page, where its rules are"
_REFUSALS: dict[str, str] = {
    RefusalReason.SITE: "start the server with --site set to this scheme, host and port",
    RefusalReason.FORBIDDEN: "add this machine's network to the server's --allow, or leave --allow out",
    RefusalReason.UNSEALED: _PASTE,
}


class Diagnosis(Struct, frozen=True, omit_defaults=True):
    check: str
    verdict: Literal["ok", "warning", "failed"]
    detail: str
    remedy: str | None = None


class _Halt(Exception):
    """A failure past which nothing more can be checked."""

    def __init__(self, check: str, detail: object, remedy: str) -> None:
        self.finding = Diagnosis(check, "failed", str(detail), remedy)


@dataclass
class Doctor:
    reactor: Reactor
    site: str
    fetch: FetchOptions
    sample: int
    patience: float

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

    async def _steps(self) -> AsyncIterator[Diagnosis]:
        offer = await self._offer()
        yield Diagnosis("robots.txt", "ok", f"Eros: {offer}")
        server = await self._locate(offer)
        pages, selectors, is_whole = await self._read_feed(server, offer)
        yield Diagnosis("UDP", "ok", f"{server} answers")
        if offer.key:
            yield Diagnosis("key", "ok", "the server holds the key in robots.txt")
        else:
            yield Diagnosis("key", "warning", "the line has no key, so pages travel unsealed", _PASTE)
        if not pages:
            raise _Halt(
                "pages", "the server offers no page", "run `eros preview` with its options, to see why"
            )
        if not is_whole:
            detail = f"the sample is drawn from the first {counted(len(pages), 'page')} alone"
            yield Diagnosis(
                "pages", "warning", detail, "if the server is still reading the site, try again later"
            )
        sample = _sample_by_folder(pages, self.sample)
        faults = [fault for page in sample if (fault := await self._compare(page, selectors))]
        for fault in faults:
            yield fault
        if same := len(sample) - len(faults):
            yield Diagnosis(
                "pages", "ok", f"{same} of {len(sample)} sampled pages are the same by both doors"
            )

    async def _offer(self) -> Offer:
        try:
            robots = Robots.parse(await read_robots(self._fetcher, self.site, Trust.TYPED))
        except FetchError as error:
            raise _Halt(
                "robots.txt", error, f"make {self.site}/robots.txt answer; no robot crawls without"
            ) from None
        if not robots.offers:
            raise _Halt("robots.txt", "it has no Eros: line", _PASTE)
        if usable := usable_offers(robots.offers, self.site):
            return usable[0]
        faults = []
        for line in robots.offers:
            try:
                Offer.parse(line)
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

    async def _read_feed(self, server: Address, offer: Offer) -> tuple[list[Record], Selectors, bool]:
        """The pages, and whether they are all that the server has."""
        pages: list[Record] = []
        heard: list[Progress] = []
        selectors, deadline = Selectors(), self.reactor.seconds() + self.patience

        async def transport(request: Request) -> Outline:
            nonlocal selectors
            if len(pages) >= _PAGES_LISTED:
                return Outline()
            asking = self._client.ask(order := Order.new(server, offer.key, request), heard.append)
            try:
                parcel = await asking.addTimeout(max(deadline - self.reactor.seconds(), 0), self.reactor)
            finally:
                self._client.done(order)
            pages.extend(record for record in parcel.records if record.has_content)
            selectors = parcel.head.selectors
            return parcel.outline

        end = None
        try:
            end = await read_feed(transport, Request(self.site, ROBOT, _HASH_ALONE, prefix=self.site + "/"))
        except (AskFailed, defer.TimeoutError) as error:
            if not pages:
                raise self._diagnose(error, offer, bool(heard)) from None
        return pages, selectors, end is not None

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

    async def _compare(self, page: Record, selectors: Selectors) -> Diagnosis | None:
        def fault(verdict: Literal["warning", "failed"], detail: str, remedy: str) -> Diagnosis:
            return Diagnosis("pages", verdict, f"{page.url} {detail}", remedy)

        try:
            response = await self._get_from_site(page.url)
            record = await self._workers.run(read_record, response, _HASH_ALONE, selectors)
        except BadReply as error:  # This is how nginx's `return 444` refuses.
            return fault("failed", f"is given by EROS, but the web server hangs up: {error}", _WITHHOLD)
        except ErosError as error:
            return fault("warning", f"cannot be read by HTTP: {error}", "see the web server's log")
        if record.has_content:
            remedy = (
                "wait for --rescan; if it stays, check --root, or --drop the parts that vary between requests"
            )
            return None if record.hash == page.hash else fault("warning", "differs between the doors", remedy)
        if response.status in GONE or response.status >= 500:
            remedy = f"check that --root is what the web server serves; if it hides this page, {_WITHHOLD}"
            verdict: Literal["warning", "failed"] = "failed" if response.status in GONE else "warning"
            return fault(verdict, f"is given by EROS, but the web server answers {response.status}", remedy)
        if record.location and urls.key(record.location).rstrip("/") in _tidier_names(page.url):
            return None
        how = (
            f"redirects to {record.location}"
            if record.location
            else record.skipped or f"answers {response.status}"
        )
        if await self._is_given_by_gateway(page.url):
            detail = f"is given by EROS and its gateway, but the web server protects it: {how}"
            return fault("failed", detail, f"{_WITHHOLD}; and {_DIVERT}")
        return fault("failed", f"is given by EROS, but the web server protects it: {how}", _WITHHOLD)

    async def _get_from_site(self, url: str) -> Response:
        """The walk's header takes the request past a gateway, whose copy would prove nothing."""
        get = partial(
            self._fetcher.get, url, trust=Trust.TYPED, headers=(WALK_HEADER,), wanted=summary.wanted
        )
        try:
            return await get()
        except BadReply:
            return await get()

    async def _is_given_by_gateway(self, url: str) -> bool:
        try:
            response = await self._fetcher.get(url, trust=Trust.TYPED, wanted=summary.wanted)
        except FetchError:
            return False
        return response.status == 200 and any(
            CACHE_NAME in each for each in response.header_values("cache-status")
        )


def _tidier_names(url: str) -> set[str]:
    """Where a web server that prefers clean URLs would send a visitor."""
    bare = urls.key(url).removesuffix(".html").removesuffix(".htm")
    return {bare.rstrip("/"), bare.removesuffix("/index")}


def _sample_by_folder(pages: list[Record], size: int) -> list[Record]:
    """Access rules mostly go by folder, so every folder gives a page before any gives two."""
    folders: defaultdict[str, list[Record]] = defaultdict(list)
    for page in random.sample(pages, len(pages)):
        folders[urls.folder(page.url)].append(page)
    rounds = zip_longest(*(folders[name] for name in sorted(folders, key=lambda name: name.count("/"))))
    return list(islice(filter(None, chain.from_iterable(rounds)), size))
