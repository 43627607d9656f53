"""The UI as a service, for `eros serve` and for the robot."""

from typing import Any

from twisted.internet.address import IPv4Address, IPv6Address
from twisted.internet.defer import Deferred, DeferredList, maybeDeferred
from twisted.logger import Logger

from eros.apps.search.index import update
from eros.apps.search.ranking import ALPHA
from eros.apps.web import views
from eros.apps.web.replies import UiResponse
from eros.apps.web.resource import QuietSite, UiResource
from eros.core.addresses import Address, is_loopback
from eros.core.errors import ErosError
from eros.core.extras import require
from eros.runtime import endpoints
from eros.runtime.tasks import Fatal, Reactor, TaskService, sleep
from eros.runtime.workers import Workers
from eros.store.location import Location

_PAUSE = 2.0
_PAGE_SECONDS = 30.0
_INDEX_SECONDS = 24 * 3600.0
# The link graph of a large crawl is held whole, and numpy reserves address space for each core.
_INDEX_MEMORY = 1 << 40

_log = Logger()


class WebUI(TaskService):
    """Listens from the moment it is made, or raises ErosError. While it runs, it keeps the index up.

    Only workers open the store and the index. Opening either here would hold up the reactor, and closing
    the store's file would drop the locks of a robot in the same process.
    """

    def __init__(
        self, reactor: Reactor, location: Location, endpoint: str, fatal: Fatal, *, alpha: float = ALPHA
    ) -> None:
        require("web", "jinja2")
        super().__init__(fatal)
        self._reactor, self._location, self._alpha = reactor, location, alpha
        self._readers = Workers(reactor, 2, linger=600)
        self._indexer = Workers(reactor, linger=600, memory=_INDEX_MEMORY)
        self._index_error: str | None = None
        resource = UiResource(self._answer)
        self._port = endpoints.listen(reactor, endpoint, QuietSite(resource, reactor), "the web UI")
        self.url = endpoint
        if isinstance(address := self._port.getHost(), IPv4Address | IPv6Address):
            resource.local_only = is_loopback(address.host)
            self.url = f"http://{Address(address.host, address.port)}/"

    async def run(self) -> None:
        _log.info("The web UI is at {url}", url=self.url)
        while True:
            began = self._reactor.seconds()
            try:
                await self._indexer.run(update, self._location, seconds=_INDEX_SECONDS)
            except ErosError as error:
                if self._index_error != str(error):
                    _log.warn("The search index is not up to date: {cause}", cause=str(error))
                self._index_error = str(error)
            else:
                self._index_error = None
            # Resting as long as it worked leaves a crawl most of the machine.
            await sleep(self._reactor, _PAUSE + min(self._reactor.seconds() - began, 10))

    def stopService(self) -> Deferred[Any]:
        stops = super().stopService, self._port.stopListening, self._readers.close, self._indexer.close
        return DeferredList([maybeDeferred(stop) for stop in stops])

    def _answer(self, path: str, parameters: dict[str, str]) -> Deferred[UiResponse]:
        now = self._reactor.seconds()
        asked = views.UiRequest(self._location, self._alpha, path, parameters, now, self._index_error)
        return self._readers.run(views.answer, asked, seconds=_PAGE_SECONDS)
