"""Collecting a site's pages from the feed that it has published as files."""

from collections.abc import Iterable, Mapping, MutableMapping
from functools import partial

from msgspec import Struct, json
from twisted.internet.defer import DeferredLock
from twisted.logger import Logger

from eros import summary
from eros.client import AskFailed
from eros.client.feed import read_feed
from eros.client.files import LayerReader, fetch_index
from eros.core import urls
from eros.core.addresses import Trust
from eros.core.records import Record
from eros.core.responses import Response
from eros.core.robots import ROBOT
from eros.policy.fingerprints import Fingerprint
from eros.policy.outcomes import Move
from eros.policy.states import Event
from eros.protocol.discovery import FilesOffer, files_offers
from eros.protocol.fields import Malformed
from eros.protocol.parcel import End, Outline, Parcel, ParcelHead
from eros.protocol.requests import Request
from eros.robot.audit import audit
from eros.robot.options import RobotOptions
from eros.robot.parcels import ParcelReader
from eros.robot.site import ActiveSite
from eros.robot.writer import Writer
from eros.runtime.database import Database
from eros.store import feed_files
from eros.store.batches import Delivery
from eros.store.feed_files import FileChanges

# A scope's cursor says no more than this: the store has a list of the files that it holds.
_CURSOR = "files"
# Shards are stored together once they have so many records, or have taken so long.
_BATCH_RECORDS = 1000
_BATCH_SECONDS = 1.0
# How many folders of one site may offer a feed by a link.
_MOST_LINKED = 64

_log = Logger()


class _Notes(Struct, omit_defaults=True):
    """`linked` has an index's URL for each folder that offers one. `turn` chooses the next page to audit."""

    linked: dict[str, str] = {}
    turn: int = 0
    in_use: bool = False


