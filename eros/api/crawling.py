"""`eros.crawl`."""

from collections.abc import AsyncGenerator, Generator, Iterable, Mapping
from contextlib import closing, suppress
from functools import partial
from typing import Any, Literal

from eros.api.keywords import FilePath, read_keywords, typed_urls
from eros.cli import child
from eros.cli.starts import Starts, read_starts
from eros.core.configuration import Choices, build
from eros.core.errors import ErosError, UsageError
from eros.core.options import SummaryType
from eros.core.records import Record
from eros.core.urls import as_typed
from eros.policy.rendering import RenderMode
from eros.policy.scope import ScopeName
from eros.robot.options import CrawlOptions, DaemonOptions
from eros.robot.service import RobotWatch, run_robot
from eros.robot.success import require_success
from eros.runtime.tasks import Reactor
from eros.store.changes import ChangeCursor
from eros.store.location import Location
from eros.store.reader import reading
from eros.store.stream import PageStream


class Crawl(Generator[Record, None, None]):
    """The pages of a crawl, for one `for` loop or one `async for` loop."""

    def __init__(self, steps: Generator[Record | None, None, None]) -> None:
        self._steps = steps

    def send(self, value: None, /) -> Record:
        while (page := self._steps.send(value)) is None:
            pass
        return page

    def throw(self, *exception: Any) -> Record:
        return self._steps.throw(*exception) or next(self)

    def __aiter__(self) -> AsyncGenerator[Record, None]:
        return child.without_blocking(self._steps)


def crawl(
    *urls: str | Iterable[str],
    state: FilePath | None = None,
    database: str | None = None,
    config: FilePath | None = None,
    refresh: bool | None = None,
    # Which pages
    scope: ScopeName | None = None,
    max_pages: int | None = None,
    depth: int | None = None,
    include: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] | None = None,
    skip_extensions: str | Iterable[str] | None = None,
    skip_dynamic: bool | None = None,
    maze: str | Iterable[str] | None = None,
    no_mazes: bool | None = None,
    strategy: str | None = None,
    topic: str | None = None,
    # What is kept of each
    type: SummaryType | None = None,
    keywords: int | None = None,
    words: int | Literal["all"] | None = None,
    parts: str | Iterable[str] | None = None,
    markdown: bool | None = None,
    select: str | None = None,
    drop: str | None = None,
    field: Mapping[str, str] | str | Iterable[str] | None = None,
    assets: bool | None = None,
    # How they are fetched
    render: RenderMode | None = None,
    wait_for: str | None = None,
    click: str | Iterable[str] | None = None,
    render_timeout: float | None = None,
    browser: FilePath | None = None,
    delay: float | None = None,
    delay_factor: float | None = None,
    per_site: int | None = None,
    connections: int | None = None,
    timeout: float | None = None,
    max_size: int | None = None,
    contact: str | None = None,
    ca_file: FilePath | None = None,
    header: Mapping[str, str] | str | Iterable[str] | None = None,
    auth: tuple[str, str] | str | None = None,
    login: str | None = None,
    login_field: Mapping[str, str] | str | Iterable[str] | None = None,
    cookies: FilePath | None = None,
    eros: str | None = None,
    no_eros: bool | None = None,
    audit: int | None = None,
    purpose: str | None = None,
    patience: float | None = None,
) -> Crawl:
    """Crawls from these URLs, and yields each page with content once, as it comes: to `for` or `async for`.

    The keywords are the options of `eros crawl`; None leaves an option at its default. The crawl begins with
    the iteration, and ends when that is done or dropped. Its state is temporary unless one is given.

    A mistake in the arguments raises UsageError at once. A crawl that fails raises ErosError from the loop.
    """
    given = {name: value for name, value in locals().items() if name != "urls"}
    choices = read_keywords(CrawlOptions, given, DaemonOptions)
    options = build(CrawlOptions, choices)
    named = Starts(iter(typed_urls(urls, as_typed)), options.scope)
    starts = named or read_starts(options.urls, options.scope)
    location = options.location if options.given_location else None
    if not starts:
        if not location:
            raise UsageError("give a URL to start from, or the state of a crawl to resume")
        location.open_to_read().close()
    return Crawl(_steps(starts, choices, location))


async def _crawl(
    starts: Starts, choices: Choices, reactor: Reactor, location: Location, watch: RobotWatch
) -> None:
    robot = await run_robot(reactor, location, build(CrawlOptions, choices).robot, starts, watch=watch)
    require_success(location, starts, robot.tally)


def _steps(
    starts: Starts, choices: Choices, location: Location | None
) -> Generator[Record | None, None, None]:
    """The pages, and None each moment while there is none."""
    since = _cursor(location) if location else ChangeCursor()
    with child.running(partial(_crawl, starts, choices), location) as robot:
        while not (robot.has_store or robot.result):
            robot.listen()
            yield None
        if robot.has_store:
            with closing(robot.location.open_to_read()) as db:
                stream = PageStream(db, since)
                while not robot.result:
                    robot.listen()
                    yield None
                    yield from stream.new_pages()
                yield from stream.rest()
        if robot.result and robot.result.error:
            raise robot.result.error


def _cursor(location: Location) -> ChangeCursor:
    """What earlier runs stored is given last, since this run may yet change it."""
    # If more is wrong than that the crawl is new, the robot will say so.
    with suppress(ErosError), reading(location) as reader:
        return reader.changes.end()
    return ChangeCursor()
