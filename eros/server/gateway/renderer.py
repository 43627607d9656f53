"""Makes the Markdown that visitors ask for: a page at a time, in turn with other work, behind the gate."""

from eros.core.errors import ErosError
from eros.runtime.tasks import Reactor, Signal
from eros.server.catalog import Entry
from eros.server.complaints import Complaints
from eros.server.gate import Gate
from eros.server.library import Library

# A page past this many is made when it is asked for again.
_WAITING = 256


class Renderer:
    def __init__(self, reactor: Reactor, library: Library, gate: Gate) -> None:
        self._library = library
        self._gate = gate
        self._complain = Complaints(reactor)
        self._wanted: dict[str, Entry] = {}
        self._asked = Signal(reactor)

    def want(self, entry: Entry) -> None:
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
                await self._library.render([entry])
            except ErosError as error:
                self._complain("Cannot make Markdown", error)
            del self._wanted[entry.key]
            self._library.walk.count_step()
