"""The links that a page offers to the frontier, scored by the strategy, and with traps marked."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import filterfalse, repeat

from msgspec import Struct
from msgspec.structs import replace

from eros.core import urls
from eros.core.options import PARTS, RecordOptions, SummaryOptions
from eros.core.records import LISTINGS, SITEMAP_INDEX, Record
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
    records: RecordOptions = field(default_factory=RecordOptions)
    probe: Callable[[str], bool] | None = None

    @cached_property
    def summary(self) -> SummaryOptions:
        """What is read of each page: what the crawl keeps, and what the robot needs to go on."""
        kept = self.records.summary
        needed = {*kept.parts, *self.strategy.parts, *(["assets"] * self.records.assets)}
        parts = tuple(part for part in PARTS if part in needed)
        return replace(kept, type="A" if kept.type == "C" else kept.type, parts=parts)

    def kept(self, record: Record) -> Record:
        """Without the parts that were read only for the strategy's sake."""
        if not self.strategy.parts:
            return record
        unwanted = [part for part in self.strategy.parts if part not in self.records.summary.parts]
        return replace(record, **dict.fromkeys(unwanted)) if unwanted else record


class Discovery(Struct, frozen=True, gc=False):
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


class FoundLink(Struct, frozen=True, gc=False):
    """With a `refusal`, it is not to be followed. A `detour` is asked for again if it redirected before.

    One that `is_late` may be in a maze, and waits until the site has no plain URL left. One that
    `is_listed` by a start URL's sitemap or feed needs no scope.
    """

    url: str
    found: Discovery
    refusal: str | None = None
    detour: bool = False
    is_late: bool = False
    is_listed: bool = False


def links_of(
    record: Record, found: Discovery, plan: Plan, *, repeats: int | None, cookies: bool
) -> Iterator[FoundLink]:
    """`repeats` is as `traps.barren` takes it, or None where a server has judged traps already."""
    if record.location:
        yield _redirect(record, urls.tidy(record.location), found, cookies)
    if found.depth == 0 and record.skipped == SITEMAP_INDEX:
        yield from sitemaps(record.links or (), record.url, found)
    elif found.depth == 0 and (record.skipped in LISTINGS or found.role is Role.SITEMAP):
        entries = _links(replace(record, robots=None), found, plan, None)  # Many sitemaps say nofollow.
        yield from (replace(link, is_listed=scope.is_near(record.url, link.url)) for link in entries)
    elif found.role is Role.SITEMAP:
        yield from unscored(record.links or (), record.url)
    elif found.role is Role.PAGE or (found.role is Role.ASSET and urls.extension(record.url) in _EMBEDDED):
        yield from _links(record, found, plan, repeats)
        yield from assets(record, plan)
    elif record.content_type == _CSS:  # Its imports may lead on for ever.
        yield from (link for link in assets(record, plan) if not traps.trapped(link.url))


def unscored(targets: Iterable[str], referrer: str, role: Role = Role.PAGE) -> Iterator[FoundLink]:
    found = Discovery(role, referrer=referrer)
    return (FoundLink(urls.tidy(target), found) for target in targets)


def sitemaps(targets: Iterable[str], index: str, found: Discovery) -> Iterator[FoundLink]:
    """Those of a start URL are as good as start URLs, with its depth of 0. A stranger's are mere links."""
    if found.depth != 0:
        return unscored(targets, index, Role.SITEMAP)
    own, other = Discovery(Role.SITEMAP, 0, index), Discovery(Role.PAGE, 1, index)
    return (FoundLink(urls.tidy(url), own if scope.is_near(index, url) else other) for url in targets)


def links_of_feed(records: Collection[Record], plan: Plan) -> list[FoundLink]:
    """Each URL once, however many pages name it: the server has walked the site, so order is of no use."""
    links: list[FoundLink] = []
    followed: set[str] = set()
    unfollowed: dict[str, Discovery] = {}
    for record in records:
        found = Discovery(referrer=record.url)
        if new := [*filterfalse(followed.__contains__, onward(record))]:
            links += map(FoundLink, urls.all_tidy(new), repeat(found))
            followed.update(new)
        if record.nofollow or record.robots:
            unfollowed.update(dict.fromkeys(record.links or (), found))
        if record.assets or record.previews:
            links += assets(record, plan)
    return links + [
        FoundLink(urls.tidy(link), found, _NOFOLLOW)
        for link, found in unfollowed.items()
        if link not in followed
    ]


def onward(record: Record) -> list[str]:
    """Every URL that a polite crawler may go on to."""
    return [*record.followed(), *filter(None, (record.location, record.refresh, record.canonical))]


def assets(record: Record, plan: Plan) -> Iterator[FoundLink]:
    if plan.records.assets:
        ours = (asset for asset in record.assets or () if scope.same_domain(asset, record.url))
        yield from unscored((asset for asset in ours if not traps.trapped(asset)), record.url, Role.ASSET)
    if plan.probe:
        named = *(record.assets or ()), *(record.previews or ())
        yield from unscored(filter(plan.probe, named), record.url, Role.PROBE)


def probe_record(record: Record) -> Record:
    """What is kept of a probe: enough to judge a link to it. It is no page; only a stylesheet leads on."""
    kept = ("url", "status", "via", "fetched_at", "location", "fragment", "content_type", "size", "ids")
    skipped = _PROBED if record.has_content else record.skipped
    loaded = record.assets if record.content_type == _CSS else None
    return Record(**{name: getattr(record, name) for name in kept}, skipped=skipped, assets=loaded)


def _redirect(record: Record, target: str, found: Discovery, cookies: bool) -> FoundLink:
    start = found.start if found.start and scope.same_domain(target, record.url) else None
    if found.role is Role.SITEMAP and found.depth == 0 and not scope.is_near(record.url, target):
        found = Discovery(Role.SITEMAP, hops=found.hops)  # What it lists there must be in scope.
    moved = Discovery(found.role, found.depth, record.url, found.score, found.hops + 1, start)
    return FoundLink(target, moved, detour=cookies)


def _links(record: Record, found: Discovery, plan: Plan, repeats: int | None) -> Iterator[FoundLink]:
    # A real page that refreshes after a while links there, no more.
    refresh = None if record.location else record.refresh
    named = [*record.followed(), *filter(None, (record.canonical, refresh))]
    followed = dict.fromkeys(urls.all_tidy(named))
    followed.pop(record.url, None)
    barren = set() if repeats is None else traps.barren(record.url, followed, repeats)
    page = Page(record, found.depth or 0, 0.0 if found.score == UNSCORED else found.score)
    scores = plan.strategy.scores(page, [*filterfalse(barren.__contains__, followed)])
    depth = _deeper(found.depth)
    unfollowed = Discovery(depth=depth, referrer=record.url)
    scored = {score: replace(unfollowed, score=score) for score in set(scores.values())}
    yield from [
        FoundLink(link, scored[scores[link]])
        if link in scores
        else FoundLink(link, unfollowed, traps.BARREN if link in barren else OFF_TOPIC)
        for link in followed
    ]
    if record.nofollow or record.robots:
        others = (link for link in map(urls.tidy, record.links or ()) if link not in followed)
        yield from (FoundLink(link, unfollowed, _NOFOLLOW) for link in others)


def _deeper(depth: int | None) -> int | None:
    return None if depth is None else depth + 1
