"""Running the robot for a check."""

from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial

from eros.apps.check.fetchers import CheckFetcher, FolderFetcher
from eros.apps.check.findings import NEEDED_PARTS, CheckReport, judge
from eros.apps.check.targets import BuiltSite, CheckTarget
from eros.core.options import PARTS, RecordOptions
from eros.policy.links import Plan
from eros.policy.politeness import Politeness
from eros.policy.rules import Rules
from eros.protocol.discovery import Offer
from eros.robot.options import RobotOptions
from eros.robot.service import RobotWatch, run_robot
from eros.runtime.daemon import interruptible
from eros.runtime.state import claim
from eros.runtime.tasks import Reactor
from eros.store import checks, runs
from eros.store.location import Location

_FOLDER_CONNECTIONS = 4


async def check(
    target: CheckTarget, options: RobotOptions, reactor: Reactor, location: Location, watch: RobotWatch
) -> CheckReport:
    await crawl(reactor, location, target, options, watch)
    return judge(location, target)


async def crawl(
    reactor: Reactor,
    location: Location,
    target: CheckTarget,
    options: RobotOptions,
    watch: RobotWatch | None = None,
) -> None:
    """Reads the target's pages afresh into the store, and asks once for all else that they name."""
    starts, run = target.starts(), partial(run_robot, reactor, location, watch=watch)
    kept = _make_ready(location, afresh=True).summary.parts
    parts = tuple(
        part for part in PARTS if part in NEEDED_PARTS or part in options.summary.get("parts", kept)
    )
    plan = Plan(
        rules=Rules(extensions=(), exclude=target.ignore, mazes=options.plan.rules.mazes),
        probe=target.may_ask,
    )
    options = replace(options, summary={**options.summary, "parts": parts}, plan=plan)
    if not isinstance(target, BuiltSite):
        fetcher = partial(
            CheckFetcher, target, options.eros.host if isinstance(options.eros, Offer) else None
        )
        await run(replace(options, fetcher=fetcher, refresh=True), starts)
        return

    from eros.apps.folder import FolderServer

    server = FolderServer(reactor, target.root)
    try:
        # The folder needs no pauses and other sites do, so each has a run of its own.
        alone = replace(target, offline=True)
        unpaced = replace(
            options,
            plan=replace(plan, probe=alone.may_ask),
            fetcher=partial(FolderFetcher, alone, server.url),
            politeness=Politeness(0),
            per_site=_FOLDER_CONNECTIONS,
            refresh=True,
            no_eros=True,
        )
        await run(unpaced, starts)
        if not target.offline:
            _make_ready(location, afresh=False)
            polite = replace(options, fetcher=partial(FolderFetcher, target, server.url), no_eros=True)
            await run(polite, starts[:1])
    finally:
        await server.close()


@interruptible()
def _make_ready(location: Location, *, afresh: bool) -> RecordOptions:
    """An earlier run chose which links to ask for, and by other rules. This blocks; nothing else runs yet."""
    lock = nullcontext() if location.database else claim(location.state)
    with lock, closing(location.open()) as db, db.writing():
        if afresh:
            checks.forget_probes(db)
        checks.reconsider_links(db)
        return runs.record_options(db)
