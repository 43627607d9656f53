"""Keeping a visit out of its site's mazes, and learning them from the pages that it fetches."""

from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from eros.core import urls
from eros.core.records import LISTINGS, Record
from eros.policy.links import Plan, Role, onward
from eros.policy.outcomes import Arrival
from eros.robot.site import ActiveSite
from eros.runtime.database import Database
from eros.runtime.tasks import Reactor
from eros.store import mazes as stored
from eros.store.frontier import Entry


@dataclass(eq=False)
class MazeGuard:
    reactor: Reactor
    database: Database
    site: ActiveSite
    plan: Plan

    async def refusal(self, entry: Entry) -> str | None:
        """A start URL is never avoided, and a page that is held is kept up to date."""
        mazes, found = self.site.mazes, entry.found
        if found.start is not None or found.role is not Role.PAGE or not entry.is_new or entry.attempts:
            return None
        needed = mazes.needed_originals(entry.url)
        if needed and len(await self._unknown(needed)) == len(needed):
            return None
        return mazes.avoid(entry.url, self.reactor.seconds())

    async def learn(self, entry: Entry, page: Record) -> frozenset[str]:
        """Returns the page's links that are to wait for the plain ones."""
        mazes, within = self.site.mazes, self.site.origin + "/"
        listed = (urls.tidy(link) for link in page.links or () if link.startswith(within))
        is_start_listing = entry.found.start is not None and page.skipped in LISTINGS
        if (entry.found.role is Role.SITEMAP or is_start_listing) and mazes.exempt(listed):
            self.site.reopen_mazes()
        if entry.found.role is not Role.PAGE or not mazes.is_learning:
            return frozenset()
        links = urls.all_tidy([link for link in onward(page) if link.startswith(within)])
        if mazes.is_sample(page.url):
            original, unknown = await self._first_held(mazes.compared_with(page)), await self._unknown(links)
            # The opening words of two pages may well be the same.
            compared = page if self.plan.summary.words is None else replace(page, text=None)
            if mazes.learn(compared, original, unknown, self.reactor.seconds(), again=not entry.is_new):
                self.site.reopen_mazes()
        mazes.notice(page.url, links, is_indexed=page.has_content)
        return mazes.late_among(links)

    async def _first_held(self, candidates: list[str]) -> Record | None:
        unwritten = {record.url: record for record in self._unwritten()}
        fresh = next((unwritten[url] for url in candidates if url in unwritten), None)
        return fresh or await self.database.run(stored.first_held, candidates)

    async def _unknown(self, links: Collection[str]) -> list[str]:
        offered = urls.all_tidy([*set().union(*map(onward, self._unwritten()))])
        return await self.database.run(stored.unknown, set(links).difference(offered))

    def _unwritten(self) -> list[Record]:
        outcomes = *self.site.storing, *self.site.outcomes
        return [outcome.record for outcome in outcomes if isinstance(outcome, Arrival)]
