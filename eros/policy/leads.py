"""Where a page leads: the URLs that its record offers to the frontier."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from msgspec import Struct

from eros.core import urls
from eros.core.records import Record
from eros.policy import scope, traps
from eros.policy.revisit import Revisits
from eros.policy.rules import Rules
from eros.policy.strategies import Opic, Page, Strategy

# The score of a URL that no page has scored, such as a sitemap's. It goes last.
UNSCORED = -1e30

_NOFOLLOW = "linked only with nofollow"
OFF_TOPIC = "passed over by the strategy"
_PROBED = "asked for only to check a link"

# An asset so named is a document, which a link may name too. Any other that turns out to be a page is the
# site's answer to all that it lacks, and its relative URLs would lead on for ever.
_EMBEDDED = frozenset({"html", "htm", "xhtml", "pdf"})
_CSS = "text/css"


class Role(StrEnum):
    PAGE = "page"
    SITEMAP = "sitemap"
    ASSET = "asset"  # an image or a style: kept, whatever the scope
    PROBE = "probe"  # asked for only to see whether it is there


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A run's choices, as far as they decide what enters the frontier and what leaves it.

    `probe` says which of the URLs that the crawl does not collect are to be checked all the same.
    """

    strategy: Strategy = field(default_factory=Opic)
    rules: Rules = field(default_factory=Rules)
    revisits: Revisits = field(default_factory=Revisits)
    assets: bool = False
    probe: Callable[[str], bool] | None = None


class Place(Struct, frozen=True, gc=False):
    """How the crawl came to a URL. A page from a feed has no depth and no referrer.

    `hops` counts the redirects that led straight here. `start` is set on a start URL, and on where that
    redirects: it is the path that `scope.prefix` takes.
    """

    role: Role = Role.PAGE
    depth: int | None = None
    referrer: str | None = None
    score: float = UNSCORED
    hops: int = 0
    start: str | None = None


class Lead(Struct, frozen=True, gc=False):
    """`bar` is why this link is not to be followed. A `detour` is asked for again if it redirected before."""

    url: str
    place: Place
    bar: str | None = None
    detour: bool = False


def leads(record: Record, place: Place, plan: Plan, *, repeats: int | None, cookies: bool) -> Iterator[Lead]:
    """`repeats` is as `traps.barren` takes it, or None where a server has judged traps already."""
    if record.location:
        yield _redirect(record, urls.tidy(record.location), place, cookies)
    if place.role is Role.SITEMAP:
        yield from unscored(record.links or (), record.url)
    if place.role is Role.PAGE or (place.role is Role.ASSET and urls.extension(record.url) in _EMBEDDED):
        yield from _links(record, place, plan, repeats)
        yield from assets(record, plan)
    elif record.content_type == _CSS:  # Its imports may lead on for ever.
        yield from (lead for lead in assets(record, plan) if not traps.trapped(lead.url))


def unscored(targets: Iterable[str], referrer: str, role: Role = Role.PAGE) -> Iterator[Lead]:
    place = Place(role, referrer=referrer)
    return (Lead(urls.tidy(target), place) for target in targets)


def feed_leads(records: Collection[Record], plan: Plan) -> Iterator[Lead]:
    """Each URL once, however many pages name it: the server has walked the site, so order is of no use."""
    followed: set[str] = set()
    barred: dict[str, Place] = {}
    for record in records:
        place, named = Place(referrer=record.url), onward(record)
        if not followed.issuperset(named):
            yield from [Lead(urls.tidy(link), place) for link in named if link not in followed]
            followed.update(named)
        if record.nofollow or record.robots:
            barred.update(dict.fromkeys(record.links or (), place))
        yield from assets(record, plan)
    yield from (
        Lead(urls.tidy(link), place, _NOFOLLOW) for link, place in barred.items() if link not in followed
    )


def onward(record: Record) -> list[str]:
    """Every URL that a polite crawler may go on to."""
    return [*record.followed(), *filter(None, (record.location, record.refresh, record.canonical))]


def assets(record: Record, plan: Plan) -> Iterator[Lead]:
    if plan.assets:
        ours = (asset for asset in record.assets or () if scope.same_domain(asset, record.url))
        yield from unscored((asset for asset in ours if not traps.trapped(asset)), record.url, Role.ASSET)
    if plan.probe:
        yield from unscored(filter(plan.probe, record.assets or ()), record.url, Role.PROBE)


def glimpse(record: Record) -> Record:
    """What is kept of a probe: enough to judge a link to it. It is no page; only a stylesheet leads on."""
    kept = ("url", "status", "via", "fetched_at", "location", "content_type", "size", "ids")
    skipped = _PROBED if record.has_content else record.skipped
    loaded = record.assets if record.content_type == _CSS else None
    return Record(**{name: getattr(record, name) for name in kept}, skipped=skipped, assets=loaded)


def _redirect(record: Record, target: str, place: Place, cookies: bool) -> Lead:
    start = place.start if place.start and scope.same_domain(target, record.url) else None
    moved = Place(place.role, place.depth, record.url, place.score, place.hops + 1, start)
    return Lead(target, moved, detour=cookies)


def _links(record: Record, place: Place, plan: Plan, repeats: int | None) -> Iterator[Lead]:
    # A real page that refreshes after a while links there, no more.
    refresh = None if record.location else record.refresh
    named = [*record.followed(), *filter(None, (record.canonical, refresh))]
    followed = dict.fromkeys(map(urls.tidy, named))
    followed.pop(record.url, None)
    barren = set() if repeats is None else traps.barren(record.url, followed, repeats)
    page = Page(record, place.depth or 0, 0.0 if place.score == UNSCORED else place.score)
    scores = plan.strategy.scores(page, [link for link in followed if link not in barren])
    depth = _deeper(place.depth)
    barred = Place(depth=depth, referrer=record.url)
    for link in followed:
        if link in scores:
            yield Lead(link, Place(Role.PAGE, depth, record.url, scores[link]))
        else:
            yield Lead(link, barred, traps.BARREN if link in barren else OFF_TOPIC)
    if record.nofollow or record.robots:
        others = (link for link in map(urls.tidy, record.links or ()) if link not in followed)
        yield from (Lead(link, barred, _NOFOLLOW) for link in others)


def _deeper(depth: int | None) -> int | None:
    return None if depth is None else depth + 1
