"""Checks a feed that is published as files: that all of it can be read, and that it is not stale."""

from collections.abc import AsyncIterator
from functools import partial

from cachetools import LRUCache

from eros import summary
from eros.apps.doctor.diagnosis import Diagnosis
from eros.apps.doctor.pages import get_from_site, sample_by_folder
from eros.client import AskFailed
from eros.client.files import LayerReader, fetch_index
from eros.core import urls
from eros.core.addresses import Trust, passed_on
from eros.core.errors import ErosError
from eros.core.records import Record
from eros.core.responses import Response
from eros.core.robots import ROBOT, Robots
from eros.core.text import counted
from eros.fetch import Fetcher
from eros.policy.fingerprints import Fingerprint
from eros.protocol.discovery import FilesOffer
from eros.protocol.fields import Malformed
from eros.robot.audit import audit
from eros.runtime.tasks import Offload
from eros.runtime.workers import Workers

_FILES_READ = 5000  # of each layer
_SHOWN = 3

_UPLOAD = (
    "run `eros publish` with this --site, and upload all that it writes; or see the server's --feed-files"
)
_REBUILD = "run `eros publish` last in every build, and --exclude any page that the host guards or changes"


async def linked_offer(fetcher: Fetcher, workers: Workers, url: str) -> FilesOffer | None:
    """What the page at the URL links to, after any redirect."""
    try:
        response = await get_from_site(fetcher, url)
        if response.location and urls.origin(response.location) == urls.origin(url):
            response = await get_from_site(fetcher, response.location)
        index = (await workers.run(summary.digest, response)).feed
    except ErosError:
        return None
    return FilesOffer.linked(index, response.url) if index else None


async def check_files(
    fetcher: Fetcher, workers: Workers, offload: Offload, robots: Robots, offer: FilesOffer, sample: int
) -> AsyncIterator[Diagnosis]:
    site = urls.origin(offer.folder)

    async def get(url: str, limit: int) -> Response:
        """With the trust and the rules that a robot would have."""
        if urls.origin(url) != site:
            return await fetcher.get(
                url, limit=limit, trust=passed_on(Trust.TYPED, await fetcher.locate(site, Trust.TYPED))
            )
        if not robots.allows(url, ROBOT):
            raise AskFailed("robots.txt disallows it")
        return await fetcher.get(url, limit=limit, trust=Trust.TYPED)

    try:
        index = await fetch_index(get, offer, site)
        feeds = [LayerReader(get, offload, LRUCache(2), offer, index, layer) for layer in index.layers]
        listed = [await _pages(feed) for feed in feeds]
        if not any(listed):
            raise Malformed("it holds no page")
        names = ", ".join(layer.name for layer in index.layers)
        yield Diagnosis(
            "files", "ok", f"{counted(len(listed[-1]), 'page')} can be read in the layers {names}"
        )
        feed = max(feeds, key=lambda each: each.layer.options.words is None)
        chosen = await feed.find(
            sorted(page.url for page in sample_by_folder(listed[feeds.index(feed)], sample))
        )
    except Malformed as error:
        yield Diagnosis("files", "failed", f"{offer}: {error}", _UPLOAD)
        return
    faults = []
    for page in chosen:
        try:
            await audit(feed, Fingerprint.of(page), robots, partial(get_from_site, fetcher), workers)
        except AskFailed as error:
            faults.append(str(error))
    for fault in faults[:_SHOWN]:
        yield Diagnosis("pages", "failed", fault, _REBUILD)
    detail = (
        f"{len(chosen) - len(faults)} of {len(chosen)} sampled pages are the same in the feed and at the site"
    )
    yield Diagnosis("pages", "failed" if faults else "ok", detail)


async def _pages(feed: LayerReader) -> list[Record]:
    """Their URLs alone."""
    pages, read = list[Record](), 0
    async for file in feed.walk(feed.folder, {}):
        pages += (Record(record.url) for record in file.records if record.has_content)
        if (read := read + 1) == _FILES_READ:
            break
    return pages
