"""The tools and choices that every visit of one robot shares."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace
from twisted.internet.defer import Deferred

from eros.client import UDPClient as Client
from eros.core.options import PARTS, SummaryOptions
from eros.fetch import Fetcher
from eros.pages.pacer import Pacer
from eros.robot.batches import Batches
from eros.robot.options import RobotOptions
from eros.runtime.database import Database
from eros.runtime.tasks import Reactor
from eros.runtime.workers import Workers
from eros.store.pages import Intake
from eros.store.runs import Recipe


@dataclass(frozen=True, eq=False)
class Kit:
    """`offload` calls a function away from the reactor. `authorize` is told of each site before a visit."""

    reactor: Reactor
    options: RobotOptions
    recipe: Recipe
    database: Database
    workers: Workers
    fetcher: Fetcher
    client: Client
    pacer: Pacer
    offload: Callable[[Callable[[], Any]], Deferred[Any]]
    authorize: Callable[[str], Awaitable[None]]
    name: str  # by which the store knows this robot

    @cached_property
    def summary(self) -> SummaryOptions:
        """What is read of each page: what the crawl keeps, and what the robot needs to go on."""
        kept = self.recipe.summary
        needed = {*kept.parts, *self.options.plan.strategy.parts, *(["assets"] * self.recipe.assets)}
        parts = tuple(part for part in PARTS if part in needed)
        return replace(kept, type="A" if kept.type == "C" else kept.type, parts=parts)

    @cached_property
    def batches(self) -> Batches:
        return Batches(self.options.plan.strategy, self.database, self.offload)

    @cached_property
    def intake(self) -> Intake:
        kept = self.recipe.summary
        unwanted = tuple(part for part in self.options.plan.strategy.parts if part not in kept.parts)
        return Intake(self.options.plan, kept.words is None, unwanted)
