"""From pages to a report: every link of every page is judged, and the faults are grouped by URL."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from eros.apps.check import verdicts
from eros.apps.check.targets import CheckTarget
from eros.apps.check.verdicts import LinkResult, LinkState, Redirect
from eros.core import urls
from eros.core.errors import ErosError
from eros.core.records import SHELL
from eros.store.checks import LastTry
from eros.summary import malformed
from eros.summary.outline import Reference
from eros.summary.references import ASSET

# Each holds the ids of a page.
_REMEMBERED_PAGES = 4096


class Referrer(Struct, frozen=True, gc=False):
    """A page or file that holds the link. `kind` is "link", or "asset" for an image, style or script."""

    url: str
    text: str
    kind: str
    line: int | None = None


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


class CheckedPage(NamedTuple):
    """A stylesheet is no page. If the references lack their lines, `located` may give them with these."""

    url: str
    references: Iterable[Reference]
    is_page: bool = True
    is_shell: bool = False
    is_rendered: bool = False
    located: Callable[[], Sequence[Reference]] = tuple


class Judge:
    """Says where the links of one target's documents lead."""

    def __init__(self, target: CheckTarget, last_try: Callable[[str], LastTry]) -> None:
        def if_allowed(url: str) -> LastTry:
            return last_try(url) if target.may_ask(url) else LastTry()

        self._target = target
        self._follow = lru_cache(_REMEMBERED_PAGES)(lambda url: verdicts.follow(url, if_allowed))
        self.name = lru_cache(_REMEMBERED_PAGES)(target.name)

    def result(self, reference: Reference, document: CheckedPage) -> tuple[str, LinkResult] | None:
        """With what the report would call the link, if it has a fault. None if it is left alone."""
        link, target = reference.link, self._target
        if written := link if reference.fault else malformed.mistyped(link, document.url):
            broken = LinkResult(LinkState.BROKEN, reference.fault or malformed.MISTYPED)
            return None if target.ignores_written(written) else (written, broken)
        url = urls.without_anchor(link) if document.is_rendered else urls.without_fragment(link)
        fragment = link.removeprefix(url).partition("#")[2]
        result = self._follow(url)
        if (result.was_left and not result.hops) or (fragment and target.ignore and target.ignores(link)):
            return None
        # Other sites redirect to fragments that are meant for their scripts, and nobody here can mend them.
        has_anchor = fragment or (result.fragment and target.owns(url))
        if has_anchor and (wrong := verdicts.missing_anchor(result, fragment)):
            return self.name(link), wrong
        if reference.kind == ASSET:
            result = verdicts.missing_asset(result, url) or result
        return (self.name(url) if result.verdict or result.hops else ""), result


def examine(documents: Iterable[tuple[CheckedPage, Judge]]) -> CheckReport:
    """The worst findings come first. Raises ErosError if scripts make all the pages."""
    report, seen, findings = CheckReport(), set[str](), dict[str, Finding]()
    for document, judge in documents:
        if (name := judge.name(document.url)) in seen:  # A file may have several URLs.
            continue
        seen.add(name)
        report.pages += document.is_page
        report.shells += document.is_shell
        faulty: dict[Reference, Finding] = {}
        for reference in document.references:
            if not (judged := judge.result(reference, document)):
                report.left += 1
                continue
            report.links += 1
            if called := judged[0]:
                if called not in findings:
                    findings[called] = _finding(*judged, judge)
                faulty[reference] = findings[called]
        if faulty:
            _add_sources(faulty, name, document.located())
    for finding in findings.values():
        finding.sources[:] = sorted(
            {*finding.sources}, key=lambda at: (at.url, at.line or 0, at.text, at.kind)
        )
    report.findings = sorted(findings.values(), key=lambda each: ([*LinkState].index(each.verdict), each.url))
    if report.shells and report.shells == report.pages and not report.count("broken"):
        raise ErosError(f"no page could be checked: each is {SHELL}")
    return report


def _finding(name: str, result: LinkResult, judge: Judge) -> Finding:
    redirects = tuple(Redirect(hop.status, judge.name(hop.to)) for hop in result.hops)
    reason = result.reason or f"it redirects to {redirects[-1].to}"
    return Finding(name, result.verdict or LinkState.MOVED, reason, result.status, redirects, [])


def _add_sources(faulty: dict[Reference, Finding], name: str, located: Sequence[Reference]) -> None:
    places = defaultdict[tuple[str, str], list[Reference]](list)
    for each in located:
        places[each.link, each.text].append(each)
    for reference, finding in faulty.items():
        found = places.get((reference.link, reference.text), [reference])
        finding.sources.extend(Referrer(name, each.text, each.kind, each.line) for each in found)
