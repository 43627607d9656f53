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
from eros.core.options import INVENTORY_PARTS
from eros.core.records import SHELL, Record
from eros.policy import scope
from eros.robot.outcome import trouble
from eros.store.checks import LastTry
from eros.store.location import Location
from eros.store.reader import Snapshot, reading

# Each holds the ids of a page.
_REMEMBERED_PAGES = 4096


class Referrer(Struct, frozen=True, order=True, gc=False):
    """A page that holds the link. `kind` is "link", or "asset" for an image, style or script."""

    url: str
    text: str
    kind: str


class Finding(Struct, frozen=True):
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
        prefix = _prefix(reader, target)
        builder = _ReportBuilder(reader, target)
        for page in reader.checks.documents():
            if (
                (page.links is not None or page.assets)
                and urls.key(page.url).startswith(prefix)
                and not target.ignores(page.url)
            ):
                builder.add(page)
        for stylesheet in filter(lambda each: target.owns(each.url), reader.checks.stylesheets()):
            builder.add(stylesheet)
        report = builder.finish()
        report.has_anchors = INVENTORY_PARTS.issubset(reader.recipe.summary.parts)
    if target.url and not report.pages:
        raise ErosError(f"there is no page to check at {target.name(target.url)}")
    if report.shells and report.shells == report.pages and not report.count("broken"):
        raise ErosError(f"no page could be checked: each is {SHELL}")
    return report


class _ReportBuilder:
    def __init__(self, reader: Snapshot, target: CheckTarget) -> None:
        self._checks, self._target = reader.checks, target
        self._report = CheckReport()
        self._added: set[str] = set()
        self._found: dict[str, tuple[LinkResult, set[Referrer]]] = {}
        self._follow = lru_cache(_REMEMBERED_PAGES)(lambda url: verdicts.follow(url, self._last_try))
        self._name = lru_cache(_REMEMBERED_PAGES)(target.name)

    def add(self, page: Record) -> None:
        report, name = self._report, self._name(page.url)
        if name in self._added:  # A file may have several URLs.
            return
        self._added.add(name)
        report.pages += page.links is not None
        report.shells += page.skipped == SHELL
        for link, text, kind in _links(page):
            url, _, fragment = link.partition("#")
            result = self._follow(url)
            if (result.was_left and not result.hops) or (fragment and self._target.ignores(link)):
                report.left += 1
                continue
            report.links += 1
            if fragment and (wrong := verdicts.missing_anchor(result, fragment)):
                url, result = link, wrong
            elif kind == "asset":
                result = verdicts.missing_asset(result, url) or result
            if result.verdict or result.hops:
                self._found.setdefault(self._name(url), (result, set()))[1].add(Referrer(name, text, kind))

    def finish(self) -> CheckReport:
        for name, (result, sources) in self._found.items():
            redirects = tuple(Redirect(hop.status, self._name(hop.to)) for hop in result.hops)
            reason = result.reason or f"it redirects to {redirects[-1].to}"
            verdict = result.verdict or LinkState.MOVED
            self._report.findings.append(
                Finding(name, verdict, reason, result.status, redirects, sorted(sources))
            )
        self._report.findings.sort(key=lambda finding: ([*LinkState].index(finding.verdict), finding.url))
        return self._report

    def _last_try(self, url: str) -> LastTry:
        return self._checks.last_try(url) if self._target.may_ask(url) else LastTry()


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
