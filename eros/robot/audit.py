"""Holding a published feed against its site, since files can be stale, or lie."""

from collections.abc import Awaitable, Callable

from eros import summary
from eros.client import AskFailed
from eros.client.files import LayerReader
from eros.core.errors import ErosError
from eros.core.options import RecordOptions
from eros.core.records import Record
from eros.core.responses import Response
from eros.policy.judge import Failed
from eros.robot.reading import read_page
from eros.runtime.workers import Workers

# A host knows these better than whoever read the files that it was given.
_NOT_COMPARED = frozenset({"url", "modified", "size", "content_type"})


async def audit(
    feed: LayerReader, published: Record, get: Callable[[str], Awaitable[Response]], workers: Workers
) -> None:
    """Raises AskFailed if the page is not what the feed says, or cannot be read."""
    try:
        page = await workers.run(read_page, await get(published.url), feed.layer.options, RecordOptions())
    except ErosError as error:
        page = Failed(str(error))
    if isinstance(page, Failed):
        raise AskFailed(f"{published.url} cannot be compared with the site: {page.reason}")
    is_comparable = feed.index.summarizer == summary.VERSION and not feed.index.selectors
    compared = Record.__struct_fields__ if is_comparable else ("status", "title")
    for name in ("status",) if published.rendered else compared:
        if name not in _NOT_COMPARED and getattr(published, name) != getattr(page.record, name):
            what = "text" if name == "hash" else name
            raise AskFailed(f"the feed is stale: it and the site differ in the {what} of {published.url}")
