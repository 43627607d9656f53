"""Reading some pages, and following none of their links."""

from collections.abc import Iterable
from dataclasses import replace

from eros.core.errors import ErosError
from eros.core.records import Record
from eros.policy.links import Plan
from eros.policy.rules import Rules
from eros.policy.scope import Start
from eros.robot.options import RobotOptions
from eros.robot.service import Robot, RobotWatch, run_robot
from eros.robot.success import trouble
from eros.runtime.spare import SpareWorker
from eros.runtime.tasks import Reactor
from eros.store.location import Location
from eros.store.reader import reading


async def get_pages(
    starts: Iterable[Start],
    options: RobotOptions,
    reactor: Reactor,
    location: Location,
    watch: RobotWatch,
    spare: SpareWorker | None = None,
) -> Robot:
    """Reads them into a new store. A redirect may lead anywhere."""
    anywhere = [start._replace(scope="web") for start in starts]
    options = replace(options, plan=Plan(rules=Rules(depth=0, extensions=())))
    return await run_robot(reactor, location, options, anywhere, watch=watch, spare=spare)


async def get_page(
    start: Start, options: RobotOptions, reactor: Reactor, location: Location, watch: RobotWatch
) -> Record:
    """The record at the end of its redirects. Raises ErosError if there is none, or it is an error."""
    await get_pages([start], options, reactor, location, watch)
    with reading(location, duplicates=False) as reader:
        if reason := trouble(reader, start.url):
            raise ErosError(reason)
        return reader.follow(start.url)[-1]
