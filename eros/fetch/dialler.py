"""Finds the way to a site, and opens connections along it."""

from typing import TYPE_CHECKING, NamedTuple

from twisted.internet.defer import gatherResults

from eros.core import urls
from eros.core.addresses import Address, Trust, is_numeric
from eros.core.reasons import FailReason
from eros.fetch.connection import HttpConnection
from eros.fetch.errors import FetchError, Flaw, FlawedTLS, ForbiddenAddress, ProxyLoginNeeded
from eros.fetch.options import FetchOptions
from eros.fetch.proxies import Proxies, Proxy
from eros.fetch.resolver import LookUp, Resolver
from eros.fetch.stream import Stream, TCPStream, connect
from eros.runtime.tasks import Reactor

if TYPE_CHECKING:
    from ssl import SSLContext

_MOST_ADDRESSES = 4
_PRIVATE_ENDINGS = (".internal", ".local", ".localdomain", ".lan", ".home.arpa")


class Route(NamedTuple):
    """The socket goes to `peer`, at one of `addresses`. That is the site, its proxy, or `connect_to`."""

    site: str
    peer: str
    addresses: tuple[str, ...]
    proxy: Proxy | None

    @property
    def key(self) -> object:
        """A connection is reused only by a request that the guard would let make it."""
        return self.site, self.peer, frozenset(self.addresses)


class Dialler:
    def __init__(self, reactor: Reactor, options: FetchOptions, look_up: LookUp | None) -> None:
        self.proxies = Proxies(options.environment)
        self.bytes_moved = 0
        self._reactor = reactor
        self._resolver = Resolver(reactor, look_up)
        self._open: set[TCPStream] = set()
        self._ca_file = options.ca_file
        self._contexts: dict[Flaw, SSLContext] = {}
        # Loading the authorities is slow, so it waits for https, unless there is a file to complain of.
        if options.ca_file is not None:
            self._context(Flaw.NONE)

    async def route(self, site: str, trust: Trust, seconds: float, connect_to: str | None = None) -> Route:
        proxy = None if connect_to else self.proxies.choose(site)
        if proxy:
            await self._vet_for_proxy(urls.host(site), trust, seconds)
            peer, trust = proxy.origin, Trust.TYPED
        else:
            peer = connect_to or site
        return Route(
            site, peer, tuple(await self._resolver.permitted(urls.host(peer), trust, seconds)), proxy
        )

    async def dial(self, route: Route, seconds: float, user_agent: str) -> HttpConnection:
        flaws = Flaw.NONE
        while True:
            try:
                return await self._dial(route, seconds, user_agent, flaws)
            except FlawedTLS as error:
                if error.flaw in flaws:
                    raise
                flaws |= error.flaw

    async def _dial(self, route: Route, seconds: float, user_agent: str, flaws: Flaw) -> HttpConnection:
        stream = await self._connect(route, seconds)
        try:
            stream.set_timeout(seconds, "setting up the connection")
            return HttpConnection(await self._prepare(stream, route, user_agent, flaws))
        except BaseException:
            stream.abort()
            raise

    async def close(self) -> None:
        closing = [stream.closed for stream in self._open]
        for stream in list(self._open):
            stream.abort()
        await gatherResults(closing)

    async def _vet_for_proxy(self, host: str, trust: Trust, seconds: float) -> None:
        """Only the proxy learns a name's address, so the guard can judge no more than the name."""
        name = host.removesuffix(".")
        if is_numeric(host):
            await self._resolver.permitted(host, trust, seconds)
        elif trust is Trust.PUBLIC and ("." not in name or name.endswith(_PRIVATE_ENDINGS)):
            raise ForbiddenAddress(FailReason.NOT_PUBLIC(host, "name"))

    async def _connect(self, route: Route, seconds: float) -> TCPStream:
        candidates, port = route.addresses[:_MOST_ADDRESSES], urls.port(route.peer)
        share, failures = seconds / len(candidates), []
        for address in candidates:
            try:
                stream = await connect(self._reactor, Address(address, port), share, self._count)
            except FetchError as error:
                self._resolver.demote(urls.host(route.peer), address)
                failures.append(error)
            else:
                self._open.add(stream)
                stream.closed.addCallback(self._open.remove)
                return stream
        raise FetchError(FailReason.PROXY_FAILED(failures[0]), passing=True) if route.proxy else failures[0]

    async def _prepare(self, stream: Stream, route: Route, user_agent: str, flaws: Flaw) -> Stream:
        if urls.is_secure(route.peer):
            named = route.site if urls.is_secure(route.site) and not route.proxy else route.peer
            stream = await self._secure(stream, urls.host(named), flaws)
        if route.proxy and urls.is_secure(route.site):
            host = urls.host(route.site)
            target = str(Address(host, urls.port(route.site)))
            headers = [("host", target), ("user-agent", user_agent), *route.proxy.headers]
            status, _ = await HttpConnection(stream).ask("CONNECT", target, headers)
            if status == 407:
                raise ProxyLoginNeeded(route.site)
            if status >= 300:
                raise FetchError(FailReason.TUNNEL_REFUSED(status), passing=status >= 500)
            stream = await self._secure(stream, host, flaws)
        return stream

    async def _secure(self, stream: Stream, name: str, flaws: Flaw) -> Stream:
        from eros.fetch.tls import TLSStream

        secured = TLSStream(stream, self._context(flaws), name)
        await secured.handshake()
        return secured

    def _context(self, flaws: Flaw) -> "SSLContext":
        from eros.fetch.tls import client_context

        if flaws not in self._contexts:
            self._contexts[flaws] = client_context(self._ca_file, flaws)
        return self._contexts[flaws]

    def _count(self, size: int) -> None:
        self.bytes_moved += size
