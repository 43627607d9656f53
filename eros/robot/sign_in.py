"""Signing in by a site's own form, and again when the session has ended."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any
from urllib.parse import unquote_plus

from cachetools import LRUCache
from msgspec.structs import replace
from twisted.internet.defer import DeferredLock
from twisted.logger import Logger

from eros.core import urls
from eros.core.addresses import Trust, passed_on
from eros.core.errors import ErosError
from eros.core.reasons import FailReason
from eros.core.responses import GONE, Headers, Response
from eros.core.text import printable
from eros.fetch import Fetcher, FetchOptions
from eros.pages.browser import Browser
from eros.pages.loader import Loader, PageRights
from eros.pages.site import PoliteSite
from eros.pages.tab import BrowserRequest, NoField
from eros.policy.politeness import PASSING
from eros.robot import forms
from eros.robot.forms import NoForm, Submission
from eros.runtime.tasks import Reactor
from eros.runtime.workers import Workers

_REDIRECTS = 10
_REPEATING = 307, 308
# A session that has brought no page is not replaced sooner.
_PAUSE_SECONDS = 300.0
# After so many new sessions that were turned away too, the site is known to have pages for staff alone.
_NEEDLESS_TRIES = 3
# A redirect that sets no cookie may be a refusal of the password.
_UNPROVEN_TRIES = 2
_URLS_REMEMBERED = 1000
_REASON_LENGTH = 300
_NO_SIGN = "the site opened no session and still asks for a login, so the password may be wrong"

_log = Logger()


class LoginRefused(ErosError):
    """Another try could lock the account."""


class SignIn:
    """One session serves all start sites. `session` counts the tries, and changes as soon as one begins."""

    def __init__(
        self,
        reactor: Reactor,
        options: FetchOptions,
        fetcher: Fetcher,
        workers: Workers,
        browser: Browser | None,
        loader: Loader,
    ) -> None:
        self.session = 0
        self._reactor, self._fetcher, self._workers = reactor, fetcher, workers
        self._browser, self._loader = browser, loader
        self._url, self._fields = options.login or "", dict(options.login_fields)
        self._lock = DeferredLock()
        self._failure: ErosError | None = None
        self._not_before = 0.0
        self._opened_for = LRUCache[str, int](_URLS_REMEMBERED)
        self._needless = 0
        self._has_succeeded = False
        self._has_given_cookies = bool(options.given_cookies) or "cookie" in dict(options.headers)
        self._is_doubtful = False  # The site gave no sign that it took the password.
        self._set_no_cookie = False
        self._unproven = 0  # Such sign-ins after a lockout, since one last opened the page that it was for.
        self._asked_twice = LRUCache[str, None](_URLS_REMEMBERED)

    async def begin(self, site: PoliteSite) -> None:
        """Comes before each visit to a site. Raises ErosError."""
        if not self._serves(site):
            return
        async with self._lock:
            if not self.session or (self._failure and self._may_try):
                await self._try(site)
            # After a passing failure to renew it, the crawl still gets what needs no login.
            if self._failure and (isinstance(self._failure, LoginRefused) or not self._has_succeeded):
                raise self._failure

    async def session_for(self, site: PoliteSite) -> int | None:
        """None for a site that has no login. It waits, since a request could spoil a sign-in's cookies."""
        if not self._serves(site):
            return None
        async with self._lock:
            return self.session

    def note_page(self, url: str, session: int | None) -> None:
        """A session has brought a page."""
        if self._opened_for.pop(url, None):
            self._unproven = 0
        self._asked_twice.pop(url, None)
        if session == self.session:
            self._not_before = 0.0

    async def renew(self, site: PoliteSite, url: str, session: int, *, is_sure: bool) -> bool:
        """Whether to ask again for a URL that was turned away. It may be that the `session` has ended."""
        async with self._lock:
            if self._is_doubtful:
                if is_sure and not self._failure:
                    self._failure = LoginRefused(f"cannot sign in at {self._url}: {_NO_SIGN}")
                    _log.warn("{failure}", failure=str(self._failure))
                return False
            if self._opened_for.pop(url, None) == session:
                # Other requests may have used up a short session before this one's turn came.
                if not is_sure or self._set_no_cookie or url in self._asked_twice:
                    self._needless += 1
                    return False
                self._asked_twice[url] = None
            is_worth_it = self._unproven < _UNPROVEN_TRIES and (is_sure or self._needless < _NEEDLESS_TRIES)
            if session == self.session and self._may_try and is_worth_it:
                self._unproven += is_sure and self._set_no_cookie
                await self._try(site)
                self._opened_for[url] = self.session
                if self._failure:
                    _log.warn("{failure}", failure=str(self._failure))
            return session != self.session and not self._failure

    def _serves(self, site: PoliteSite) -> bool:
        return bool(self._url) and self._fetcher.has_credentials(site.origin)

    @property
    def _may_try(self) -> bool:
        return not isinstance(self._failure, LoginRefused) and self._reactor.seconds() >= self._not_before

    async def _try(self, site: PoliteSite) -> None:
        self.session += 1
        self._not_before = self._reactor.seconds() + _PAUSE_SECONDS
        self._failure = ErosError(f"signing in at {self._url} was interrupted")
        try:
            await site.in_one_turn(lambda get: self._sign_in())
        except ErosError as error:
            kind = LoginRefused if isinstance(error, LoginRefused) else ErosError
            self._failure = kind(f"cannot sign in at {self._url}: {printable(str(error)[:_REASON_LENGTH])}")
        else:
            self._failure, self._has_succeeded = None, True

    async def _sign_in(self) -> None:
        self._fetcher.forget_sessions()  # A site may show no form to one who is still signed in.
        trust = passed_on(Trust.TYPED, await self._fetcher.locate(self._url, Trust.TYPED))
        get = partial(self._get, trust)
        try:
            answers = await (
                self._by_browser(self._browser, get, trust) if self._browser else self._by_http(get)
            )
        except (NoForm, NoField) as error:
            if not (self._has_given_cookies and self.session == 1):
                raise
            _log.warn("Going on with the given cookies, without signing in: {error}", error=str(error))
            return
        first, last = answers[0], answers[-1]
        if first.status in PASSING or first.status >= 500:
            raise ErosError(FailReason.HTTP(first.status))
        reason = await self._workers.run(forms.refusal, last, frozenset(self._fields))
        # The page that a good login leads to may well be missing.
        if not reason and (first.status >= 400 or last.status == 401):
            reason = FailReason.HTTP(max(first.status, last.status))
        if reason:
            for value in filter(None, self._fields.values()):  # A site may repeat what it was sent.
                reason = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "***", reason)
            raise LoginRefused(reason)

    async def _by_http(self, get: Callable[..., Awaitable[Response]]) -> list[Response]:
        """The answer to the form, and those on the way from there."""
        page = (await self._follow(get, Submission(urls.without_fragment(self._url))))[-1]
        submission = await self._workers.run(forms.fill_in, page, self._fields)
        headers: Headers = ("origin", urls.origin(page.url)), ("referer", page.url)
        if submission.body:
            headers += (("content-type", "application/x-www-form-urlencoded"),)
        self._require_own(submission.url)
        offered = self._fetcher.cookies_offered
        answers = await self._follow(get, submission, headers)
        self._set_no_cookie = offered == self._fetcher.cookies_offered
        is_silent = self._set_no_cookie and [each.status for each in answers] == [200]
        self._is_doubtful = is_silent and not forms.greets(answers[0])
        return answers

    async def _follow(
        self, get: Callable[..., Awaitable[Response]], request: Submission, headers: Headers = ()
    ) -> list[Response]:
        answers: list[Response] = []
        for _ in range(_REDIRECTS):
            answer = await get(request.url, method=request.method, body=request.body, headers=headers)
            if not answer.location:
                return [*answers, answer]
            target = urls.without_credentials(answer.location)
            if request.body and answer.status in _REPEATING:
                self._require_own(target)
                request = request._replace(url=target)
            else:
                answers.append(answer)
                request, headers = Submission(target), ()
        raise ErosError(f"it redirects more than {_REDIRECTS} times")

    async def _by_browser(
        self, browser: Browser, get: Callable[..., Awaitable[Response]], trust: Trust
    ) -> list[Response]:
        rights = PageRights(urls.origin(self._url), lambda url: True, get, trust)

        async def load(request: BrowserRequest) -> Response:
            if self._is_own(request.url):
                return await get(
                    request.url, method=request.method, body=request.body, headers=request.headers
                )
            sent = unquote_plus(request.url + request.body.decode(errors="replace"))
            if any(value and value in sent for value in self._fields.values()):
                _log.warn("The sign-in page may not send its fields to {site}", site=urls.origin(request.url))
                self._require_own(request.url)
            if request.body:  # It may hold them in a form that we cannot read.
                self._require_own(request.url)
            return await self._loader.load(rights, request)

        page = await browser.submit(self._url, self._fields, load)
        return [replace(page, status=200) if page.status in GONE else page]

    async def _get(self, trust: Trust, url: str, **how: Any) -> Response:
        return await self._fetcher.get(url, trust=Trust.TYPED if self._is_own(url) else trust, **how)

    def _is_own(self, url: str) -> bool:
        return self._fetcher.may_have_secrets(urls.origin(url))

    def _require_own(self, url: str) -> None:
        if not self._is_own(url):
            raise ErosError(
                f"its form goes to {urls.origin(url)}, the site of neither --login nor a start URL"
            )
