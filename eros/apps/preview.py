"""What a server would give to robots and what it would withhold, found by asking one that has no port."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote_to_bytes

from msgspec import Struct
from twisted.python.failure import Failure

from eros.client.feed import read_feed
from eros.core import urls
from eros.core.errors import ErosError
from eros.core.options import SummaryOptions
from eros.core.records import Record
from eros.core.robots import Robots
from eros.protocol.parcel import Outline, unpack
from eros.protocol.requests import Request
from eros.runtime.tasks import Reactor, sleep
from eros.runtime.workers import Workers
from eros.server.catalog import catalog
from eros.server.exposure import url_objection
from eros.server.gate import Gate
from eros.server.publication import PublisherOptions
from eros.server.publisher import NotYet, Publisher
from eros.server.walk.files import INDEXES, Tree

_TITLES = SummaryOptions("C", keywords=0, words=0, parts=("title",))
_UNREACHED = "no link or sitemap leads to it"


class Line(Struct, frozen=True, omit_defaults=True):
    """Robots get the content of a URL, or a `notice` in its place, or nothing, if it is `withheld`."""

    url: str
    status: int | None = None
    title: str | None = None
    notice: str | None = None
    withheld: str | None = None
    unmatched: tuple[str, ...] | None = None


async def preview(reactor: Reactor, options: PublisherOptions, robot: str) -> list[Line]:
    """Raises ErosError if the site cannot be read."""
    with TemporaryDirectory(prefix="eros-preview-") as folder:
        workers = Workers(reactor)
        failures: list[Failure] = []
        publisher = Publisher(reactor, options, Path(folder), workers, Gate(0), fatal=failures.append)
        publisher.startService()
        try:
            records, truncated = await _whole_feed(reactor, publisher, robot, failures)
        finally:
            await publisher.stopService()
            await workers.close()
        with closing(catalog.open_catalog(Path(folder), read_only=True)) as db:
            reasons = {each.url: each.withheld for each in catalog.entries(db, "withheld IS NOT NULL")}
            robots = Robots.parse(catalog.robots(db)[0])
    lines = [
        Line(record.url, withheld=reasons.get(record.url) or f"robots.txt disallows it to {robot}")
        if record.verdict
        else Line(record.url, record.status, record.title, _notice(record), unmatched=record.unmatched)
        for record in records
    ]
    if options.root:
        reached = {os.fsdecode(unquote_to_bytes(urls.path(line.url)[1:])) for line in lines}
        unreached = f"{_UNREACHED}, or the walk stopped short of it" if truncated else _UNREACHED
        tree = Tree(options.root, options)
        for path in _files(tree, PurePosixPath()):
            if not _is_among(path, reached):
                url = f"{publisher.site}/{quote(os.fsencode(path))}{'/' * os.path.isdir(tree.root / path)}"
                reason = tree.objection(path) or url_objection(url, robots, options.exclude)
                lines.append(Line(url, withheld=reason or unreached))
    return sorted(lines, key=lambda line: line.url)


async def _whole_feed(
    reactor: Reactor, publisher: Publisher, robot: str, failures: list[Failure]
) -> tuple[list[Record], bool]:
    asked_at = reactor.seconds()
    records: dict[str, Record] = {}

    async def transport(request: Request) -> Outline:
        while not publisher.trouble:
            if failures:
                failures[0].raiseException()
            answer = await publisher.answer(request, trusted=False, asked_at=asked_at)
            if not isinstance(answer, NotYet):
                parcel = unpack(answer.data, publisher.site)
                records.update((record.url, record) for record in parcel.records)
                return parcel.outline
            await sleep(reactor, answer.retry_in)
        raise ErosError(publisher.trouble)

    end = await read_feed(transport, Request(publisher.site, robot, _TITLES, prefix=publisher.site + "/"))
    return list(records.values()), end == "truncated"


def _notice(record: Record) -> str | None:
    if record.has_content:
        return None
    return (
        f"redirects to {record.location}" if record.location else record.skipped or f"status {record.status}"
    )


def _files(tree: Tree, folder: PurePosixPath) -> Iterator[PurePosixPath]:
    """Every name under the folder. One that is a link, or a folder withheld whole, is not entered."""
    try:
        names = list(os.scandir(tree.root / folder))
    except OSError:
        yield folder
        return
    for each in names:
        path = folder / each.name
        if each.is_dir(follow_symlinks=False) and not tree.objection(path):
            yield from _files(tree, path)
        elif not os.path.isdir(each) or tree.objection(path):
            yield path


def _is_among(path: PurePosixPath, reached: set[str]) -> bool:
    name = str(path)
    is_index = path.name in INDEXES and name.removesuffix(path.name) in reached
    return is_index or name in reached or f"{name}/" in reached
