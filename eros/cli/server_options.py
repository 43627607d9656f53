"""The options of `twistd eros-server`. Those that say what is published serve `eros preview` too."""

from collections.abc import Mapping
from ipaddress import ip_address, ip_network
from typing import Any

import click

from eros.cli.config import PATH, PORT, Parsed, config_option, number, option, options, whole
from eros.core import urls
from eros.core.limits import MIB
from eros.core.options import Selectors
from eros.protocol.messages import SERVER_PORT
from eros.runtime.state import DEFAULT_STATE
from eros.server.access import LOOPBACK, Access, Network
from eros.server.library import LibraryOptions
from eros.server.quotas import Limits
from eros.server.service import ServerOptions

_URL = Parsed("URL", urls.typed)
_COUNT = whole(10**9)
_YEAR = 365 * 24 * 3600

_LIMITS = {
    "requests": "New requests a minute",
    "megabytes": "Megabytes sent a minute",
    "queue": "Requests that wait for an answer",
    "outbox": "Megabytes of answers that wait in memory to be pulled",
}


def _networks(text: str) -> tuple[Network, ...]:
    if not (words := text.replace(",", " ").split()):
        raise ValueError("it names no network")
    return tuple(ip_network(word, strict=False) for word in words)


def _trusted(text: str) -> tuple[Network, ...]:
    return () if text.lower() == "none" else _networks(text)


library_options = options(
    option("--site", "The site as visitors know it: https://example.org", type=_URL, required=True),
    option("--root", "Read pages from this wholly public folder.", type=PATH, metavar="DIR"),
    option("--origin", "Read pages from the web server at this address.", type=_URL),
    option("--ca-file", "Certificates to trust for an https origin.", type=PATH, metavar="FILE"),
    option("--start", "Also publish what is reached from this URL or path.", multiple=True, metavar="URL"),
    option("--exclude", "Withhold the paths that match.", multiple=True, metavar="GLOB"),
    option("--select", "The main content of a page.", metavar="CSS"),
    option("--drop", "Parts to leave out of the main content.", metavar="CSS"),
    option(
        "--delay-factor",
        "Pause for this many times as long as the origin took to answer.",
        type=number(1000),
        default=LibraryOptions.delay_factor,
    ),
    option("--max-pages", "URLs in the catalog.", type=_COUNT, default=LibraryOptions.max_pages),
    option(
        "--max-catalog",
        "Mebibytes of catalog on disk.",
        type=_COUNT,
        default=LibraryOptions.catalog_bytes // MIB,
    ),
)

_limit_options = options(
    *(
        option(
            f"--max-{whose}{name}".replace("_", "-"),
            f"{subject}, {scope}.",
            type=_COUNT,
            default=getattr(Limits(), whose + name),
        )
        for name, subject in _LIMITS.items()
        for whose, scope in (("", "in all"), ("sender_", "for one sender"))
    )
)


@click.command("eros-server")
@config_option()
@library_options
@option(
    "--rescan",
    "The least time between two looks for changes.",
    type=number(_YEAR),
    metavar="SECONDS",
    default=LibraryOptions.rescan,
)
@option(
    "--state", "Where the queue, catalog and key are kept.", type=PATH, metavar="DIR", default=DEFAULT_STATE
)
@option("--port", "The UDP port.", type=PORT, metavar="PORT", default=SERVER_PORT)
@option(
    "--interface", "Listen on this address alone.", type=Parsed("ADDR", lambda text: str(ip_address(text)))
)
@option(
    "--gateway",
    "Also serve the catalog by HTTP, to nginx: a port on loopback, ADDRESS:PORT or an endpoint.",
    metavar="ENDPOINT",
)
@option(
    "--idle",
    "Work only while this much of the CPU is idle; 0 works always.",
    type=number(100),
    metavar="PERCENT",
    default=ServerOptions.idle,
)
@option(
    "--priority",
    "The worker's. At the lowest, it gets next to no time while other programs want every core.",
    type=click.Choice(["lowest", "normal"]),
    default="lowest",
)
@option("--allow", "Answer only these networks.", type=Parsed("CIDR", _networks), multiple=True)
@option(
    "--trust",
    "Networks that may send one-line requests, and ask for unlinked pages.",
    type=Parsed("CIDR|none", _trusted),
    multiple=True,
    default=[*map(str, LOOPBACK)],
)
@_limit_options
def server_command(**params: object) -> None:
    """Answers robots' requests for a site's pages over UDP, while the machine is idle."""


def read_library_options(params: Mapping[str, Any]) -> LibraryOptions:
    return LibraryOptions(
        site=params["site"],
        root=params["root"],
        origin=params["origin"],
        ca_file=params["ca_file"],
        start=params["start"],
        exclude=params["exclude"],
        selectors=Selectors(params["select"], params["drop"]),
        rescan=params.get("rescan", LibraryOptions.rescan),
        delay_factor=params["delay_factor"],
        max_pages=params["max_pages"],
        catalog_bytes=params["max_catalog"] * MIB,
    )


def read_server_options(params: Mapping[str, Any]) -> ServerOptions:
    return ServerOptions(
        library=read_library_options(params),
        state=params["state"],
        port=params["port"],
        interface=params["interface"],
        gateway=params["gateway"],
        idle=params["idle"],
        humble=params["priority"] == "lowest",
        access=Access(sum(params["allow"], ()), sum(params["trust"], ())),
        limits=Limits(**{name: params[f"max_{name}"] for name in Limits.__struct_fields__}),
    )
