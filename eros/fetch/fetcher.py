"""The one HTTP client: the robot's, and the server's for --origin."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace
from twisted.logger import Logger

from eros.core import urls
from eros.core.addresses import Trust
from eros.core.limits import DOCUMENT_BYTES
from eros.core.responses import BODY_DIGESTS, LATIN_1, Headers, Response
from eros.fetch import decoding
from eros.fetch.connection import HttpConnection
from eros.fetch.cookies import Jar, from_header
from eros.fetch.dialler import Dialler, Route
from eros.fetch.errors import BadReply, FetchError, ProxyLoginNeeded
from eros.fetch.options import Credentials, FetchOptions, basic, checked_header, is_secret
from eros.fetch.pool import Pool
from eros.fetch.resolver import LookUp
from eros.runtime.tasks import Reactor

_ACCEPT = "text/html,application/xhtml+xml,*/*;q=0.8"
_MOST_TIMEOUT_FACTOR = 4

# These speak of one connection or one visitor, not of the document.
_WITHHELD = frozenset(
    {"connection", "keep-alive", "proxy-connection", "proxy-authenticate", "te", "trailer", "upgrade"}
    | {"transfer-encoding", "content-encoding", "set-cookie", "set-cookie2"}
)

_log = Logger()


class _Outgoing(NamedTuple):
    method: str
    url: str
    headers: Headers
    body: bytes


class Fetcher:
    """`cookies_offered` counts the replies that set a cookie, kept or not."""

    def __init__(
        self, reactor: Reactor, options: FetchOptions | None = None, resolver: LookUp | None = None
    ) -> None:
        self.cookies_offered = 0
        self._reactor = reactor
        self._options = options = options or FetchOptions()
        self._usual = {
            "user-agent": options.user_agent,
            "accept": _ACCEPT,
            "accept-encoding": decoding.ACCEPTED,
        }
        self._custom = _joined(options.headers)
        self._given_cookies = [*from_header(self._custom.pop("cookie", "")), *options.given_cookies]
        self._login_sites = options.login_sites
        self._private: dict[str, dict[str, str]] = {}
        self._in_session: set[str] = set()  # Sites whose secret is a cookie.
        self._in_clear: set[str] = set()  # Sites whose secrets may go by http, and where those have moved.
        self._warned: set[str] = set()
        self._dialler = Dialler(reactor, options, resolver)
        self._pool = Pool()
        self._jar = Jar()

    @property
    def bytes_moved(self) -> int:
        """Sent and received, as TCP's payload."""
        return self._dialler.bytes_moved

    @property
    def can_authorize(self) -> bool:
        """Whether the user gave any credentials or headers."""
        options = self._options
        return bool(
            self._custom or options.credentials or options.login or self._given_cookies or self._private
        )

    def authorize(
        self, origin: str, credentials: Credentials | None = None, *, in_clear: bool = True
    ) -> None:
        """From now on this origin gets the options' headers and cookies, and these credentials or theirs.

        An http origin gets no secret until it has been authorized `in_clear`.
        """
        private = self._private.get(origin) or self._custom | _authorization(self._options.credentials)
        now, host = self._reactor.seconds(), urls.host(origin)
        cookies = [each for each in self._given_cookies if each.is_for(host) and each.expires > now]
        if cookies or self._options.login:
            self._in_session.add(origin)
            self._jar.give(origin, cookies)
        elif self._options.given_cookies and not self._in_session and origin not in self._warned:
            self._warned.add(origin)
            _log.warn("--cookies has no cookie for {host}, or only expired ones", host=host)
        if (private := private | _authorization(credentials)) or origin in self._in_session:
            self._private[origin] = private
            if (in_clear or origin in self._login_sites) and not urls.is_secure(origin):
                self._in_clear.add(origin)

    def follow_move(self, former: str, origin: str) -> None:
        """A site has moved from http to https, and gets there what was meant for it."""
        if former in self._private:
            self._private.setdefault(origin, self._private[former])
            if former in self._in_session:
                self._in_session.add(origin)
                self._jar.follow_move(former, origin)
            if former in self._in_clear:
                self._in_clear.add(origin)

    def is_anonymous(self, origin: str) -> bool:
        """Whether we ask this site as anyone would: without credentials or custom headers."""
        return origin not in self._private

    def is_plain(self, origin: str) -> bool:
        """Whether we ask it anonymously, and without a proxy."""
        return self.is_anonymous(origin) and not self._dialler.proxies.covers(origin)

    def has_credentials(self, origin: str) -> bool:
        """Whether requests to this site carry a secret of the user's."""
        return self._is_safe(origin) and self._has_secret(origin)

    def may_have_secrets(self, origin: str) -> bool:
        """Whether this site may be sent the login's fields, and the cookies of a session."""
        return origin in self._login_sites or (origin in self._private and self._is_safe(origin))

    def has_cookies(self, origin: str) -> bool:
        return self._jar.holds(origin, self._reactor.seconds())

    def cookies_for_scripts(self, url: str) -> dict[str, str]:
        """The pairs that the page at this URL may read, by name."""
        with_secrets = self.may_have_secrets(urls.origin(url))
        return self._jar.for_scripts(url, self._reactor.seconds(), with_secrets=with_secrets)

    def forget_sessions(self) -> None:
        self._jar.forget_secrets()

    async def locate(self, url_or_host: str, trust: Trust) -> str | None:
        """The address that the guard permits; None for a URL or origin that goes through a proxy."""
        if "://" in url_or_host:
            site, direct = urls.origin(url_or_host + "/"), False
        else:
            site, direct = f"http://[{url_or_host}]" if ":" in url_or_host else f"http://{url_or_host}", True
        route = await self._dialler.route(site, trust, self._options.timeout / 2, site if direct else None)
        return None if route.proxy else route.addresses[0]

    async def get(
        self,
        url: str,
        *,
        trust: Trust,
        headers: Headers = (),
        attempt: int = 0,
        limit: int | Callable[[Response], int] = DOCUMENT_BYTES,
        clip: bool = False,
        wanted: Callable[[Response], bool] | None = None,
        connect_to: str | None = None,
        method: str = "GET",
        body: bytes = b"",
    ) -> Response:
        """Makes one request, and follows no redirect. Raises FetchError. May be cancelled.

        Deadlines grow with `attempt`. A body past `limit` is an error, or with `clip` is cut there. One that
        is not `wanted` comes back empty. Both may go by the status and headers. `connect_to` is an origin
        that stands in for the URL's own; `trust` then applies to it.
        """
        seconds = self._options.timeout * min(attempt + 1, _MOST_TIMEOUT_FACTOR)
        route = await self._dialler.route(urls.origin(url), trust, seconds / 2, connect_to)
        connection, raw = await self._ask(route, _Outgoing(method, url, headers, body), seconds)
        try:
            if raw.status == 407:
                raise ProxyLoginNeeded(route.site)
            self._keep_cookies(route.site, raw)
            self._warn_if_withheld(route.site, raw)
            codings = decoding.codings(raw.header_values("content-encoding"))
            head = _public(raw, bool(codings))
            if wanted and not wanted(head):
                await connection.discard_body()
                return head
            try:
                decoder = decoding.Decoder(codings, limit if isinstance(limit, int) else limit(head))
                return replace(head, body=await connection.read_body(self._reactor, decoder, seconds, clip))
            except FetchError:
                if head.status < 300:
                    raise
                return head  # A redirect or an error has said what it has to.
        finally:
            self._pool.release(route.key, connection)

    async def close(self) -> None:
        """Closes every connection. Requests in flight fail."""
        self._pool.closed = True
        await self._dialler.close()

    async def _ask(self, route: Route, request: _Outgoing, seconds: float) -> tuple[HttpConnection, Response]:
        if request.method != "POST" and (connection := self._pool.take(route.key)):
            # The server may have given this connection up just as we took it. A POST is unsafe to repeat.
            try:
                head = await self._exchange(connection, route, request, seconds)
            except BadReply:
                pass
            else:
                if head.status != 408:
                    return connection, head
                connection.stream.abort()
        if self._pool.closed:
            raise FetchError("stopped", passing=True)
        connection = await self._dialler.dial(route, seconds / 2, self._usual["user-agent"])
        return connection, await self._exchange(connection, route, request, seconds)

    async def _exchange(
        self, connection: HttpConnection, route: Route, request: _Outgoing, seconds: float
    ) -> Response:
        method, url, headers, body = request
        target = urls.target(urls.without_fragment(url))
        fields = {"host": route.site.partition("//")[2]} | self._usual | self._private_headers(route.site)
        fields |= {name.lower(): value for name, value in headers}
        if cookies := self._jar.header(
            url, self._reactor.seconds(), with_secrets=self.may_have_secrets(route.site)
        ):
            fields["cookie"] = f"{fields['cookie']}; {cookies}" if "cookie" in fields else cookies
        if body or method == "POST":
            fields["content-length"] = str(len(body))
        if route.proxy and not urls.is_secure(url):
            target = route.site + target
            fields.update(route.proxy.headers)
        try:
            connection.stream.set_timeout(seconds, "waiting for a reply")
            return Response(url, *await connection.ask(method, target, fields.items(), body))
        except BaseException:
            connection.stream.abort()
            raise

    def _is_safe(self, origin: str) -> bool:
        return urls.is_secure(origin) or origin in self._in_clear

    def _has_secret(self, origin: str) -> bool:
        return origin in self._in_session or any(map(is_secret, self._private.get(origin, ())))

    def _private_headers(self, origin: str) -> dict[str, str]:
        private = self._private.get(origin, {})
        if self._is_safe(origin):
            return private
        return {name: value for name, value in private.items() if not is_secret(name)}

    def _warn_if_withheld(self, origin: str, head: Response) -> None:
        """A redirect may yet lead to https, and robots.txt is often served where pages are not."""
        is_withheld = self._has_secret(origin) and not self._is_safe(origin)
        if (
            is_withheld
            and origin not in self._warned
            and not (head.location or urls.path(head.url) == "/robots.txt")
        ):
            self._warned.add(origin)
            _log.warn(
                "{site} did not redirect to https, so it got no credentials or secret headers:"
                " type https://{site}, or http://{site} to send them unencrypted",
                site=origin.removeprefix("http://"),
            )

    def _keep_cookies(self, origin: str, head: Response) -> None:
        offered = head.header_values("set-cookie")
        self.cookies_offered += bool(offered)
        if self._options.cookies:
            for header in offered:
                # A session that a password has opened is as secret as the password.
                secret = self.has_credentials(origin) or origin in self._login_sites
                self._jar.store(head.url, header, self._reactor.seconds(), is_secret=secret)


def _authorization(credentials: Credentials | None) -> dict[str, str]:
    return {"authorization": basic(credentials)} if credentials else {}


def _joined(headers: Headers) -> dict[str, str]:
    fields: dict[str, str] = {}
    for name, value in (checked_header(*header) for header in headers):
        fields[name] = (
            f"{fields[name]}{';' if name == 'cookie' else ','} {value}" if name in fields else value
        )
    return fields


def _public(head: Response, coded: bool) -> Response:
    """Keeps the headers that describe the document, once its codings are undone."""
    named = ",".join(head.header_values("connection")).lower().split(",")
    withheld = _WITHHELD.union(map(str.strip, named), ("content-length", *BODY_DIGESTS) if coded else ())
    kept = [each for each in head.headers if (each[1] if each[0] == LATIN_1 else each[0]) not in withheld]
    return Response(head.url, head.status, tuple(kept))
