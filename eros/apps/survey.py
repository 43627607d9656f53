"""Reading a site as a server would, but with no port and no state, and finding what that left out."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote_to_bytes

from twisted.python.failure import Failure

from eros.core import urls
from eros.core.errors import ErosError
from eros.core.robots import Robots
from eros.runtime.tasks import Reactor, sleep
from eros.runtime.workers import Workers
from eros.server.catalog import passes
from eros.server.exposure import url_objection
from eros.server.gate import Gate
from eros.server.publication import PublisherOptions
from eros.server.publisher import Publisher
from eros.server.walk.files import INDEXES, Tree

_UNREACHED = "no link or sitemap leads to it"
_POLL = 0.05


@dataclass(frozen=True)
class Survey:
    reactor: Reactor
    publisher: Publisher
    workers: Workers
    state: Path
    _failures: list[Failure]

    async def walk(self, watch: Callable[[], Awaitable[object]] | None = None) -> passes.Pass:
        """Reads the whole site, and calls `watch` now and then. Raises whatever keeps it from going on."""
        publisher = self.publisher
        while not (finished := await publisher.walked(0, seconds=0)):
            if self._failures:
                self._failures[0].raiseException()
            if publisher.trouble:
                raise ErosError(publisher.trouble)
            if watch:
                await watch()
            await sleep(self.reactor, _POLL)
        return finished

    async def stop(self) -> None:
        """The catalog stays, to be read."""
        if self.publisher.running:
            await self.publisher.stopService()
            await self.workers.close()


@asynccontextmanager
async def surveying(reactor: Reactor, options: PublisherOptions) -> AsyncIterator[Survey]:
    with TemporaryDirectory(prefix="eros-") as state:
        workers, failures = Workers(reactor), list[Failure]()
        publisher = Publisher(reactor, options, Path(state), workers, Gate(0), fatal=failures.append)
        publisher.startService()
        survey = Survey(reactor, publisher, workers, Path(state), failures)
        try:
            yield survey
        finally:
            await survey.stop()


def unreached(
    options: PublisherOptions, robots: Robots, listed: Iterable[str], truncated: bool
) -> Iterator[tuple[str, str]]:
    """The URL of each file under the root that is not among those `listed`, and why."""
    assert options.root
    front, tree = options.site + options.folder, Tree(options.root, options)
    paths = (urls.path(url).split("/", options.folder.count("/"))[-1] for url in listed)
    reached = {os.fsdecode(unquote_to_bytes(path)) for path in paths}
    no_link = f"{_UNREACHED}, or the walk stopped short of it" if truncated else _UNREACHED
    for path in _files(tree, ""):
        if not _is_among(path, reached) and not (options.is_hosted and path.removesuffix(".html") in reached):
            url = f"{front}{quote(os.fsencode(path))}{'/' * os.path.isdir(tree.root / path)}"
            yield url, tree.objection(path) or url_objection(url, robots, options.exclude) or no_link


def _files(tree: Tree, folder: str) -> Iterator[str]:
    """Every name under the folder. One that is a link, or a folder withheld whole, is not entered."""
    try:
        names = sorted(os.scandir(tree.root / folder), key=lambda each: each.name)
    except OSError:
        yield folder
        return
    for each in names:
        path = os.path.join(folder, each.name)
        if each.is_dir(follow_symlinks=False) and not tree.objection(path):
            yield from _files(tree, path)
        elif not os.path.isdir(each) or tree.objection(path):
            yield path


def _is_among(path: str, reached: set[str]) -> bool:
    is_index = (name := os.path.basename(path)) in INDEXES and path.removesuffix(name) in reached
    return is_index or path in reached or f"{path}/" in reached
