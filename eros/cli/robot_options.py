"""The options of the robot, defined once for `eros crawl`, `eros get` and `twistd eros-robot`."""

from collections.abc import Mapping
from ipaddress import ip_address
from pathlib import Path
from typing import Any, get_args

import click

from eros.cli.config import PORT, Parsed, config_option, number, option, options, whole
from eros.cli.starts import scope_option
from eros.cli.store_options import location_options
from eros.cli.strategy_options import choose
from eros.cli.summary_options import given_summary, summary_options
from eros.core.errors import UsageError
from eros.core.limits import DOCUMENT_BYTES, MIB
from eros.fetch import FetchOptions, parse_credentials, parse_header
from eros.policy import strategies
from eros.policy.leads import Plan
from eros.policy.politeness import LONGEST_WAIT, Politeness
from eros.policy.revisit import DAY, RevisitPolicy, Revisits
from eros.policy.rules import SKIPPED_EXTENSIONS, Rules
from eros.protocol.discovery import Offer
from eros.protocol.messages import DESTINATION_PORT
from eros.robot.options import RobotOptions
from eros.store.robots import RobotRole

_YEARS = 3650 * DAY
_USUAL = RobotOptions()


def _extensions(text: str) -> tuple[str, ...]:
    words = [word.lstrip(".") for word in text.lower().replace(",", " ").split() if word != "none"]
    return tuple(each for word in words for each in (SKIPPED_EXTENSIONS if word == "usual" else [word]))


def _seconds(name: str, help: str, default: float, most: float = _YEARS, least: float = 0) -> Any:
    return option(name, help, type=number(most, least), metavar="SECONDS", default=f"{default:.0f}")


def _count(name: str, help: str, default: int | None = None, most: int = 10**12, least: int = 1) -> Any:
    return option(name, help, type=whole(most, least), default=default)


request_options = options(
    _seconds("--delay", "The least pause between two requests to a site.", 1, LONGEST_WAIT),
    option(
        "--delay-factor", "Pause for this many times a site's response time.", type=number(1000), default="10"
    ),
    _count("--per-site", "Requests at once to one site.", _USUAL.per_site, 64),
    _count("--connections", "Requests at once in all.", _USUAL.connections, 10_000),
    _seconds("--timeout", "The wait for a reply; it grows on each retry.", 30, LONGEST_WAIT, 0.01),
    _count("--max-size", "Mebibytes in one document.", DOCUMENT_BYTES // MIB, 1024),
    option("--contact", "Where an operator can reach you; it goes in the User-Agent.", metavar="URL"),
    option("--ca-file", "More certificates to trust.", type=click.Path(path_type=Path), metavar="FILE"),
    option(
        "--header",
        "Sent to the start URLs' sites alone.",
        type=Parsed("'NAME: VALUE'", parse_header),
        multiple=True,
    ),
    option(
        "--auth",
        "Basic auth, for the start URLs' sites alone.",
        type=Parsed("USER:PASSWORD", parse_credentials),
    ),
    option(
        "--eros",
        "Use this EROS server for the start URLs' sites.",
        type=Parsed("udp://HOST:PORT[/KEY]", Offer.parse),
    ),
    option("--no-eros", "Use HTTP even where EROS is offered.", is_flag=True),
    _seconds("--patience", "Stop if an EROS server stays busy for this long.", _USUAL.patience),
)

crawl_options = options(
    scope_option,
    _count("--max-pages", "Take no new pages once the crawl has this many."),
    _count("--depth", "The most clicks from a start URL.", least=0),
    option("--include", "Follow only links that match.", multiple=True, metavar="GLOB"),
    option("--exclude", "Follow no links that match.", multiple=True, metavar="GLOB"),
    option(
        "--skip-extensions",
        "Endings not worth a request: `usual` is images, media, archives, styles and scripts.",
        type=Parsed("LIST|none", _extensions),
        default="usual",
    ),
    option("--skip-dynamic", "Follow no links that have a query.", is_flag=True),
    option(
        "--strategy",
        f"{', '.join(strategies.STRATEGIES)}, or a dotted path.  [default: opic]",
        metavar="NAME",
    ),
    option("--topic", "Crawl towards pages about this; it implies --strategy focused.", metavar="WORDS"),
    summary_options,
    option("--assets/--no-assets", "With --type T, also fetch images and styles."),
    request_options,
    option("--refresh", "Revisit everything now.", is_flag=True),
    option(
        "--revisit",
        "How pages are revisited by a robot that runs on.",
        type=click.Choice(get_args(RevisitPolicy)),
        default=Revisits().policy,
    ),
    _seconds(
        "--revisit-every", "The uniform interval, and the first proportional one.", Revisits().every, least=1
    ),
    _seconds(
        "--revisit-min", "The shortest interval, and that of an EROS feed.", Revisits().shortest, least=1
    ),
    _seconds("--revisit-max", "The longest interval.", Revisits().longest, least=1),
    _count("--history", "Days for which changes and addresses are remembered.", 365, 36500, least=0),
)


@click.command("eros-robot")
@click.argument("urls", nargs=-1, metavar="[URL|FILE]...")
@config_option()
@location_options
@option("--port", "The UDP port.", type=PORT, metavar="PORT", default=DESTINATION_PORT)
@option(
    "--interface", "Listen on this address alone.", type=Parsed("ADDR", lambda text: str(ip_address(text)))
)
@option(
    "--web", "Serve the web UI here: a port on loopback, ADDRESS:PORT or an endpoint.", metavar="ENDPOINT"
)
@option(
    "--role",
    "A destination only pulls and stores parcels, for the crawlers on its --database.",
    type=click.Choice(get_args(RobotRole)),
    default="crawler",
)
@crawl_options
def robot_command(**params: object) -> None:
    """Crawls what `eros add` gives it, and keeps it fresh."""


def read_request_options(context: click.Context, **more: Any) -> RobotOptions:
    params = context.params
    if params["eros"] and params["no_eros"]:
        raise UsageError("--eros and --no-eros contradict each other")
    return RobotOptions(
        summary=given_summary(context),
        politeness=Politeness(params["delay"], params["delay_factor"]),
        fetch=FetchOptions(
            contact=params["contact"],
            ca_file=params["ca_file"],
            headers=params["header"],
            credentials=params["auth"],
            timeout=params["timeout"],
        ),
        max_size=params["max_size"] * MIB,
        **{name: params[name] for name in ("per_site", "connections", "eros", "no_eros", "patience")},
        **more,
    )


def read_crawl_options(context: click.Context, *, stays: bool = False) -> RobotOptions:
    params = context.params
    return read_request_options(
        context,
        plan=_plan(params),
        history=params["history"] * DAY,
        stays=stays,
        role=params.get("role", "crawler"),
        **{name: params[name] for name in ("max_pages", "topic", "refresh")},
    )


def _plan(params: Mapping[str, Any]) -> Plan:
    if params["revisit_min"] > params["revisit_max"]:
        raise UsageError(f"--revisit-min, which is {params['revisit_min']:.0f}, is longer than --revisit-max")
    return Plan(
        strategy=choose(params["strategy"], params["topic"]),
        rules=Rules(
            params["depth"],
            params["skip_dynamic"],
            params["skip_extensions"],
            params["include"],
            params["exclude"],
        ),
        revisits=Revisits(
            params["revisit"], params["revisit_min"], params["revisit_max"], params["revisit_every"]
        ),
    )
