"""PURGE, by which an application tells a cache that a page has changed."""

from dataclasses import dataclass

from eros.core import urls
from eros.server.gateway.messages import GatewayReply, GatewayRequest, notice
from eros.server.publisher import Publisher
from eros.server.status import Tally
from eros.server.udp.access import AccessRules

PURGE = "PURGE"

# A request with one of these has come through a proxy, whose address says nothing of who sent it.
_FORWARDING = ("forwarded", "x-forwarded", "x-real-ip", "via", "eros-", "cf-connecting-ip", "true-client-ip")

_PURGED = notice("purged", 200, "The page will be read again.")
_UNKNOWN = notice("purge of an unknown URL", 200, "There is no copy of this URL.")
_REFUSED = notice(
    "purge refused", 403, "PURGE is taken only from --trust addresses, and not through a proxy."
)


@dataclass(frozen=True)
class Purger:
    publisher: Publisher
    access: AccessRules
    tally: Tally

    async def answer(self, request: GatewayRequest, peer: str | None) -> GatewayReply:
        """`peer` is None on a Unix socket, which counts as loopback. Raises ErosError."""
        if not self.access.trusts(peer or "127.0.0.1") or any(
            name.startswith(_FORWARDING) for name in request.headers
        ):
            reply = _REFUSED
        else:
            url = self._url(request.target)
            reply = _PURGED if url and await self.publisher.walk.notify([url]) else _UNKNOWN
        self.tally.notices[reply.outcome] += 1
        return reply

    def _url(self, target: str) -> str | None:
        """MediaWiki sends a whole URL, as to a proxy. Its host may be an inner name, and is ignored."""
        site = self.publisher.site
        url = urls.resolve(site + "/", site + target if target.startswith("/") else target)
        return url and urls.tidy(site + urls.target(url))
