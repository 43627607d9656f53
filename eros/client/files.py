"""Reading a feed that is published as files. Whatever is wrong with one is raised as Malformed."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, MutableMapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from eros.core import urls
from eros.core.errors import ErosError
from eros.core.records import USE_HTTP, Record
from eros.core.responses import Response
from eros.protocol import files
from eros.protocol.discovery import FilesOffer
from eros.protocol.fields import Malformed
from eros.protocol.files import Index, Layer
from eros.protocol.parcel import unpack
from eros.runtime.tasks import Offload

# It takes a URL and the most bytes that the body may have.
Get = Callable[[str, int], Awaitable[Response]]

_MOST_REDIRECTS = 3


class FeedFile(NamedTuple):
    """A list with its `body`, or a shard with its `records`. One that `is_held` was not fetched."""

    name: str
    is_held: bool
    body: bytes = b""
    records: tuple[Record, ...] = ()


async def fetch_index(get: Get, offer: FilesOffer, site: str) -> Index:
    """`site` is an origin."""
    index = files.read_index(await _fetch(get, offer.url, files.INDEX_BYTES))
    if urls.origin(index.site) != site or not _overlap(index.site, offer.folder):
        raise Malformed(f"it is the feed of another site, {index.site}")
    return index


@dataclass(eq=False)
class LayerReader:
    """Reads one layer. `cache` has files by their names, and may be shared, since a name is a hash."""

    get: Get
    offload: Offload
    cache: MutableMapping[str, bytes]
    offer: FilesOffer
    index: Index
    layer: Layer

    @property
    def folder(self) -> str:
        """The feed speaks for the URLs under this one, whatever else its shards may hold."""
        return max(self.index.site, self.offer.folder, key=len)

    def speaks_for(self, url: str) -> bool:
        return urls.is_under(url, self.folder)

    async def find(self, named: Iterable[str]) -> list[Record]:
        """A record for each URL, under that spelling. One that the feed lacks has the verdict USE_HTTP."""
        by_shard: dict[str | None, list[str]] = {}
        for url in named:
            by_shard.setdefault(await self.shard_of(url, {}), []).append(url)
        found = []
        for name, wanted in by_shard.items():
            held = {urls.key(record.url): record for record in await self.shard(name)} if name else {}
            found += [held.get(urls.key(url)) or Record(url, verdict=USE_HTTP) for url in wanted]
        return found

    async def shard_of(self, url: str, held: Mapping[str, bytes]) -> str | None:
        """The name of the one that would hold the URL. `held` is as for `walk`."""
        choose = partial(files.holding, path=files.path_of(url))
        return await self._descend(choose, held) if self.speaks_for(url) else None

    async def sample(self, prefix: str, turn: int, held: Mapping[str, bytes]) -> tuple[str | None, int]:
        """A shard under the prefix, and a turn among its pages. Successive turns lead to different shards."""

        def choose(entries: list[files.Listed]) -> files.Listed | None:
            nonlocal turn
            if not (entries := files.under(entries, files.path_of(prefix))):
                return None
            turn, place = divmod(turn, len(entries))
            return entries[place]

        return await self._descend(choose, held), turn

    async def walk(self, prefix: str, held: Mapping[str, bytes]) -> AsyncIterator[FeedFile]:
        """Every file that has pages under the prefix. `held` has the caller's, with the bodies of lists."""
        waiting, seen = [(self.layer.root, 0)], set[str]()
        while waiting:
            name, level = waiting.pop()
            if name in seen or level > files.MOST_LEVELS or len(seen) >= files.MOST_FILES:
                raise Malformed("its lists repeat themselves, or do not end")
            seen.add(name)
            if files.is_list(name):
                body = held.get(name) or await self._file(name)
                entries = files.under(files.read_list(body), files.path_of(prefix))
                waiting += [(entry.name, level + 1) for entry in reversed(entries)]
                yield FeedFile(name, name in held, body)
            elif name in held:
                yield FeedFile(name, True)
            else:
                yield FeedFile(name, False, records=await self.shard(name))

    async def shard(self, name: str) -> tuple[Record, ...]:
        parcel = await self.offload(partial(unpack, await self._file(name), urls.origin(self.folder)))
        if parcel.head.options != self.layer.options:
            raise Malformed(f"{name} belongs to another layer")
        return tuple(record for record in parcel.records if self.speaks_for(record.url))

    async def _descend(
        self, choose: Callable[[list[files.Listed]], files.Listed | None], held: Mapping[str, bytes]
    ) -> str | None:
        """The shard that is reached by choosing an entry of each list."""
        name = self.layer.root
        for _ in range(files.MOST_LEVELS + 1):
            if not files.is_list(name):
                return name
            if not (entry := choose(files.read_list(held.get(name) or await self._file(name)))):
                return None
            name = entry.name
        raise Malformed("its lists do not end")

    async def _file(self, name: str) -> bytes:
        if (data := self.cache.get(name)) is None:
            data = await _fetch(self.get, urls.folder(self.offer.url) + name, files.limit_of(name))
            if not files.is_named(data, name):
                raise Malformed(f"{name} is cut short, damaged, or some other file")
            self.cache[name] = data
        return data


async def _fetch(get: Get, url: str, limit: int) -> bytes:
    """A redirect is followed on the same origin alone, since only that one was named."""
    name, origin = urls.path(url).rpartition("/")[2], urls.origin(url)
    try:
        response = await get(url, limit)
        for _ in range(_MOST_REDIRECTS):
            if response.location and urls.origin(response.location) == origin:
                response = await get(urls.without_credentials(response.location), limit)
    except ErosError as error:
        raise Malformed(f"{name} cannot be read: {error}") from None
    if response.status != 200:
        raise Malformed(f"{name} cannot be read: HTTP {response.status}")
    return response.body


def _overlap(one: str, other: str) -> bool:
    return urls.is_under(one, other) or urls.is_under(other, one)
