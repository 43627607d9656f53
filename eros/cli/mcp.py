"""`eros mcp`."""

from typing import Annotated

from eros.cli.commands import command_of
from eros.core.extras import require
from eros.core.option_types import flag
from eros.robot.options import AgentOptions
from eros.store.location import Location


@command_of("mcp")
def command(
    *,
    location: Location,
    allow_crawl: Annotated[
        bool, flag("Also let the agent fetch public pages, and add them to the crawl.")
    ] = False,
    options: AgentOptions,
) -> None:
    """Lets an agent search and read a crawl, by the Model Context Protocol on standard input."""
    require("mcp", "mcp")
    from eros.cli.mcp_tools import server

    if not allow_crawl:
        location.open_to_read().close()
    server(location, options if allow_crawl else None).run()
