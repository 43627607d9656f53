"""The options of `twistd eros-server`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from eros.core.errors import UsageError
from eros.core.option_types import INTERFACE, PORT, Option, choice, flag, number, path
from eros.protocol.messages import SERVER_PORT
from eros.runtime.state import DEFAULT_STATE
from eros.server.gateway.shield import ShieldOptions
from eros.server.publication import PublisherOptions
from eros.server.udp.access import AccessRules
from eros.server.udp.quotas import Limits


@dataclass(frozen=True)
class ServerOptions:
    """Answers robots' requests for a site's pages over UDP, while the machine is idle."""

    publisher: PublisherOptions
    state: Annotated[Path, path("Where the queue, catalog and key are kept.", "DIR")] = DEFAULT_STATE
    port: Annotated[int, PORT] = SERVER_PORT  # 0 is any free one.
    interface: Annotated[str | None, INTERFACE] = None
    gateway: Annotated[
        str | None,
        Option(
            "Also serve the catalog by HTTP, to nginx: a port on loopback, ADDRESS:PORT or an endpoint.",
            "ENDPOINT",
        ),
    ] = None
    feed_files: Annotated[bool, flag("Also offer the feed as public files, at the gateway's /eros/.")] = False
    idle: Annotated[
        float, number("Work only while this much of the CPU is idle; 0 works always.", 100, metavar="PERCENT")
    ] = 50
    priority: Annotated[
        Literal["lowest", "normal"],
        choice(
            "The worker's. At the lowest, it gets next to no time while other programs want every core.",
            ["lowest", "normal"],
        ),
    ] = "lowest"
    access: AccessRules = field(default_factory=AccessRules)
    limits: Limits = field(default_factory=Limits)
    shielding: ShieldOptions = field(default_factory=ShieldOptions)

    def __post_init__(self) -> None:
        if self.shielding.shield and self.gateway is None:
            raise UsageError("--shield works at the gateway: give --gateway too")
        if self.feed_files and self.gateway is None:
            raise UsageError("--feed-files are offered at the gateway: give --gateway too")
