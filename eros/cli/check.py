"""`eros check`."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import click

from eros.apps.check.crawling import crawl
from eros.apps.check.findings import CheckReport, Finding, judge
from eros.apps.check.targets import BuiltSite, CheckTarget
from eros.apps.check.verdicts import LinkState
from eros.cli.commands import AsJson, command_of
from eros.cli.progress import show_progress
from eros.cli.running import run
from eros.cli.terminal import print_json, say
from eros.core import urls
from eros.core.errors import UsageError
from eros.core.option_types import Group, Option, argument, choice, flag
from eros.core.text import counted, printable, quoted
from eros.policy.links import Plan
from eros.policy.mazes import MazeOptions
from eros.policy.rules import Rules
from eros.policy.scope import Start
from eros.robot.options import RequestOptions, RobotOptions
from eros.store.location import GivenLocation, Location

# A link in a menu is on every page.
_NAMED_SOURCES = 10
_INDENT = " " * 11


def _folder_url(text: str) -> str:
    return urls.without_credentials(urls.typed(text)).partition("?")[0].removesuffix("/") + "/"


def _target(
    target: Annotated[str | None, argument("[URL|DIR]")] = None,
    ignore: Annotated[
        tuple[str, ...], Option("Neither ask for nor report the URLs that match.", "GLOB", repeats=True)
    ] = (),
    offline: Annotated[bool, flag("Leave other sites alone.")] = False,
    base: Annotated[
        str | None,
        Option("Where DIR will be deployed: links to there are checked in DIR.", "URL", _folder_url),
    ] = None,
    clean_urls: Annotated[bool, flag("In DIR, /name finds name.html, as on many static hosts.")] = False,
    scope: Annotated[
        Literal["prefix", "site"],
        choice(
            "Whose links are checked: the pages in the URL's folder, or on its whole site.",
            ["prefix", "site"],
            in_files={"domain": "site", "web": "site"},  # The robot's file may name a wider scope.
        ),
    ] = "prefix",
) -> CheckTarget:
    if target and os.path.isdir(target):
        site = BuiltSite(root=Path(target), clean_urls=clean_urls, ignore=ignore, offline=offline)
        return replace(site, url=base) if base else site
    if target is not None and "://" not in target and not _names_a_host(target):
        raise UsageError(f"{quoted(target)} is neither a folder nor a URL")
    if base or clean_urls:
        raise UsageError("--base and --clean-urls are for a folder")
    if target is None:
        return CheckTarget(ignore=ignore, offline=offline)
    start = Start.of(urls.as_typed(target), scope)
    return CheckTarget(
        url=start.url, scope=scope, scheme_typed=start.scheme_typed, ignore=ignore, offline=offline
    )


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    checked: Annotated[CheckTarget, Group(_target)]
    no_mazes: Annotated[bool, flag("Also check the links on edit forms, diffs and sort orders.")] = False
    robot: RequestOptions

    def for_robot(self, *, is_kept: bool) -> RobotOptions:
        """A state that nobody will read again needs the links alone."""
        options = replace(self.robot, plan=Plan(rules=Rules(mazes=MazeOptions(no_mazes=self.no_mazes))))
        return options if is_kept else replace(options, summary={"parts": (), "words": 0, "keywords": 0})


@command_of("check")
def command(
    *, options: CheckOptions, as_json: AsJson = False, location: Location, given: GivenLocation
) -> None:
    """Finds broken links, images and anchors, and exits 1 if there are any.

    The state is temporary unless --state or --database names one. With no URL or DIR, the crawl that is
    there is judged as it stands, without a request.
    """
    checked, robot = options.checked, options.for_robot(is_kept=bool(given))
    with ExitStack() as stack:
        if checked.url and not given:
            location = Location(Path(stack.enter_context(TemporaryDirectory(prefix="eros-"))))
        if checked.url:
            run(lambda reactor: crawl(reactor, location, checked, robot, show_progress))
        report = judge(location, checked)
    for finding in report.findings:
        if as_json:
            print_json(finding)
        else:
            click.echo("".join(f"{printable(line)}\n" for line in _describe(finding)))
    say(_summary(report))
    if report.count("broken"):
        raise click.exceptions.Exit(1)


def _names_a_host(text: str) -> bool:
    """`example.org/docs` does; `build/html`, `./site` and a file do not."""
    first = text.partition("/")[0]
    return not os.path.exists(text) and (first == "localhost" or ":" in first or first.find(".") > 0)


def _summary(report: CheckReport) -> str:
    counts = ", ".join(f"{report.count(verdict):,} {verdict}" for verdict in LinkState)
    left = f" {counted(report.left, 'link')} left alone." if report.left else ""
    told = f"{counted(report.links, 'link')} on {counted(report.pages, 'page')}: {counts}.{left}"
    if not report.has_anchors:
        told += " Anchors and images need a crawl with --parts anchors,ids,assets."
    if report.shells:
        told += f" The links that JavaScript adds to {counted(report.shells, 'empty page')} were not checked."
    return told


def _describe(finding: Finding) -> Iterator[str]:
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
