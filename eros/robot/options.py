"""The options of `eros crawl`, `eros.crawl` and `twistd eros-robot`, and the share of other commands."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, get_args

from eros.core.errors import UsageError
from eros.core.limits import DOCUMENT_BYTES
from eros.core.option_types import (
    INTERFACE,
    PORT,
    Group,
    Option,
    argument,
    choice,
    flag,
    scaled,
    seconds,
    whole,
)
from eros.core.options import RecordOptions
from eros.fetch import Fetcher, FetchOptions
from eros.policy.links import Plan
from eros.policy.politeness import Politeness
from eros.policy.rendering import RenderOptions
from eros.policy.revisit import DAY, Revisits
from eros.policy.rules import Rules
from eros.policy.scope import ScopeOption
from eros.policy.strategies import STRATEGIES
from eros.protocol.discovery import FilesOffer, Offer, parse_offer
from eros.protocol.messages import DESTINATION_PORT
from eros.robot.strategies import choose
from eros.runtime.tasks import Reactor
from eros.store.location import GivenLocation, Location
from eros.store.robots import RobotRole
from eros.summary import check_selectors

Patience = Annotated[float, seconds("Stop if an EROS server stays busy for this long.", 10**9)]
_Topic = Annotated[
    str | None, Option("Crawl towards pages about this; it implies --strategy focused.", "WORDS")
]
_REVISITS = Revisits()


def _plan(
    *,
    rules: Rules,
    strategy: Annotated[
        str | None, Option(f"{', '.join(STRATEGIES)}, or a dotted path.", "NAME", show=lambda _: "opic")
    ] = None,
    topic: _Topic = None,
    revisits: Revisits = _REVISITS,
) -> Plan:
    if revisits.shortest > revisits.longest:
        raise UsageError(f"--revisit-min, which is {revisits.shortest:.0f}, is longer than --revisit-max")
    return Plan(strategy=choose(strategy, topic), rules=rules, revisits=revisits)


@dataclass(frozen=True, kw_only=True)
class RobotOptions:
    """`summary` holds only the summary options that were given, by name; the store has the others.

    A robot that `stays` runs on when nothing is left, and revisits. `poll` is how often it looks in the
    store for what others have put there.
    """

    max_pages: Annotated[int | None, whole("Take no new pages once the crawl has this many.")] = None
    plan: Annotated[Plan, Group(_plan)] = field(default_factory=Plan)
    topic: _Topic = None
    summary: Annotated[Mapping[str, Any], Group(RecordOptions, only_given=True)] = field(default_factory=dict)
    politeness: Politeness = field(default_factory=Politeness)
    per_site: Annotated[int, whole("Requests at once to one site.", 64)] = 1
    connections: Annotated[int, whole("Requests at once in all.", 10_000)] = 64
    max_size: Annotated[int, scaled("Mebibytes in one document.", 1024)] = DOCUMENT_BYTES
    fetch: FetchOptions = field(default_factory=FetchOptions)
    rendering: RenderOptions = field(default_factory=RenderOptions)
    eros: Annotated[
        Offer | FilesOffer | None,
        Option(
            "For the start URLs' sites, use the server udp://HOST:PORT[/KEY] or the feed https://…/index.json.",
            "URL",
            parse_offer,
        ),
    ] = None
    audit: Annotated[int, whole("Pages of a published feed to compare with the site.", 1000, 0)] = 3
    no_eros: Annotated[bool, flag("Use HTTP even where EROS is offered.")] = False
    patience: Patience = 3600.0
    refresh: Annotated[bool, flag("Revisit everything now.")] = False
    history: Annotated[
        float, scaled("Days for which changes and addresses are remembered.", 36500, 0, unit=DAY)
    ] = 365 * DAY
    role: Annotated[
        RobotRole,
        choice(
            "A destination only pulls and stores parcels, for the crawlers on its --database.",
            get_args(RobotRole),
        ),
    ] = "crawler"
    fetcher: Callable[[Reactor, FetchOptions], Fetcher] = Fetcher
    stays: bool = False
    poll: float = 1.0

    @property
    def is_selective(self) -> bool:
        """Whether each page may change which is fetched next, and so whether it is fetched at all."""
        return self.max_pages is not None or self.topic is not None

    @property
    def is_bounded(self) -> bool:
        """Whether a site's whole feed would be more than was asked for."""
        # A link check must not judge the pages that only an ignored one leads to.
        ignores = self.plan.probe is not None and bool(self.plan.rules.exclude)
        return self.is_selective or self.plan.rules.depth is not None or ignores


def _checked(options: RobotOptions) -> RobotOptions:
    if options.eros and options.no_eros:
        raise UsageError("--eros and --no-eros contradict each other")
    checked_summary(RecordOptions().given(options.summary))
    return options


def checked_summary(wanted: RecordOptions) -> RecordOptions:
    check_selectors(wanted.selectors, wanted.field)
    return wanted


# The shares of `eros get`, `eros check`, `eros mcp` and `eros ask`.
_CRAWLING = "max_pages", "plan", "topic", "assets", "refresh", "history", "role"
GetOptions = Annotated[RobotOptions, Group(_checked, without=_CRAWLING)]
RequestOptions = Annotated[RobotOptions, Group(_checked, without=(*_CRAWLING, "summary", "audit"))]
# An agent chooses the sites, so it is given no secret to send to them.
_SECRET = "headers", "credentials", "login", "login_fields", "given_cookies", "eros"
AgentOptions = Annotated[
    RobotOptions,
    Group(_checked, without=(*{*_CRAWLING} - {"plan"}, "strategy", "revisits", "summary", *_SECRET)),
]
AskOptions = Annotated[RecordOptions, Group(checked_summary, without=["assets", "purpose"])]


@dataclass(frozen=True, kw_only=True)
class CrawlOptions:
    urls: Annotated[tuple[str, ...], argument("[URL|FILE|-]...", repeats=True)] = ()
    location: Location
    given_location: GivenLocation
    scope: ScopeOption = "prefix"
    robot: Annotated[RobotOptions, Group(_checked, without=["date", "role"])]


@dataclass(frozen=True, kw_only=True)
class DaemonOptions(CrawlOptions):
    """Crawls what `eros add` gives it, and keeps it fresh."""

    robot: Annotated[RobotOptions, Group(_checked, without=["date"])]
    port: Annotated[int, PORT] = DESTINATION_PORT
    interface: Annotated[str | None, INTERFACE] = None
    web: Annotated[
        str | None,
        Option("Serve the web UI here: a port on loopback, ADDRESS:PORT or an endpoint.", "ENDPOINT"),
    ] = None
