"""From a store to a report: every link of every page is judged, and what is wrong is grouped by target."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from msgspec import Struct

from eros.apps.check import verdicts
from eros.apps.check.subject import BuiltSite, Subject
from eros.apps.check.verdicts import Outcome, Redirect, Verdict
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


class Source(Struct, frozen=True, order=True, gc=False):
    """A page that holds the link. `kind` is "link", or "asset" for an image, style or script."""

    url: str
    text: str
    kind: str


class Finding(Struct, frozen=True):
    url: str
    verdict: Verdict
    reason: str
    status: int | None
    redirects: tuple[Redirect, ...]
    sources: list[Source]


@dataclass
class Report:
    """`links` counts those that were checked, and `left` those that were not to be."""

    findings: list[Finding] = field(default_factory=list)
    pages: int = 0
    shells: int = 0
    links: int = 0
    left: int = 0
    has_anchors: bool = True

    def count(self, verdict: str) -> int:
        return sum(finding.verdict == verdict for finding in self.findings)


def judge(location: Location, subject: Subject) -> Report:
    """The worst findings come first. Raises ErosError if the site could not be read at all."""
    with reading(location, duplicates=False) as reader:
        prefix = _prefix(reader, subject)
        tribunal = _Tribunal(reader, subject)
        for page in reader.checks.documents():
            if (
                (page.links is not None or page.assets)
                and urls.key(page.url).startswith(prefix)
                and not subject.ignores(page.url)
            ):
                tribunal.hear(page)
        for stylesheet in filter(lambda each: subject.owns(each.url), reader.checks.stylesheets()):
            tribunal.hear(stylesheet)
        report = tribunal.close()
        report.has_anchors = INVENTORY_PARTS.issubset(reader.recipe.summary.parts)
    if subject.url and not report.pages:
        raise ErosError(f"there is no page to check at {subject.name(subject.url)}")
    if report.shells and report.shells == report.pages and not report.count("broken"):
        raise ErosError(f"no page could be checked: each is {SHELL}")
    return report


class _Tribunal:
    def __init__(self, reader: Snapshot, subject: Subject) -> None:
        self._checks, self._subject = reader.checks, subject
        self._report = Report()
        self._heard: set[str] = set()
        self._found: dict[str, tuple[Outcome, set[Source]]] = {}
        self._follow = lru_cache(_REMEMBERED_PAGES)(lambda url: verdicts.follow(url, self._last_try))
        self._name = lru_cache(_REMEMBERED_PAGES)(subject.name)

    def hear(self, page: Record) -> None:
        report, name = self._report, self._name(page.url)
        if name in self._heard:  # A file may have several URLs.
            return
        self._heard.add(name)
        report.pages += page.links is not None
        report.shells += page.skipped == SHELL
        for link, text, kind in _links(page):
            target, _, fragment = link.partition("#")
            outcome = self._follow(target)
            if (outcome.was_left and not outcome.hops) or (fragment and self._subject.ignores(link)):
                report.left += 1
                continue
            report.links += 1
            if fragment and (wrong := verdicts.missing_anchor(outcome, fragment)):
                target, outcome = link, wrong
            elif kind == "asset":
                outcome = verdicts.missing_asset(outcome, target) or outcome
            if outcome.verdict or outcome.hops:
                self._found.setdefault(self._name(target), (outcome, set()))[1].add(Source(name, text, kind))

    def close(self) -> Report:
        for name, (outcome, sources) in self._found.items():
            redirects = tuple(Redirect(hop.status, self._name(hop.to)) for hop in outcome.hops)
            reason = outcome.reason or f"it redirects to {redirects[-1].to}"
            verdict = outcome.verdict or Verdict.MOVED
            self._report.findings.append(
                Finding(name, verdict, reason, outcome.status, redirects, sorted(sources))
            )
        self._report.findings.sort(key=lambda finding: ([*Verdict].index(finding.verdict), finding.url))
        return self._report

    def _last_try(self, url: str) -> LastTry:
        return self._checks.last_try(url) if self._subject.may_ask(url) else LastTry()


def _links(page: Record) -> Iterator[tuple[str, str, str]]:
    """A feed has links and no anchors, as has any page of a crawl that did not ask for them."""
    if page.anchors is None:
        yield from ((link, "", "link") for link in page.links or ())
    yield from ((anchor.url, anchor.text, "link") for anchor in page.anchors or ())
    yield from ((asset, "", "asset") for asset in page.assets or ())


def _prefix(reader: Snapshot, subject: Subject) -> str:
    """What the URLs of the subject's pages begin with. A store may hold others."""
    if not subject.url or isinstance(subject, BuiltSite):
        return urls.key(subject.url or "")
    (start,) = subject.starts()
    arrived = reader.follow(start.url)[-1].url
    if not scope.same_domain(arrived, start.url) or (subject.offline and not subject.owns(arrived)):
        raise ErosError(f"{subject.name(start.url)} redirects to another site: check {arrived}")
    if why := trouble(reader, start.url):
        raise ErosError(f"the start URL could not be read: {why}")
    return urls.key(scope.prefix(start.path, arrived))
