"""Makes the feed's files from the catalog, and after that only those whose pages have changed."""

from collections.abc import Awaitable, Callable, Sequence
from hashlib import sha256
from math import inf
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from msgspec import json
from twisted.internet.interfaces import IReactorTime

from eros import summary
from eros.core import urls
from eros.core.options import SummaryOptions
from eros.protocol import files
from eros.protocol.files import Grouper, Index, Layer, Listed
from eros.protocol.parcel import ParcelHead
from eros.runtime.connection import Connection
from eros.runtime.workers import Workers
from eros.server.catalog import catalog
from eros.server.catalog.entries import CatalogEntry
from eros.server.files import folder, shards
from eros.server.publisher import Publisher

_ENTRIES_AT_ONCE = 256
_LIST_ENTRIES = 32


class LayerPlan(NamedTuple):
    """Larger shards compress better, and smaller ones make an edit cheaper."""

    name: str
    options: SummaryOptions
    shard_pages: int


SUMMARY = LayerPlan("summary", SummaryOptions(words=50, parts=("title", "meta")), 32)
TEXT = LayerPlan("text", SummaryOptions(), 8)
MARKDOWN = LayerPlan("markdown", SummaryOptions(markdown=True), 8)


class Built(NamedTuple):
    """Of one layer: how many files it has, and the bytes in them."""

    files: int
    size: int


class FeedBuilder:
    """Makes one feed at a time in the folder `out`. `turn` is awaited before each piece of work."""

    def __init__(
        self,
        clock: IReactorTime,
        publisher: Publisher,
        workers: Workers,
        state: Path,
        out: Path,
        index_url: str,
        layers: Sequence[LayerPlan],
        turn: Callable[[], Awaitable[object]],
    ) -> None:
        self._publisher, self._workers, self._layers, self._turn = publisher, workers, layers, turn
        self._clock, self._state, self._out, self._index_url = clock, state, out, index_url
        self._shards: dict[bytes, tuple[str, int]] = {}  # By what they were made from.
        self._current: set[str] = set()
        self._dropped: dict[str, float] = {}

    def holds(self, name: str, grace: float) -> bool:
        """Whether the file is of the current feed, or was until less than `grace` seconds ago."""
        return name in self._current or self._clock.seconds() < self._dropped.get(name, -inf) + grace

    async def build(self, grace: float = 0) -> dict[str, Built]:
        """Files of earlier feeds stay for `grace` seconds, for robots that are reading those."""
        run, options = self._workers.run, self._publisher.options
        source = shards.Source(self._state, self._out, self._publisher.walk.robots_txt, self._index_url)
        await run(folder.claim, self._out)
        used: dict[bytes, tuple[str, int]] = {}
        layers, lists, built = [], list[bytes](), {}
        for plan in self._layers:
            entries, size = await self._write_shards(source, plan, used)
            root, own = _lists_above(entries)
            layers.append(Layer(plan.name, plan.options, root))
            lists += own
            built[plan.name] = Built(len(entries) + len(own), size + sum(map(len, own)))
        site = options.site + options.folder
        index = Index(
            files.VERSION,
            site=site,
            summarizer=summary.VERSION,
            selectors=options.selectors,
            layers=tuple(layers),
        )
        current = {name for name, _ in used.values()} | {files.name_of(data, "json") for data in lists}
        before, self._current = self._current, self._current | current
        await run(folder.switch, self._out, json.encode(index) + b"\n", lists)
        now = self._clock.seconds()
        dropped = self._dropped | dict.fromkeys(before - current, now)
        self._dropped = {name: since for name, since in dropped.items() if now < since + grace}
        self._shards, self._current = used, current
        await run(folder.remove_others, self._out, current | self._dropped.keys())
        return built

    async def _write_shards(
        self, source: shards.Source, plan: LayerPlan, used: dict[bytes, tuple[str, int]]
    ) -> tuple[list[Listed], int]:
        publisher = self._publisher
        options, rules = publisher.options, publisher.walk.robots.rules
        head = ParcelHead(
            site=options.site, options=plan.options, selectors=options.selectors, summarizer=summary.VERSION
        )
        grouper = Grouper[CatalogEntry](plan.shard_pages, lambda entry: files.path_of(entry.url))
        prefix = urls.key(options.site + options.folder)
        listed, size, after, is_last = [], 0, "", False
        while not is_last:
            await self._turn()
            entries = await publisher.database.run(_listed_after, prefix, after)
            is_last, after = len(entries) < _ENTRIES_AT_ONCE, entries[-1].key if entries else after
            groups = {
                sha256(
                    json.encode([plan.name, rules, [(each.url, each.change) for each in group]])
                ).digest(): group
                for group in grouper.add(entries, last=is_last)
            }
            while new := [key for key in groups if key not in self._shards]:
                await self._turn()
                written = await self._workers.run(shards.write, source, head, [groups[key] for key in new])
                self._shards |= zip(new, written, strict=False)
            for key, group in groups.items():
                name, length = used[key] = self._shards[key]
                listed.append(Listed(files.path_of(group[0].url), name))
                size += length
        return listed, size


def _listed_after(db: Connection, prefix: str, after: str) -> list[CatalogEntry]:
    """A key is printable ASCII, so those with the prefix lie between it and it with a DEL after it."""
    bounds = max(prefix, after and after + " "), prefix + "\x7f"
    return list(
        catalog.entries(
            db, "key >= $1 AND key < $2 AND listed ORDER BY key LIMIT $3", *bounds, _ENTRIES_AT_ONCE
        )
    )


def _lists_above(entries: list[Listed]) -> tuple[str, list[bytes]]:
    """The name of the root, and every list. Each level has a salt, or it would be cut like the one below."""
    lists, level = list[bytes](), 0
    while len(entries) != 1:
        level += 1
        grouper = Grouper[Listed](_LIST_ENTRIES, attrgetter("first"), salt=str(level))
        groups = [entries] if len(entries) <= 2 * _LIST_ENTRIES else grouper.add(entries, last=True)
        bodies = [json.encode(group) for group in groups]
        entries = [
            Listed(group[0].first if group else "/", files.name_of(body, "json"))
            for group, body in zip(groups, bodies, strict=True)
        ]
        lists += bodies
    return entries[0].name, lists
