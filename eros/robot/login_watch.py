"""Noticing, during a visit, that a site has begun to turn a member away."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from cachetools import LRUCache
from msgspec.structs import replace
from twisted.internet.defer import DeferredLock

from eros.core import urls
from eros.core.errors import ErosError
from eros.core.reasons import FailReason
from eros.core.responses import Response
from eros.pages.reader import PageReader
from eros.policy import logins
from eros.policy.judge import Failed, Retry
from eros.policy.links import Role
from eros.policy.logins import LoginSign, Weight
from eros.policy.outcomes import Failure
from eros.robot.reading import ParsedPage
from eros.robot.site import ActiveSite
from eros.store.frontier import Entry
from eros.store.keys import number

# Gives some other pages that the crawl holds, each with the key of its content.
HeldNear = Callable[[str], Awaitable[list[tuple[str, int]]]]

# One or two pages may be for staff alone.
_SEVERAL = 3
# After so many comparisons that found nothing, they are made ever more rarely.
_FREE_COMPARISONS = 8
_ANSWERS_REMEMBERED = 256


class LoginWatch:
    """An answer with a sign of a login is not believed if pages that ought to differ give it too."""

    def __init__(self, site: ActiveSite, reader: PageReader[ParsedPage], held_near: HeldNear) -> None:
        self._site, self._reader, self._held_near = site, reader, held_near
        self._turn = DeferredLock()
        self._doubts = 0
        self._last_served: list[tuple[str, int]] = []
        # By answer: the pages that gave it, each with its URL if it was believed.
        self._alike = LRUCache[str, dict[str, str | None]](_ANSWERS_REMEMBERED)
        self._lockouts: set[str] = set()
        self._misread: list[str] = []

    async def check(
        self, entry: Entry, response: Response, page: ParsedPage | Failed, is_outdated: Callable[[], bool]
    ) -> ParsedPage | Failed:
        """The page as it is, or the failure that takes its place.

        `is_outdated` says whether the robot has signed in again since it asked.
        """
        if not self._site.may_be_member or entry.found.role is Role.PROBE:
            return page
        if isinstance(page, ParsedPage):
            self._site.sign_outs.update(page.sign_outs if self._site.is_member else ())
        is_loss = entry.held not in (None, _key(page))
        if not (is_loss or self._site.is_member) or logins.is_sign_in(entry.url):
            return page
        if sign := await self._sign(response, page, is_loss):
            return await self._turn.run(self._weigh, entry, response.status, page, sign, is_loss, is_outdated)
        if entry.found.role is Role.PAGE and (key := _key(page)) is not None:
            self._last_served = [(entry.url, key)]
        return page

    def is_refusal(self, answer: object) -> bool:
        """Whether it is a 401 or 403 that is for `check` to weigh."""
        return self._site.may_be_member and isinstance(answer, Failed) and bool(_own_sign(answer))

    def forget_answers(self) -> None:
        """The robot has signed in again."""
        self._doubts = 0
        self._lockouts.clear()
        self._alike.clear()

    def second_thoughts(self) -> list[Failure]:
        """For the pages that were believed before others gave the same answer."""
        return [Failure(url, Failed(logins.EXPIRED, retry=Retry.AFTER_LOGIN)) for url in self._misread]

    async def _weigh(
        self,
        entry: Entry,
        status: int,
        page: ParsedPage | Failed,
        sign: LoginSign,
        is_loss: bool,
        is_outdated: Callable[[], bool],
    ) -> ParsedPage | Failed:
        locked_out = Failed(logins.EXPIRED, status, Retry.AFTER_LOGIN)
        if is_outdated():
            return locked_out
        is_plain, is_start = sign.weight is Weight.PLAIN, entry.found.start is not None
        if self._site.is_member:
            if is_loss and (is_plain or status == 403):
                return locked_out
            if is_start and status in logins.STATUS_SIGNS:  # The next run tries it again anyway.
                return page
            if is_start and is_plain:
                return locked_out
        alike = self._alike.setdefault(sign.answer, {})
        # A page of its own that has a form is the same page under any query.
        name = entry.url if is_plain else urls.path(entry.url)
        is_common = sign.weight is not Weight.SLIGHT and len({*alike, name}) >= _SEVERAL
        if sign.answer in self._lockouts or is_common or await self._others_give(sign, entry, is_loss):
            self._lockouts.add(sign.answer)
            self._misread += filter(None, self._alike.pop(sign.answer, {}).values())
            return locked_out
        if is_outdated():  # The other pages were compared in a new session.
            return locked_out
        if self._site.is_member and isinstance(page, Failed):
            page = replace(page, retry=Retry.NEXT_RUN)
        elif self._site.is_member and is_plain and not (isinstance(page, ParsedPage) and page.login_sign):
            page = replace(locked_out, retry=Retry.NEXT_RUN)
        if len(alike) < _SEVERAL:
            alike[name] = None if isinstance(page, Failed) else entry.url
        return page

    async def _others_give(self, sign: LoginSign, entry: Entry, is_loss: bool) -> bool:
        """Whether a page that had other content now gives the same answer."""
        if entry.held is not None and not is_loss:
            return False
        self._doubts += 1
        if self._doubts > _FREE_COMPARISONS and self._doubts.bit_count() > 1:
            return False
        for url, key in await self._held_near(entry.url) if is_loss else self._last_served:
            with suppress(ErosError):
                if response := await self._reader.follow(url, hops=1):
                    page = await self._reader.parse(response, self._reader.parse_probe)
                    theirs = _key(page) != key and await self._sign(response, page, is_loss=True)
                    if theirs and theirs.answer == sign.answer:
                        return True
        return False

    async def _sign(self, response: Response, page: ParsedPage | Failed, is_loss: bool) -> LoginSign | None:
        if isinstance(page, Failed) or not (target := page.record.location or page.script_target):
            return _own_sign(page)
        url, is_temporary = response.url, response.status not in (301, 308)
        if not (is_loss or is_temporary or logins.leads_to_sign_in(url, target)):
            return None
        end = None
        with suppress(ErosError):
            if behind := await self._reader.follow(target):
                end = await self._reader.parse(behind, self._reader.parse_probe)
        is_read = isinstance(end, ParsedPage) and bool(end.traits and end.traits.length)
        sign = _own_sign(end) if end else None
        return logins.redirect_sign(url, target, sign, is_read=is_read, is_temporary=is_temporary)


def _own_sign(page: ParsedPage | Failed) -> LoginSign | None:
    if isinstance(page, Failed):  # A challenge has another reason, whatever its status.
        return logins.STATUS_SIGNS.get(page.status or 0) if FailReason.HTTP.match(page.reason) else None
    if page.login_sign and page.login_sign.weight is not Weight.PLAIN and page.traits and page.traits.apology:
        return None  # Missing pages are all alike too.
    return page.login_sign or logins.STATUS_SIGNS.get(page.record.status or 0)


def _key(page: ParsedPage | Failed) -> int | None:
    return number(page.record.hash) if isinstance(page, ParsedPage) and page.record.hash else None
