"""From a store to a report: every link of every page is judged, and the faults are grouped by URL."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from msgspec import Struct

from eros.apps.check import verdicts
from eros.apps.check.targets import BuiltSite, CheckTarget
from eros.apps.check.verdicts import LinkResult, LinkState, Redirect
from eros.core import urls
from eros.core.errors import ErosError
from eros.core.records import SHELL, Record
from eros.policy import scope
from eros.robot.success import trouble
from eros.store.checks import LastTry
from eros.store.location import Location
from eros.store.reader import Snapshot, reading

NEEDED_PARTS = "anchors", "ids", "assets"

# Each holds the ids of a page.
_REMEMBERED_PAGES = 4096


class Referrer(Struct, frozen=True, order=True, gc=False):
    """A page that holds the link. `kind` is "link", or "asset" for an image, style or script."""

    url: str
    text: str
    kind: str


class Finding(Struct, frozen=True):
    """A link that is broken, unchecked or moved, with the pages that hold it."""

    url: str
    verdict: LinkState
    reason: str
    status: int | None
    redirects: tuple[Redirect, ...]
    sources: list[Referrer]


@dataclass
class CheckReport:
    """`links` counts those that were checked, and `left` those that were not to be."""

    findings: list[Finding] = field(default_factory=list)
    pages: int = 0
    shells: int = 0
    links: int = 0
    left: int = 0
    has_anchors: bool = True

    def count(self, verdict: str) -> int:
        return sum(finding.verdict == verdict for finding in self.findings)


def judge(location: Location, target: CheckTarget) -> CheckReport:
    """The worst findings come first. Raises ErosError if the site could not be read at all."""
    with reading(location, duplicates=False) as reader:
        report = _examine(_documents(reader, target), reader, target)
        report.has_anchors = set(NEEDED_PARTS) <= set(reader.record_options.summary.parts)
    if target.url and not report.pages:
        raise ErosError(f"there is no page to check at {target.name(target.url)}")
    if report.shells and report.shells == report.pages and not report.count("broken"):
        raise ErosError(f"no page could be checked: each is {SHELL}")
    return report


def _documents(reader: Snapshot, target: CheckTarget) -> Iterator[Record]:
    """The target's own pages and stylesheets."""
    prefix = _prefix(reader, target)
    for page in reader.checks.documents():
        is_own = urls.key(page.url).startswith(prefix) and not target.ignores(page.url)
        if is_own and (page.links is not None or page.assets):
            yield page
    yield from (stylesheet for stylesheet in reader.checks.stylesheets() if target.owns(stylesheet.url))


def _examine(documents: Iterator[Record], reader: Snapshot, target: CheckTarget) -> CheckReport:
    def last_try(url: str) -> LastTry:
        return reader.checks.last_try(url) if target.may_ask(url) else LastTry()

    follow = lru_cache(_REMEMBERED_PAGES)(lambda url: verdicts.follow(url, last_try))
    name_of = lru_cache(_REMEMBERED_PAGES)(target.name)
    report, seen = CheckReport(), set[str]()
    faults: dict[str, tuple[LinkResult, set[Referrer]]] = {}
    for page in documents:
        if (name := name_of(page.url)) in seen:  # A file may have several URLs.
            continue
        seen.add(name)
        report.pages += page.links is not None
        report.shells += page.skipped == SHELL
        for link, text, kind in _links(page):
            url = urls.without_anchor(link) if page.rendered else urls.without_fragment(link)
            fragment = link.removeprefix(url).partition("#")[2]
            result = follow(url)
            if (result.was_left and not result.hops) or (fragment and target.ignores(link)):
                report.left += 1
                continue
            report.links += 1
            if fragment and (wrong := verdicts.missing_anchor(result, fragment)):
                url, result = link, wrong
            elif kind == "asset":
                result = verdicts.missing_asset(result, url) or result
            if result.verdict or result.hops:
                faults.setdefault(name_of(url), (result, set()))[1].add(Referrer(name, text, kind))
    for name, (result, sources) in faults.items():
        redirects = tuple(Redirect(hop.status, name_of(hop.to)) for hop in result.hops)
        reason = result.reason or f"it redirects to {redirects[-1].to}"
        verdict = result.verdict or LinkState.MOVED
        report.findings.append(Finding(name, verdict, reason, result.status, redirects, sorted(sources)))
    report.findings.sort(key=lambda finding: ([*LinkState].index(finding.verdict), finding.url))
    return report


def _links(page: Record) -> Iterator[tuple[str, str, str]]:
    """A feed has links and no anchors, as has any page of a crawl that did not ask for them."""
    if page.anchors is None:
        yield from ((link, "", "link") for link in page.links or ())
    yield from ((anchor.url, anchor.text, "link") for anchor in page.anchors or ())
    yield from ((asset, "", "asset") for asset in page.assets or ())


def _prefix(reader: Snapshot, target: CheckTarget) -> str:
    """What the URLs of the target's pages begin with. A store may hold others."""
    if not target.url or isinstance(target, BuiltSite):
        return urls.key(target.url or "")
    (start,) = target.starts()
    arrived = reader.follow(start.url)[-1].url
    if not scope.same_domain(arrived, start.url) or (target.offline and not target.owns(arrived)):
        raise ErosError(f"{target.name(start.url)} redirects to another site: check {arrived}")
    if why := trouble(reader, start.url):
        raise ErosError(f"the start URL could not be read: {why}")
    return urls.key(scope.prefix(start.path, arrived))
