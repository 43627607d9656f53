"""The feed as files at the gateway. They are kept in the state directory, and follow the catalog."""

import re
from pathlib import Path

from eros.core.errors import ErosError
from eros.protocol import files
from eros.runtime.tasks import Broadcast, Reactor, Signal, in_thread
from eros.runtime.workers import Workers
from eros.server.catalog import catalog
from eros.server.files.builder import SUMMARY, TEXT, FeedBuilder
from eros.server.gate import SAMPLE_SECONDS, Gate
from eros.server.gateway.messages import UNREAD, GatewayReply, tag_of, to_site
from eros.server.log import ThrottledLog
from eros.server.publisher import Publisher

FEED_TARGET = re.compile(rf"/{files.USUAL_FOLDER}/({re.escape(files.INDEX)}|{files.NAME})")

_TYPES = {"json": "application/json", "zst": "application/zstd"}


class GatewayFeed:
    """`run` makes the files once the site is read, and updates them when a robot asks for the index."""

    def __init__(
        self, reactor: Reactor, publisher: Publisher, workers: Workers, gate: Gate, state: Path
    ) -> None:
        self._reactor, self._publisher, self._gate = reactor, publisher, gate
        self.index_url = f"{publisher.site}/{files.USUAL_FOLDER}/{files.INDEX}"
        self._folder = state / "feed"
        self._builder = FeedBuilder(
            reactor, publisher, workers, state, self._folder, self.index_url, [SUMMARY, TEXT], gate.opened
        )
        self._max_age = max(publisher.options.max_age, publisher.options.rescan)
        self._wanted, self._built = Signal(reactor), Broadcast()
        self._version: object = None
        self._confirmed_at: float | None = (
            None  # When the files were last known to say what the catalog does.
        )
        self._warn = ThrottledLog(reactor)

    async def run(self) -> None:
        while True:
            asked_at = self._reactor.seconds()
            while not await self._publisher.walked(asked_at, SAMPLE_SECONDS):
                await self._gate.opened()
            try:
                await self._bring_up_to_date()
                self._confirmed_at = asked_at
            except ErosError as error:
                self._warn("The feed's files cannot be made", error)
            self._built.fire()
            await self._wanted.wait()

    async def answer(self, name: str, asked_at: float, patience: float) -> GatewayReply:
        if name == files.INDEX:
            return await self._index(asked_at, patience)
        if not self._builder.holds(name, self._max_age):
            return to_site("unknown URL")
        # It never changes, but a page that is withdrawn must leave a CDN as it leaves us.
        return await self._reply(name, f"max-age={self._max_age:.0f}", None)

    async def _index(self, asked_at: float, patience: float) -> GatewayReply:
        self._wanted.fire()
        while (self._confirmed_at is None or self._confirmed_at < asked_at) and self._can_read:
            if (left := asked_at + patience - self._reactor.seconds()) <= 0:
                break
            await self._built.wait().addTimeout(min(left, SAMPLE_SECONDS), self._reactor, lambda *_: None)
        if self._confirmed_at is None:
            return UNREAD
        return await self._reply(files.INDEX, "no-cache", self._confirmed_at)

    @property
    def _can_read(self) -> bool:
        return self._gate.is_open and not self._publisher.trouble

    async def _bring_up_to_date(self) -> None:
        version = await self._publisher.database.run(catalog.last_change), self._publisher.walk.robots.rules
        if version != self._version:
            await self._builder.build(grace=self._max_age)
            self._version = version

    async def _reply(self, name: str, caching: str, confirmed_at: float | None) -> GatewayReply:
        body = await in_thread(self._reactor, (self._folder / name).read_bytes)
        headers = (
            ("content-type", _TYPES[name.partition(".")[2]]),
            ("cache-control", caching),
            ("etag", tag_of(body)),
        )
        return GatewayReply("feed file", 200, headers, body, confirmed_at)
