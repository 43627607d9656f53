"""Makes the Markdown that visitors ask for: a page at a time, in turn with other work, behind the gate."""

from eros.core.errors import ErosError
from eros.runtime.tasks import Reactor, Signal
from eros.server.catalog.entries import CatalogEntry
from eros.server.gate import Gate
from eros.server.log import ThrottledLog
from eros.server.publisher import Publisher

# A page past this many is made when it is asked for again.
_WAITING = 256


class Renderer:
    def __init__(self, reactor: Reactor, publisher: Publisher, gate: Gate) -> None:
        self._publisher = publisher
        self._gate = gate
        self._warn = ThrottledLog(reactor)
        self._wanted: dict[str, CatalogEntry] = {}
        self._asked = Signal(reactor)

    def want(self, entry: CatalogEntry) -> None:
        if len(self._wanted) < _WAITING:
            self._wanted[entry.key] = entry
            self._asked.fire()

    def is_to_make(self, key: str) -> bool:
        return key in self._wanted

    async def run(self) -> None:
        while True:
            while not self._wanted:
                await self._asked.wait()
            await self._gate.opened()
            entry = next(iter(self._wanted.values()))
            try:
                await self._publisher.render([entry])
            except ErosError as error:
                self._warn("Cannot make Markdown", error)
            del self._wanted[entry.key]
            self._publisher.walk.count_step()
