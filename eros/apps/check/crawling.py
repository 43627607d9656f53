"""The steps of a check, and the robot's part in them."""

from collections.abc import Collection
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from eros.apps.check.fetchers import CheckFetcher, FolderFetcher, OutsideFetcher
from eros.apps.check.files import FileChecker
from eros.apps.check.findings import CheckReport
from eros.apps.check.inputs import Inputs
from eros.apps.check.stored import NEEDED_PARTS, Bodies, judge
from eros.apps.check.targets import NOWHERE, BuiltSite, CheckTarget
from eros.core import urls
from eros.core.addresses import Trust
from eros.core.options import PARTS, RecordOptions
from eros.policy.admission import Referral
from eros.policy.links import Plan, Role, unscored
from eros.policy.politeness import Politeness
from eros.policy.rules import Rules
from eros.policy.scope import Reach
from eros.protocol.discovery import Offer
from eros.robot.options import RobotOptions
from eros.robot.service import RobotWatch, run_robot
from eros.runtime.connection import Connection
from eros.runtime.daemon import interruptible
from eros.runtime.state import claim
from eros.runtime.tasks import Reactor
from eros.store import checks, links, runs, sites
from eros.store.checks import LastTry
from eros.store.location import Location
from eros.store.reader import reading

_FOLDER_CONNECTIONS = 4


async def check(
    target: CheckTarget | Inputs,
    options: RobotOptions,
    reactor: Reactor,
    location: Location,
    watch: RobotWatch | None = None,
    *,
    is_kept: bool = False,
) -> CheckReport:
    """Raises ErosError if there is nothing to check. Reading and judging block; nothing else runs then.

    FileChecker are judged without a crawl, so a folder gets one only if the state `is_kept`.
    """
    if isinstance(target, Inputs):
        if is_kept and target.served:
            await _crawl(target.served, options, Bodies(), reactor, location, watch)
        return await _check_files(target, options, reactor, location, watch)
    bodies = Bodies()
    if target.url:
        await _crawl(target, options, bodies, reactor, location, watch)
    with interruptible():
        return judge(location, target, bodies)


async def _check_files(
    inputs: Inputs, options: RobotOptions, reactor: Reactor, location: Location, watch: RobotWatch | None
) -> CheckReport:
    """The robot is given only the URLs that lead elsewhere."""
    files, site = FileChecker(inputs, options.max_size), inputs.site(Path())
    with interruptible():
        files.read()
        if not files.outside:
            return files.judge(lambda url: LastTry())
        with closing(location.open()) as db:
            db.transact(_add_probes, files.outside, reactor.seconds())
            kept = runs.record_options(db).summary.parts
    options = replace(_for_check(options, site, kept), fetcher=partial(OutsideFetcher, site), no_eros=True)
    await run_robot(reactor, location, options, (), watch=watch)
    with interruptible(), reading(location, duplicates=False) as reader:
        return files.judge(reader.checks.last_try)


def _add_probes(db: Connection, named: Collection[str], now: float) -> None:
    """Files are trusted as a site on loopback is: they may link to one."""
    found = [*unscored(sorted(named), NOWHERE, Role.PROBE)]
    locked = sites.lock(db, {urls.origin(link.url) for link in found})
    referral = Referral(urls.origin(NOWHERE), Trust.LOCAL, Reach.NONE, found)
    links.add(db, [referral], locked, Plan(probe=lambda url: True), now)


def _for_check(options: RobotOptions, target: CheckTarget, kept: Collection[str]) -> RobotOptions:
    parts = tuple(
        part for part in PARTS if part in NEEDED_PARTS or part in options.summary.get("parts", kept)
    )
    plan = Plan(
        rules=Rules(extensions=(), exclude=target.ignore, mazes=options.plan.rules.mazes),
        probe=target.may_ask,
    )
    return replace(options, summary={**options.summary, "parts": parts}, plan=plan)


async def _crawl(
    target: CheckTarget,
    options: RobotOptions,
    bodies: Bodies,
    reactor: Reactor,
    location: Location,
    watch: RobotWatch | None,
) -> None:
    """Reads the target's pages afresh into the store, and asks once for all else that they name."""
    starts, run = target.starts(), partial(run_robot, reactor, location, watch=watch)
    options = _for_check(options, target, _make_ready(location, afresh=True).summary.parts)
    if not isinstance(target, BuiltSite):
        server_host = options.eros.host if isinstance(options.eros, Offer) else None
        fetcher = partial(CheckFetcher, target, server_host, bodies)
        await run(replace(options, fetcher=fetcher, refresh=True), starts)
        return

    from eros.apps.folder import FolderServer

    server = FolderServer(reactor, target.root)
    try:
        # The folder needs no pauses and other sites do, so each has a run of its own.
        alone = replace(target, offline=True)
        unpaced = replace(
            options,
            plan=replace(options.plan, probe=alone.may_ask),
            fetcher=partial(FolderFetcher, alone, server.url, bodies),
            politeness=Politeness(0),
            per_site=_FOLDER_CONNECTIONS,
            refresh=True,
            no_eros=True,
        )
        await run(unpaced, starts)
        if not target.offline:
            _make_ready(location, afresh=False)
            polite = replace(
                options, fetcher=partial(FolderFetcher, target, server.url, bodies), no_eros=True
            )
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
