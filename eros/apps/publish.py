"""Writing the feed of a built site as files."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

from twisted.internet.defer import succeed

from eros import summary
from eros.apps.survey import Survey, surveying, unreached
from eros.core import urls
from eros.core.errors import ErosError, UsageError
from eros.core.records import SHELL
from eros.core.robots import ROBOT
from eros.policy.maze_options import MazeOptions
from eros.policy.rendering import NEEDS_RENDERING
from eros.protocol import files
from eros.runtime.connection import Connection
from eros.runtime.tasks import Reactor, in_thread
from eros.server.catalog import catalog, documents
from eros.server.catalog.entries import SITEMAP, CatalogEntry
from eros.server.exposure import is_noindex, singled_out
from eros.server.files import shards
from eros.server.files.builder import MARKDOWN, SUMMARY, TEXT, Built, FeedBuilder
from eros.server.publication import PublisherOptions

_LISTED = "listed AND substr(key, 1, length($1)) = $1"


@dataclass(frozen=True)
class Publication:
    """`withheld` has URLs by the reason. `is_offered` says that robots.txt names the feed."""

    out: Path
    index_url: str
    pages: int
    layers: dict[str, Built]
    withheld: dict[str, list[str]]
    is_offered: bool


async def publish(
    reactor: Reactor, options: PublisherOptions, out: Path | None, markdown: bool
) -> Publication:
    """`options.site` may name a folder. Raises ErosError, and then an earlier feed stays as it was."""
    assert options.root
    if not options.root.is_dir():
        raise UsageError(f"{options.root} is not a folder")
    if "?" in options.site or urls.credentials(options.site):
        raise UsageError("--site takes the site's address alone, as in https://example.org/docs/")
    front = options.site.removesuffix("/") + "/"
    out = out or options.root / files.USUAL_FOLDER
    index_url = _index_url(front, options.root.resolve(), out.resolve())
    options = replace(
        options,
        site=urls.origin(front),
        folder=urls.path(front),
        is_hosted=True,
        mazes=MazeOptions(no_mazes=True),
    )
    async with surveying(reactor, options) as survey:
        finished, publisher = await survey.walk(), survey.publisher
        pages, withheld = await in_thread(reactor, _outcome, survey, index_url, finished.truncated)
        if not pages:
            reason = next((reason for reason in withheld if front in withheld[reason]), "it has no content")
            raise ErosError(f"there is no page to publish, since {front} gives none: {reason}")
        if not publisher.walk.robots.allows(index_url, ROBOT):
            raise ErosError(f"robots.txt disallows {index_url}, so no robot could read the feed")
        layers = [SUMMARY, TEXT, *[MARKDOWN] * markdown]
        builder = FeedBuilder(
            reactor, publisher, survey.workers, survey.state, out, index_url, layers, partial(succeed, None)
        )
        built = await builder.build()
    return Publication(out, index_url, pages, built, withheld, index_url in publisher.walk.robots.offers)


def _index_url(front: str, root: Path, out: Path) -> str:
    """A feed that is written outside the site is taken to be copied to the usual place."""
    if out == root:
        raise UsageError("--out is the site's own folder: the feed needs a folder of its own")
    folder = out.relative_to(root).as_posix() if out.is_relative_to(root) else files.USUAL_FOLDER
    return f"{front}{quote(folder, errors='surrogateescape')}/{files.INDEX}"


def _outcome(survey: Survey, index_url: str, truncated: bool) -> tuple[int, dict[str, list[str]]]:
    """How many pages the feed has, and the documents that it has not."""
    options, robots = survey.publisher.options, survey.publisher.walk.robots
    readers, front = shards.readers(robots, index_url), options.site + options.folder
    pages, withheld = 0, defaultdict[str, list[str]](list)

    def listed(db: Connection) -> Iterator[str]:
        nonlocal pages
        for entry in catalog.entries(db, f"{_LISTED} ORDER BY key", urls.key(front)):
            if entry.withheld or entry.is_gone:
                withheld[entry.withheld or "a link names it, but there is no such file"].append(entry.url)
            elif name := shards.denied_to(robots, readers, entry.url):
                withheld[f"robots.txt disallows it to {name}, which may read the feed"].append(entry.url)
            elif reason := _own_objection(db, entry):
                withheld[reason].append(entry.url)
            else:
                pages += entry.text_size > 0
            yield entry.url
        yield from (each.url for each in catalog.entries(db, _LISTED, SITEMAP + front) if each.status == 200)

    with closing(catalog.open_catalog(survey.state, read_only=True)) as db, db.reading():
        for url, reason in unreached(options, robots, listed(db), truncated):
            is_document = url.endswith("/") or summary.type_of_file(urls.path(url))
            if is_document and url != f"{front}robots.txt":
                withheld[reason].append(url)
    return pages, dict(withheld)


def _own_objection(db: Connection, entry: CatalogEntry) -> str | None:
    if not entry.text_size and entry.status != 200:  # It is neither a page nor a shell.
        return None
    digest = documents.digest_in(db.value("SELECT short_digest FROM documents WHERE id = $1", entry.id))
    if not digest.content:
        return f"it is {NEEDS_RENDERING}" if digest.skipped == SHELL else None
    if name := singled_out(digest):
        return f"it has a directive for {name} alone, which a file cannot carry"
    return "it says noindex" if is_noindex(digest) else None
