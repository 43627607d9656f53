"""`eros check`."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from eros.apps.check import BuiltSite, Subject, describe, gather, judge, summarize
from eros.cli.config import Parsed, option
from eros.cli.progress import show_progress
from eros.cli.robot_options import read_request_options, request_options
from eros.cli.running import run
from eros.cli.store_options import given_location, json_option, read_location, store_options
from eros.cli.terminal import is_live, print_json, say
from eros.core import urls
from eros.core.errors import UsageError
from eros.policy.scope import Start
from eros.store.location import Location

# Of a state that nobody will read again.
_LINKS_ALONE = {"parts": (), "words": 0, "keywords": 0}


def _folder_url(text: str) -> str:
    return urls.without_credentials(urls.typed(text)).partition("?")[0].removesuffix("/") + "/"


class _Scope(click.Choice[str]):
    """The robot's --config file may name a wider scope than a check has."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from_file = ctx and value == ctx.lookup_default("scope")
        return super().convert("site" if from_file and value in ("domain", "web") else value, param, ctx)


@click.command("check")
@click.argument("target", required=False, metavar="[URL|DIR]")
@option("--ignore", "Neither ask for nor report the URLs that match.", multiple=True, metavar="GLOB")
@option("--offline", "Leave other sites alone.", is_flag=True)
@option(
    "--base",
    "Where DIR will be deployed: links to there are checked in DIR.",
    type=Parsed("URL", _folder_url),
)
@option("--clean-urls", "In DIR, /name finds name.html, as on many static hosts.", is_flag=True)
@option(
    "--scope",
    "Whose links are checked: the pages in the URL's folder, or on its whole site.",
    type=_Scope(["prefix", "site"]),
    default="prefix",
)
@json_option
@store_options
@request_options
@click.pass_context
def command(context: click.Context, /, **params: Any) -> None:
    """Finds broken links, images and anchors, and exits 1 if there are any.

    The state is temporary unless --state or --database names one. With no URL or DIR, the crawl that is
    there is judged as it stands, without a request.
    """
    subject, options = _read_subject(params), read_request_options(context)
    with ExitStack() as stack:
        if given_location(context) or not subject.url:
            location = read_location(params)
        else:
            location = Location(Path(stack.enter_context(TemporaryDirectory(prefix="eros-"))))
            options = replace(options, summary=_LINKS_ALONE)
        if subject.url:
            watch = show_progress if is_live() else None
            run(lambda reactor: gather(reactor, location, subject, options, watch))
        report = judge(location, subject)
    for finding in report.findings:
        print_json(finding) if params["as_json"] else click.echo(describe(finding))
    say(summarize(report))
    if report.count("broken"):
        context.exit(1)


def _read_subject(params: dict[str, Any]) -> Subject:
    target, shared = params["target"], {name: params[name] for name in ("ignore", "offline")}
    if target and os.path.isdir(target):
        site = BuiltSite(root=Path(target), clean_urls=params["clean_urls"], **shared)
        return replace(site, url=params["base"]) if params["base"] else site
    if target is not None and "://" not in target and not _names_a_host(target):
        raise UsageError(f"{target!r} is neither a folder nor a URL")
    if params["base"] or params["clean_urls"]:
        raise UsageError("--base and --clean-urls are for a folder")
    if target is None:
        return Subject(**shared)
    start = Start.of(urls.as_typed(target), params["scope"])
    return Subject(url=start.url, scope=start.scope, scheme_typed=start.scheme_typed, **shared)


def _names_a_host(text: str) -> bool:
    """`example.org/docs` does; `build/html`, `./site` and a file do not."""
    first = text.partition("/")[0]
    return not os.path.exists(text) and (first == "localhost" or ":" in first or first.find(".") > 0)
