"""A site while the robot holds its lease: its address, its rules, and its news for the store."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from functools import partial

from twisted.logger import Logger

from eros.core import urls
from eros.core.addresses import Trust, is_numeric, is_public, passed_on
from eros.core.limits import KIB
from eros.core.robots import ROBOT, Robots
from eros.core.text import printable
from eros.fetch import Fetcher, FetchError, RobotsUnavailable
from eros.pages.pacer import Pacer
from eros.pages.site import PoliteSite
from eros.policy import logins, scope
from eros.policy.links import FoundLink, Role, unscored
from eros.policy.mazes import Mazes
from eros.policy.outcomes import Outcome
from eros.policy.politeness import ATTEMPTS, retry_after
from eros.policy.revisit import DAY
from eros.robot.options import RobotOptions
from eros.runtime.tasks import Offload
from eros.store.batches import Update
from eros.store.frontier import Entry
from eros.store.scopes import Feed
from eros.store.visits import Ending, LeasedSite

_DISALLOWED = "disallowed by robots.txt"

# RFC 9309, 2.4.
_ROBOTS_LIFE = DAY
# A longer pause is waited out in the store, which leaves room for another site.
_LONG_PAUSE = 60.0
# URLs, times the size of robots.txt. Less than this is done sooner than a thread would take it up.
_QUICKLY_SCREENED = 64 * KIB

_log = Logger()


class ActiveSite:
    """Whoever learns something of it changes `notes`, or adds to `outcomes`."""

    def __init__(
        self, stored: LeasedSite, options: RobotOptions, fetcher: Fetcher, pacer: Pacer, offload: Offload
    ) -> None:
        self.stored, self.lease, self.origin = stored, stored.lease, stored.lease.origin
        self.notes = copy(stored.notes)
        self.outcomes: list[Outcome] = []
        self.storing: Sequence[Outcome] = ()  # Those of the last update, until it is written.
        self.sign_outs: set[str] = set()  # The URLs that its pages have called so during this visit.
        self.robots = Robots.OPEN
        self.mazes = Mazes(options.plan.rules.mazes, self.notes.mazes)
        self.polite = PoliteSite(fetcher, pacer, options.politeness, self.origin, stored.trust)
        self.polite.not_before, self.polite.next_request = self.notes.not_before, stored.next_request
        self._options, self._fetcher, self._offload, self._clock = options, fetcher, offload, pacer.reactor
        self._address: str | None = None
        self._adopted: bytes | None = None  # The text of `robots`.
        self._written_notes = stored.notes
        self._update = Update(self.lease, Trust.PUBLIC)

    @property
    def trust(self) -> Trust:
        """What it passes on to the sites that it names."""
        return passed_on(self.stored.trust, self._address)

    @property
    def is_member(self) -> bool:
        """Whether the crawl has had credentials for it, in this run or before."""
        return self.notes.has_login > 0

    @property
    def may_be_member(self) -> bool:
        """Also if it has pages from a release that kept no note of credentials."""
        return bool(self.notes.has_login)

    @property
    def needs_a_break(self) -> bool:
        now: float = self._clock.seconds()
        return self.polite.not_before > now + _LONG_PAUSE or (self.notes.robots_at or 0) < now - _ROBOTS_LIFE

    @property
    def has_news(self) -> bool:
        return bool(self.outcomes or self._update.passed_over or self.notes != self._written_notes)

    def take_update(self) -> Update:
        update, self._update = self._update, Update(self.lease, Trust.PUBLIC)
        update.trust, update.next_request = self.trust, self.polite.next_request
        update.outcomes, self.outcomes = self.outcomes, []
        self.storing = update.outcomes
        self.notes.not_before = self.polite.not_before
        if self.mazes.is_changed:
            self.notes.mazes = self.mazes.dump()
        if self.notes != self._written_notes:
            update.notes = self._written_notes = copy(self.notes)
        return update

    def reopen_mazes(self) -> None:
        self._update.reopens_mazes = True

    def has_cookies(self) -> bool:
        return self._fetcher.has_cookies(self.origin)

    async def open(self, run_began: float) -> None:
        """Finds its address and its rules. Raises FetchError."""
        stored, read_at = self.stored, self.notes.robots_at
        if self._fetcher.has_credentials(self.origin):
            self.notes.has_login = 1
        self._address = self._update.address = await self._fetcher.locate(self.origin, stored.trust)
        is_stale = read_at is None or read_at < max(run_began, self._clock.seconds() - _ROBOTS_LIFE)
        if stored.cut_short or not is_stale:
            await self._adopt(stored.robots or b"")
        self.polite.open(self._address or self.lease.host)
        if stored.cut_short:
            self.polite.rest()
        if self.mazes.begin_resampling(self._clock.seconds()):
            self.reopen_mazes()
        if is_stale:
            await self.read_robots()

    async def read_robots(self) -> None:
        body = await self.polite.robots(self.notes.robots_failures)
        if self.stored.robots is None or self._adopted is None:  # A first robots.txt changes no terms.
            await self._adopt(body if self.stored.robots is None else self.stored.robots)
        before = self.robots.terms(ROBOT)
        await self._adopt(body)
        self._update.has_new_terms |= self.robots.terms(ROBOT) != before
        self.polite.keep_crawl_delay()
        self._update.robots = body
        self.notes.robots_at, self.notes.robots_failures, self.notes.probe = self._clock.seconds(), 0, None

    def unreachable(self, error: FetchError) -> Ending:
        """Arranges another try at the site, or gives up on it. Nothing is asked until robots.txt is read."""
        count, now = self.notes.robots_failures + 1, self._clock.seconds()
        if not error.passing or count >= ATTEMPTS:
            return self.give_up(str(error))
        if count == 1 and self.stored.trust is Trust.TYPED:  # Whoever typed it may have made a slip.
            _log.warn("{site}: {reason}; trying again", site=self.origin, reason=str(error))
        asked = retry_after(error.response, now) if isinstance(error, RobotsUnavailable) else None
        self.polite.not_before = max(
            self.polite.not_before, now + self._options.politeness.backoff(count, asked)
        )
        self.notes.robots_at, self.notes.robots_failures, self.notes.note = None, count, f"waiting: {error}"
        return Ending()

    def give_up(self, reason: str) -> Ending:
        _log.warn("{site} cannot be crawled: {reason}", site=self.origin, reason=reason)
        self.notes.robots_at, self.notes.robots_failures, self.notes.note = None, 0, printable(reason)
        return Ending(failure=self.notes.note)

    async def is_up(self) -> bool:
        """Many pages in a row have failed. The front page tells whether that is all of them."""
        if self.robots.allows(front := self.origin + "/", ROBOT):
            with suppress(FetchError):
                await self.polite.get(front, limit=KIB, wanted=lambda head: False)
        return not self.polite.troubles

    async def refusals(self, entries: list[Entry]) -> list[str | None]:
        """Why each is not to be fetched. Many URLs or a long robots.txt take time, and leave the reactor."""
        reasons = map(self._refusal, entries)
        is_quick = len(entries) * (KIB + len(self._adopted or b"")) <= _QUICKLY_SCREENED
        return list(reasons) if is_quick else await self._offload(partial(list, reasons))

    def allows(self, url: str) -> bool:
        """Whether a URL may be asked for on the way to another."""
        is_ours = urls.origin(url) == self.origin and self.robots.allows(url, ROBOT)
        return is_ours and not (self._options.plan.rules.exclusion(url) or self._signs_out(url))

    def pass_over(self, feeds: list[Feed]) -> None:
        """In their place come the sitemaps, but not under --depth or --topic, which go by paths."""
        options, revisits = self._options, self._options.plan.revisits
        # A server that has failed us, or whose key robots.txt lacks, may be back by the feed's next turn.
        until = self._clock.seconds() + (
            revisits.shortest if self.robots.offers or options.eros else revisits.every
        )
        self._update.passed_over = [(feed, until) for feed in feeds]
        if feeds and options.plan.rules.depth is None and options.topic is None:
            self._update.links = self._sitemaps()

    async def _adopt(self, body: bytes) -> None:
        if body != self._adopted:
            self.robots = await self._offload(partial(Robots.parse, body)) if body else Robots.OPEN
            self.polite.crawl_delay, self._adopted = self.robots.crawl_delay(ROBOT) or 0.0, body

    def _refusal(self, entry: Entry) -> str | None:
        """What the user typed is held to robots.txt alone."""
        rules, found = self._options.plan.rules, entry.found
        if not self.robots.allows(entry.url, ROBOT):
            return _DISALLOWED
        if found.start is not None:
            return None
        if found.role is Role.SITEMAP:  # The pages in a start URL's sitemaps are one click away.
            return rules.too_deep(1) if found.depth == 0 else None
        if self._signs_out(entry.url):
            return logins.SIGN_OUT
        return (
            rules.refusal(entry.url, found.depth) if found.role is Role.PAGE else rules.exclusion(entry.url)
        )

    def _signs_out(self, url: str) -> bool:
        return self.is_member and (url in self.sign_outs or logins.is_sign_out(url))

    def _sitemaps(self) -> list[FoundLink]:
        """A private copy of a site names its public self's sitemaps, which are of no use here."""
        is_copy = self._address is not None and not is_public(self._address)
        named = filter(None, (urls.resolve(self.origin + "/", each) for each in self.robots.sitemaps))
        near = (url for url in named if not is_copy or self._is_near(url))
        return list(unscored(near, self.origin + "/robots.txt", Role.SITEMAP))

    def _is_near(self, url: str) -> bool:
        host = urls.host(url)
        return not is_public(host) if is_numeric(host) else scope.same_domain(url, self.origin)
