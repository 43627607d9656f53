"""Holding a published feed against its site, since files can be stale, or lie."""

import re
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from eros import summary
from eros.client import AskFailed
from eros.client.files import LayerReader
from eros.core.errors import ErosError
from eros.core.options import RecordOptions
from eros.core.responses import Response
from eros.core.robots import ROBOT, Robots
from eros.policy.fingerprints import Fingerprint, objection
from eros.policy.judge import Failed
from eros.robot.reading import read_page
from eros.runtime.workers import Workers

_ENDING = re.compile(r"((?<=/)index)?\.html(?=\?|$)")


async def audit(
    feed: LayerReader,
    published: Fingerprint,
    robots: Robots,
    get: Callable[[str], Awaitable[Response]],
    workers: Workers,
) -> None:
    """Raises AskFailed if the page is not what the feed says, or cannot be read."""
    url = published.url
    try:
        response = await get(url)
        # Some hosts, such as Cloudflare Pages, send /about.html on to /about, and serve that same file there.
        shorter = _ENDING.sub("", url, count=1)
        if response.location == shorter != url and robots.allows(shorter, ROBOT):
            response = replace(await get(shorter), url=url)
        page = await workers.run(read_page, response, feed.layer.options, RecordOptions())
    except ErosError as error:
        page = Failed(str(error))
    if isinstance(page, Failed):
        raise AskFailed(f"{url} cannot be compared with the site: {page.reason}")
    is_comparable = feed.index.summarizer == summary.VERSION and not feed.index.selectors
    if reason := objection(published, Fingerprint.of(page.record), robots.usage(url, ROBOT), is_comparable):
        raise AskFailed(reason)
