"""What a server would give to robots and what it would withhold, found by running one that has no port."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from msgspec import Struct, structs
from twisted.internet.defer import CancelledError

from eros import summary
from eros.apps.survey import surveying, unreached
from eros.core.options import SummaryOptions
from eros.core.records import AVOID, Record
from eros.core.robots import ROBOT, Robots
from eros.protocol.parcel import ParcelHead, unpack
from eros.protocol.requests import Request
from eros.runtime.connection import Connection
from eros.runtime.tasks import Reactor
from eros.server.catalog import catalog, packing, passes
from eros.server.catalog.entries import CatalogEntry
from eros.server.publication import PublisherOptions
from eros.server.publisher import Publisher

_TITLES = SummaryOptions("C", keywords=0, words=0, parts=("title",))
_IN_A_PARCEL = 1000


class Line(Struct, frozen=True, omit_defaults=True):
    """Robots get the content of a URL, or a `notice` in its place, or nothing, if it is `withheld`.

    They are told to stay out of one that is `avoided`, and `disallow` would say so in robots.txt.
    """

    url: str
    status: int | None = None
    title: str | None = None
    notice: str | None = None
    withheld: str | None = None
    unmatched: tuple[str, ...] | None = None
    avoided: bool = False
    disallow: str | None = None
    nofollow: bool = False


class WalkProgress(Struct, frozen=True):
    found: int
    waiting: int


class Interrupted(Exception):
    """The preview was cancelled. `lines` tell of the URLs that it had come to."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines


async def preview(
    reactor: Reactor,
    options: PublisherOptions,
    robot: str,
    watch: Callable[[WalkProgress], None] = lambda _: None,
) -> list[Line]:
    """Raises ErosError if the site cannot be read."""
    async with surveying(reactor, options) as survey:
        publisher, finished = survey.publisher, None
        with suppress(CancelledError):
            finished = await survey.walk(lambda: publisher.database.run(_progress).addCallback(watch))
        await survey.stop()
        with closing(catalog.open_catalog(survey.state, read_only=True)) as db:
            entries = list(catalog.entries(db, "listed AND key LIKE 'http%'"))
        lines = _with_rules([*_lines(survey.state, publisher, robot, entries)], publisher)
    if options.root and finished:
        left = unreached(
            publisher.options, publisher.walk.robots, [each.url for each in lines], finished.truncated
        )
        lines += (Line(url, withheld=reason) for url, reason in left)
    lines.sort(key=lambda line: line.url)
    if not finished:
        raise Interrupted(lines)
    return lines


def _progress(db: Connection) -> WalkProgress:
    last = passes.last(db)
    return WalkProgress(last.found if last else 0, db.value("SELECT count(*) FROM frontier WHERE state > 0"))


def _lines(state: Path, publisher: Publisher, robot: str, entries: list[CatalogEntry]) -> Iterator[Line]:
    """They are packed as for a robot, so that the same rules decide."""
    reasons = {entry.url: entry.withheld for entry in entries}
    request = Request(publisher.site, robot, _TITLES)
    head = ParcelHead(site=publisher.site, options=_TITLES, summarizer=summary.VERSION)
    for start in range(0, len(entries), _IN_A_PARCEL):
        some = entries[start : start + _IN_A_PARCEL]
        answer = packing.pack(state, request, publisher.walk.robots_txt, head, some)
        for record in unpack(answer.data, publisher.site).records:
            if record.verdict:
                reason = reasons.get(record.url) or f"robots.txt disallows it to {robot}"
                yield Line(record.url, withheld=reason, avoided=record.verdict == AVOID)
            else:
                nofollow = "nofollow" in (record.robots or ())
                yield Line(
                    record.url,
                    record.status,
                    record.title,
                    _notice(record),
                    unmatched=record.unmatched,
                    nofollow=nofollow,
                )


def _with_rules(lines: list[Line], publisher: Publisher) -> list[Line]:
    """A rule must close no page outside the mazes, as robots.txt cannot say all that a shape can."""
    given = (line.url for line in lines if not (line.notice or line.withheld))
    wanted = [url for url in given if not publisher.is_in_maze(url)]

    @cache
    def if_harmless(rule: str) -> Robots:
        robots = Robots.parse(f"User-agent: *\nDisallow: {rule}".encode())
        return robots if all(robots.allows(url, ROBOT) for url in wanted) else Robots.OPEN

    def with_rule(line: Line) -> Line:
        maze = publisher.walk.mazes.covering(line.url)
        globs = (glob.removeprefix(publisher.site) for glob in publisher.options.mazes.maze)
        rules = [
            *("/" + glob.lstrip("/").rstrip("*") for glob in globs),
            *(maze[0].robots_rules() if maze else ()),
        ]
        closing = (rule for rule in rules if not if_harmless(rule).allows(line.url, ROBOT))
        return structs.replace(line, disallow=next(closing, None))

    return [with_rule(line) if line.avoided else line for line in lines]


def _notice(record: Record) -> str | None:
    if record.has_content:
        return None
    return (
        f"redirects to {record.location}" if record.location else record.skipped or f"status {record.status}"
    )
