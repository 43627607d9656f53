"""`eros serve`."""

from contextlib import suppress
from functools import partial
from typing import Annotated

from twisted.internet.defer import Deferred

from eros.cli.commands import command_of
from eros.cli.running import run
from eros.cli.search import Alpha
from eros.cli.terminal import say
from eros.core.option_types import Option
from eros.runtime.tasks import Reactor, settle
from eros.store.location import Location

_WEB = Option(
    "Where to listen: a port on loopback, ADDRESS:PORT, or an endpoint such as unix:PATH.", "ENDPOINT"
)


@command_of("serve")
def command(*, location: Location, web: Annotated[str, _WEB] = "8080", alpha: Alpha) -> None:
    """Serves a UI and a JSON API for searching and watching a crawl, whether or not its robot runs."""
    location.open_to_read().close()

    async def serve(reactor: Reactor) -> None:
        from eros.apps.web.service import WebUI  # Not before the reactor: see `steady_reactor`.

        broken: Deferred[None] = Deferred()
        ui = WebUI(reactor, location, web, partial(settle, broken), alpha=alpha)
        try:
            ui.startService()
            say(f"Serving {location} at {ui.url} until Ctrl-C.")
            await broken
        finally:
            await ui.stopService()

    with suppress(KeyboardInterrupt):  # It is the usual way to end.
        run(serve)
