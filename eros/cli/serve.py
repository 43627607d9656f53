"""`eros serve`."""

from contextlib import suppress
from functools import partial
from typing import Any

import click
from twisted.internet.defer import Deferred

from eros.apps.web.service import WebUI
from eros.cli.config import option
from eros.cli.running import run
from eros.cli.search import alpha_option
from eros.cli.store_options import read_location, store_options
from eros.cli.terminal import say
from eros.runtime.tasks import Reactor, settle


@click.command("serve")
@store_options
@option(
    "--web",
    "Where to listen: a port on loopback, ADDRESS:PORT, or an endpoint such as unix:PATH.",
    metavar="ENDPOINT",
    default="8080",
)
@alpha_option
def command(web: str, alpha: float, **params: Any) -> None:
    """Serves a UI and a JSON API for searching and watching a crawl, whether or not its robot runs."""
    location = read_location(params)
    location.open_to_read().close()

    async def serve(reactor: Reactor) -> None:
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
