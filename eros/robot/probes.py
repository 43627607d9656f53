"""Requests made only to understand a site: for URLs that it cannot have, and behind its redirects."""

from msgspec import json
from twisted.internet.defer import DeferredLock

from eros import summary
from eros.core import urls
from eros.core.errors import ErosError
from eros.core.responses import Response
from eros.core.robots import ROBOT
from eros.policy import logins, soft404
from eros.policy.traits import Traits
from eros.robot.kit import Kit
from eros.robot.reading import read_page
from eros.robot.site import ActiveSite
from eros.store import sites


class Probes:
    def __init__(self, kit: Kit, site: ActiveSite) -> None:
        self._kit, self._site = kit, site
        self._asking = DeferredLock()

    async def follow(self, url: str | None, hops: int = 4) -> Response | None:
        """The last answer on the way from a URL, as far as that stays on the site and is allowed."""
        kit, site, response = self._kit, self._site, None
        for _ in range(hops):
            if not url or urls.origin(url) != site.lease.origin:
                break
            url = urls.without_credentials(url)
            if not site.robots.allows(url, ROBOT) or kit.options.plan.rules.exclusion(url):
                break
            if site.is_member and logins.is_sign_out(url):
                break
            response = await site.get(url, limit=kit.options.max_size, wanted=summary.wanted)
            url = response.location
        return response

    async def is_soft_404(self, url: str, traits: Traits) -> bool:
        for made_up in soft404.probe_urls(url, traits):
            probe = await self._asking.run(self._answer, made_up)
            if probe and soft404.is_missing(url, traits, probe):
                return True
        return False

    async def _answer(self, made_up: str) -> Traits | None:
        site = self._site
        answers = json.decode(site.stored.probe or "{}", type=dict[str, Traits | None])
        if made_up not in answers and len(answers) < soft404.MOST_PROBES:
            answers[made_up] = await self._ask(made_up)
            site.stored = site.stored._replace(probe=(kept := json.encode(answers).decode()))
            await self._kit.database.run(sites.keep_probe, site.lease, kept)
        return answers.get(made_up)

    async def _ask(self, made_up: str) -> Traits | None:
        """None if the site owns up to a 404."""
        kit = self._kit
        try:
            if (response := await self.follow(made_up)) and response.status == 200:
                return (await kit.workers.run(read_page, response, kit.summary, kit.recipe.selectors)).traits
        except ErosError:
            pass
        return None
