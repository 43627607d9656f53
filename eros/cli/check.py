"""`eros check`."""

import os
from contextlib import ExitStack
from dataclasses import dataclass, replace
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import click

from eros.apps.check.crawling import check
from eros.apps.check.folders import walk
from eros.apps.check.formats import FORMATS, summary
from eros.apps.check.inputs import Inputs
from eros.apps.check.targets import CheckTarget, kind_of
from eros.cli.commands import AsJson, command_of
from eros.cli.progress import show_progress
from eros.cli.running import run
from eros.cli.terminal import say
from eros.core import urls
from eros.core.errors import UsageError
from eros.core.option_types import Group, Option, argument, choice, flag, path
from eros.core.text import quoted
from eros.policy.links import Plan
from eros.policy.maze_options import MazeOptions
from eros.policy.rules import Rules
from eros.policy.scope import Start
from eros.robot.options import RequestOptions, RobotOptions
from eros.store.location import GivenLocation, Location


def _folder_url(text: str) -> str:
    return urls.without_credentials(urls.typed(text)).partition("?")[0].removesuffix("/") + "/"


def _target(
    target: Annotated[tuple[str, ...], argument("[URL|PATH...]", repeats=True)] = (),
    ignore: Annotated[
        tuple[str, ...], Option("Neither ask for nor report the URLs that match.", "GLOB", repeats=True)
    ] = (),
    offline: Annotated[bool, flag("Leave other sites alone.")] = False,
    base: Annotated[
        str | None,
        Option("Where the folder will be deployed: links to there are checked in it.", "URL", _folder_url),
    ] = None,
    root_dir: Annotated[Path | None, path("The folder that / stands for in the files' links.", "DIR")] = None,
    clean_urls: Annotated[bool, flag("In files, /name finds name.html, as on many static hosts.")] = False,
    scope: Annotated[
        Literal["prefix", "site"],
        choice(
            "Whose links are checked: the pages in the URL's folder, or on its whole site.",
            ["prefix", "site"],
            in_files={"domain": "site", "web": "site"},  # The robot's file may name a wider scope.
        ),
    ] = "prefix",
) -> CheckTarget | Inputs:
    named = [each for each in target if "://" in each or _names_a_host(each)]
    if target and not named:
        paths = tuple(dict.fromkeys(found for each in target for found in _paths(each)))
        if root_dir and not root_dir.is_dir():
            raise UsageError(f"--root-dir takes a folder, and {root_dir} is none")
        return Inputs(
            paths=paths, root_dir=root_dir, base=base, clean_urls=clean_urls, ignore=ignore, offline=offline
        )
    if len(target) > 1:
        raise UsageError(f"{quoted(named[0])} is no folder or file, and a URL is checked alone")
    if base or clean_urls or root_dir:
        raise UsageError("--base, --root-dir and --clean-urls are for folders and files")
    if not target:
        return CheckTarget(ignore=ignore, offline=offline)
    start = Start.of(urls.as_typed(target[0]), scope)
    return CheckTarget(
        url=start.url, scope=scope, scheme_typed=start.scheme_typed, ignore=ignore, offline=offline
    )


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    named: Annotated[CheckTarget | Inputs, Group(_target)]
    no_mazes: Annotated[bool, flag("Also check the links on edit forms, diffs and sort orders.")] = False
    robot: RequestOptions

    @property
    def checked(self) -> CheckTarget | Inputs:
        """A browser needs a web server, so a folder that is to be rendered is crawled as a site."""
        if not (isinstance(self.named, Inputs) and self.robot.rendering.is_on):
            return self.named
        if not self.named.served:
            raise UsageError("--render takes a URL or one folder of HTML, without --root-dir")
        return self.named.served

    def for_robot(self, *, is_kept: bool) -> RobotOptions:
        """A state that nobody will read again needs the links alone."""
        options = replace(self.robot, plan=Plan(rules=Rules(mazes=MazeOptions(no_mazes=self.no_mazes))))
        return options if is_kept else replace(options, summary={"parts": (), "words": 0, "keywords": 0})


@command_of("check")
def command(
    *,
    options: CheckOptions,
    form: Annotated[str, choice("How the findings are printed.", FORMATS, name="format")] = "text",
    as_json: AsJson = False,
    location: Location,
    given: GivenLocation,
) -> None:
    """Finds broken links, images and anchors on a site, or in HTML and Markdown. Exits 1 if there are any.

    The state is temporary unless --state or --database names one. With no URL or PATH, the crawl that is
    there is judged as it stands, without a request.
    """
    if as_json and form not in ("text", "json"):
        raise UsageError(f"--json and --format {form} contradict each other")
    checked = options.checked
    if not isinstance(checked, Inputs):
        is_kept = bool(given or not checked.url)
    elif not (is_kept := bool(given and checked.served)) and given:
        say(f"Nothing is kept in {location}: only a URL or one folder of HTML is crawled.")
    robot = options.for_robot(is_kept=is_kept)
    with ExitStack() as stack:
        if not is_kept:
            location = Location(Path(stack.enter_context(TemporaryDirectory(prefix="eros-"))))
        report = run(lambda reactor: check(checked, robot, reactor, location, show_progress, is_kept=is_kept))
    form = "json" if as_json else form
    for line in FORMATS[form](report):
        click.echo(line if form == "text" else line.encode())
    say(summary(report))
    if report.count("broken"):
        raise click.exceptions.Exit(1)


def _paths(typed: str) -> list[Path]:
    """A pattern is expanded here too, since not every shell knows `**`. It skips what `walk` does."""
    if os.path.exists(typed):
        return [Path(typed)]
    if not (found := sorted(glob(typed, recursive=True))):
        raise UsageError(f"{quoted(typed)} is neither a folder nor a URL, and no file has that name")
    if "**" in typed:
        tops = glob(typed.partition("**")[0] + ".")
        walked = {file for top in tops for file in walk(Path(top))}
        found = [each for each in found if os.path.abspath(each) in walked] or found
    return [*map(Path, found)]


def _names_a_host(text: str) -> bool:
    """`example.org/docs` does; `build/html`, `./site`, `NEWS.md` and a file do not."""
    first = text.partition("/")[0]
    if os.path.exists(text) or "*" in text.partition("?")[0] or (first == text and kind_of(text)):
        return False
    return first == "localhost" or ":" in first or first.find(".") > 0