class FilesReader:
    """For one visit. An offer that fails, or lacks the summaries that we want, is left until the next."""

    def __init__(
        self,
        site: ActiveSite,
        options: RobotOptions,
        parcels: ParcelReader,
        database: Database,
        writer: Writer,
        cache: MutableMapping[str, bytes],
    ) -> None:
        self._site, self._options, self._parcels = site, options, parcels
        self._database, self._writer, self._cache = database, writer, cache
        self._notes = json.decode(site.notes.feeds or "{}", type=_Notes)
        self._named: list[FilesOffer] = []
        self._is_on = False
        self._feeds: dict[FilesOffer, LayerReader | None] = {}
        self._audited: dict[FilesOffer, set[str]] = {}
        self._one_at_a_time = DeferredLock()
        self._moved = 0

    @property
    def is_in_use(self) -> bool:
        """Whether the site's pages last came by files."""
        return self._notes.in_use

    @property
    def offers(self) -> list[FilesOffer]:
        if not (self._named or self._notes.linked):  # A visit asks at every turn, and most sites have none.
            return []
        linked = [FilesOffer(url, folder) for folder, url in self._notes.linked.items() if self._is_on]
        return [offer for offer in (*self._named, *linked) if self._feeds.get(offer, offer)]

    def open(self) -> None:
        site, typed = self._site, self._options.eros
        if not (typed and site.stored.trust is Trust.TYPED):
            self._named, self._is_on = files_offers(site.robots.offers, site.origin), True
        elif isinstance(typed, FilesOffer):
            self._named = files_offers([typed.url], site.origin)
            if not self._named:
                _log.warn("{site} is crawled by HTTP: an https site needs an https feed", site=site.origin)

    def note_page(self, url: str, index: str | None, is_start: bool) -> None:
        """Hears of each page that was read by HTTP, and the index that it links to."""
        linked = self._notes.linked
        if offer := index and FilesOffer.linked(index, url):
            is_known = any(offer.folder.startswith(each) and linked[each] == offer.url for each in linked)
            if not is_known and len(linked) < _MOST_LINKED:
                linked[offer.folder] = offer.url
                self._keep_notes()
        elif is_start and urls.folder(url) in linked:
            del linked[urls.folder(url)]
            self._keep_notes()

    def offer_for(self, url: str) -> FilesOffer | None:
        """The first that speaks for the URL, as far as can be told without a request."""
        for offer in self.offers:
            if (self._feeds.get(offer) or offer).speaks_for(url):
                return offer
        return None

    async def collect(self, offer: FilesOffer, request: Request) -> None:
        """Stores what the feed has, and gives back the URLs that it has not."""
        async with self._one_at_a_time:
            unanswered = set(request.urls)
            try:
                if feed := await self._opened(offer, request):
                    if named := tuple(filter(feed.speaks_for, request.urls)):
                        records = await feed.find(named)
                        await self._audit(feed, map(Fingerprint.of, records))
                        await self._store(
                            feed, Request(request.site, ROBOT, request.options, urls=named), records
                        )
                        unanswered -= {record.url for record in records if not record.verdict}
                    elif request.prefix and feed.speaks_for(request.prefix):
                        await self._read_feed(feed, request, request.prefix)
            except (AskFailed, Malformed) as error:
                _log.warn(
                    "{site} is crawled without {offer}: {error}", site=request.site, offer=offer, error=error
                )
                self._feeds[offer], self._notes.in_use = None, False
                self._keep_notes()
            self._site.outcomes += (Move(url, Event.RETURNED) for url in unanswered)

    async def _opened(self, offer: FilesOffer, request: Request) -> LayerReader | None:
        if offer not in self._feeds:
            index = await fetch_index(self._get_file, offer, request.site)
            layer = next(
                (each for each in index.layers if summary.covers(each.options, request.options)), None
            )
            if not layer and self._options.eros:
                raise AskFailed("it has no layer with the summaries that were asked for")
            reader = partial(LayerReader, self._get_file, self._parcels.offload, self._cache, offer, index)
            self._feeds[offer] = reader(layer) if layer else None
        return self._feeds[offer]

    async def _read_feed(self, feed: LayerReader, first: Request, prefix: str) -> None:
        held = await self._database.run(feed_files.held, prefix) if first.cursor == _CURSOR else {}
        await self._audit_feed(feed, prefix, held)
        walk, dropped, clock = feed.walk(prefix, held), set(held), self._parcels.reactor

        async def transport(request: Request) -> Outline:
            records, lists, shards = list[Record](), dict[str, bytes](), dict[str, list[Fingerprint]]()
            end: End = "done"
            deadline = clock.seconds() + _BATCH_SECONDS
            async for file in walk:
                dropped.discard(file.name)
                if file.is_held:
                    continue
                if file.body:
                    lists[file.name] = file.body
                else:
                    shards[file.name] = await self._fingerprints(file.records)
                    records += file.records
                    if len(records) >= _BATCH_RECORDS or clock.seconds() >= deadline:
                        end = "more"
                        break
            changes = FileChanges(lists, shards, dropped if end == "done" else ())
            return await self._store(feed, request, records, end, changes)

        await read_feed(transport, first)

    async def _store(
        self,
        feed: LayerReader,
        request: Request,
        records: list[Record],
        end: End | None = None,
        changes: FileChanges | None = None,
    ) -> Outline:
        site, wanted = self._site, request.options
        head = ParcelHead(
            site=request.site,
            options=wanted,
            summarizer=feed.index.summarizer,
            cursor=end and _CURSOR,
            reset=end is not None and request.cursor != _CURSOR,
            end=end,
        )
        narrowed = await self._parcels.offload(
            lambda: tuple(summary.narrow(each, wanted) for each in records)
        )
        delivery, self._moved = Delivery(request, head, moved=self._moved, files=changes), 0
        update = await self._parcels.read(site.lease, site.trust, site.robots, narrowed, delivery)
        await self._writer.write_now(update)
        self._notes.in_use = True
        self._keep_notes()
        return Parcel(head, narrowed).outline

    async def _audit_feed(self, feed: LayerReader, prefix: str, held: Mapping[str, bytes]) -> None:
        """The folder's own page comes first, and then others in turn."""

        async def pages_of(shard: str | None) -> list[Fingerprint]:
            if shard is None:
                return []
            if shard in held:
                pages = await self._database.run(feed_files.fingerprints, prefix, shard)
            else:
                pages = await self._fingerprints(await feed.shard(shard))
            return [page for page in pages if page.hash and urls.is_under(page.url, prefix)]

        audited = self._audited.setdefault(feed.offer, set())
        if self._options.audit and not audited:
            pages = await pages_of(await feed.shard_of(prefix, held))
            await self._audit(feed, (page for page in pages if urls.key(page.url) == urls.key(prefix)))
        for _ in range(2 * self._options.audit):  # A turn may lead to a page that has just been audited.
            if len(audited) < self._options.audit:
                self._notes.turn += 1
                shard, turn = await feed.sample(prefix, self._notes.turn, held)
                if pages := await pages_of(shard):
                    await self._audit(feed, [pages[turn % len(pages)]])

    async def _audit(self, feed: LayerReader, pages: Iterable[Fingerprint]) -> None:
        audited, site = self._audited.setdefault(feed.offer, set()), self._site
        get = partial(site.polite.get, limit=self._options.max_size, wanted=summary.wanted)
        for page in pages:
            if len(audited) >= self._options.audit:
                return
            if page.hash and page.url not in audited and site.allows(page.url):
                audited.add(page.url)
                await audit(feed, page, site.robots, get, self._parcels.workers)

    async def _fingerprints(self, records: Iterable[Record]) -> list[Fingerprint]:
        return await self._parcels.offload(lambda: list(map(Fingerprint.of, records)))

    async def _get_file(self, url: str, limit: int) -> Response:
        site = self._site
        is_ours = urls.origin(url) == site.origin
        if is_ours and not site.robots.allows(url, ROBOT):
            raise AskFailed("robots.txt disallows it")
        # Whoever named another origin answers for its address: the user, or else the site.
        is_typed = self._options.eros and site.stored.trust is Trust.TYPED
        trust = site.stored.trust if is_ours or is_typed else site.trust
        response = await site.polite.get(url, limit=limit, trust=trust)
        self._moved += len(response.body)
        return response

    def _keep_notes(self) -> None:
        self._site.notes.feeds = json.encode(self._notes).decode()
