"""One site on loopback, crawled by each door before and after a rebuild."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from eros.apps import demo_site
from eros.apps.folder import FolderServer
from eros.apps.publish import publish
from eros.core import urls
from eros.core.errors import ErosError
from eros.core.records import Record
from eros.fetch import FetchOptions
from eros.policy.politeness import Politeness
from eros.policy.scope import Start
from eros.protocol.discovery import FilesOffer, Offer, parse_offer
from eros.protocol.files import INDEX
from eros.robot.options import RobotOptions
from eros.robot.service import run_robot
from eros.robot.success import trouble
from eros.runtime.tasks import Fatal, Reactor
from eros.server.options import ServerOptions
from eros.server.publication import PublisherOptions
from eros.server.service import Server
from eros.server.walk.files import INDEXES
from eros.store.location import Location
from eros.store.reader import reading

BY_HTTP, _FULL_TEXT, _SUMMARIES = "HTTP", "EROS, full text", "EROS, summaries"
_FILES, _FEED_FOLDER = "files, full text", "eros-demo"


@dataclass(frozen=True)
class Cost:
    """`requests` are those that the web server answered. `news` counts pages that were new or changed."""

    news: int
    bytes: int
    requests: int
    seconds: float


@dataclass(frozen=True)
class DoorCosts:
    first: dict[str, Cost]
    again: dict[str, Cost]
    sample: Record


async def compare(
    reactor: Reactor, source: Path | None, tell: Callable[[str], object], fatal: Fatal
) -> DoorCosts:
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="eros-demo-")))
        root = scratch / "site"
        demo_site.build(root, source)
        web = FolderServer(reactor, root)
        stack.push_async_callback(web.close)
        # The demo is what the user is waiting for, so its server does not give way to other work.
        publisher = PublisherOptions(web.url, root, rescan=0)
        options = ServerOptions(publisher, scratch / "server", 0, "127.0.0.1", idle=0, priority="normal")
        server = Server(reactor, options, fatal)
        server.startService()
        stack.push_async_callback(server.stopService)
        tell(f"A web server is at {web.url}, and eros-server beside it on UDP port {server.offer.port}.")

        ways = _ways(server.offer, parse_offer(f"{web.url}{_FEED_FOLDER}/{INDEX}"))
        stores = {name: Location(scratch / f"robot-{number}") for number, name in enumerate(ways)}

        async def crawl_each_way(occasion: str) -> dict[str, Cost]:
            costs = {}
            await publish(reactor, publisher, root / _FEED_FOLDER, markdown=False)
            for name, options in ways.items():
                tell(f"{occasion}: {name}...")
                costs[name] = await _crawl(reactor, web, stores[name], options)
            return costs

        first = await crawl_each_way("First crawl")
        sample = _sample(stores[_SUMMARIES], web.url)
        demo_site.rebuild(root, _file(sample, root))
        return DoorCosts(first, await crawl_each_way("After a rebuild"), sample)


def _ways(offer: Offer, published: Offer | FilesOffer) -> dict[str, RobotOptions]:
    unpaused = RobotOptions(politeness=Politeness(0), fetch=FetchOptions(environment={}), refresh=True)
    brief = {"words": 50, "parts": ("title",)}
    return {
        BY_HTTP: replace(unpaused, no_eros=True),
        _FULL_TEXT: replace(unpaused, eros=offer),
        _SUMMARIES: replace(unpaused, eros=offer, summary=brief),
        _FILES: replace(unpaused, eros=published),
    }


async def _crawl(reactor: Reactor, web: FolderServer, store: Location, options: RobotOptions) -> Cost:
    requests, began = web.requests, reactor.seconds()
    robot = await run_robot(reactor, store, options, [Start(web.url)])
    news = robot.tally["new"] + robot.tally["changed"]
    return Cost(news, robot.bytes_moved, web.requests - requests, reactor.seconds() - began)


def _sample(store: Location, site: str) -> Record:
    """A page that came by EROS, and is as near to a few hundred words as any."""
    with reading(store) as reader:
        fit = (page for page in reader.pages() if page.via == "eros" and page.content_type == "text/html")
        sample = min(fit, key=lambda page: abs((page.word_count or 0) - 500), default=None)
        if not sample:
            raise ErosError(
                f"the site has no page that a robot may read: {trouble(reader, site) or 'see eros preview'}"
            )
        return sample


def _file(page: Record, root: Path) -> Path:
    path = root / unquote(urls.path(page.url), errors="surrogateescape")[1:]
    return next(file for file in (path, *map(path.joinpath, INDEXES)) if file.is_file())
