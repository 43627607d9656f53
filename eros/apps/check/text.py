"""A report in words."""

from collections.abc import Iterator

from eros.apps.check.findings import CheckReport, Finding
from eros.apps.check.verdicts import LinkState
from eros.core.text import counted, printable

# A link in a menu is on every page.
_NAMED_SOURCES = 10
_INDENT = " " * 11


def describe(finding: Finding) -> str:
    return "\n".join(map(printable, _lines(finding))) + "\n"


def summarize(report: CheckReport) -> str:
    counts = ", ".join(f"{report.count(verdict):,} {verdict}" for verdict in LinkState)
    left = f" {counted(report.left, 'link')} left alone." if report.left else ""
    told = f"{counted(report.links, 'link')} on {counted(report.pages, 'page')}: {counts}.{left}"
    if not report.has_anchors:
        told += " Anchors and images need a crawl with --parts anchors,ids,assets."
    if report.shells:
        told += f" The links that JavaScript adds to {counted(report.shells, 'empty page')} were not checked."
    return told


def _lines(finding: Finding) -> Iterator[str]:
    yield f"{finding.verdict:<{len(_INDENT)}}{finding.url}"
    for redirect in finding.redirects:
        yield f"{_INDENT}{'refresh' if redirect.status == 200 else redirect.status} to {redirect.to}"
    if finding.verdict is not LinkState.MOVED:
        yield _INDENT + finding.reason
    for source in finding.sources[:_NAMED_SOURCES]:
        text = f' "{source.text}"' if source.text else ""
        yield f"{_INDENT}on {source.url}{' (loaded by the page)' if source.kind == 'asset' else text}"
    if (more := len(finding.sources) - _NAMED_SOURCES) > 0:
        yield f"{_INDENT}and {more:,} more, which --json lists"
