"""`eros.get` and `eros.check`."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Literal

from eros.api.keywords import FilePath, read_keywords, typed_url
from eros.apps.check.crawling import check as check_links
from eros.apps.check.findings import Finding
from eros.apps.get import get_page
from eros.cli import child
from eros.cli.check import CheckOptions
from eros.core.configuration import build, several
from eros.core.errors import UsageError
from eros.core.options import SummaryType
from eros.core.records import Record
from eros.core.urls import as_typed
from eros.policy.rendering import RenderMode
from eros.policy.scope import Start
from eros.robot.options import DaemonOptions, GetOptions, RobotOptions

__all__ = ["Finding", "check", "get"]


def _get_options(options: GetOptions) -> RobotOptions:
    return options


def get(
    url: str,
    *,
    config: FilePath | None = None,
    # What is kept of it
    type: SummaryType | None = None,
    keywords: int | None = None,
    words: int | Literal["all"] | None = None,
    parts: str | Iterable[str] | None = None,
    markdown: bool | None = None,
    select: str | None = None,
    drop: str | None = None,
    field: Mapping[str, str] | str | Iterable[str] | None = None,
    purpose: str | None = None,
    # How it is fetched
    render: RenderMode | None = None,
    wait_for: str | None = None,
    click: str | Iterable[str] | None = None,
    render_timeout: float | None = None,
    browser: FilePath | None = None,
    delay: float | None = None,
    timeout: float | None = None,
    max_size: int | None = None,
    contact: str | None = None,
    ca_file: FilePath | None = None,
    header: Mapping[str, str] | str | Iterable[str] | None = None,
    auth: tuple[str, str] | str | None = None,
    login: str | None = None,
    login_field: Mapping[str, str] | str | Iterable[str] | None = None,
    cookies: FilePath | None = None,
    eros: str | None = None,
    no_eros: bool | None = None,
    audit: int | None = None,
    patience: float | None = None,
) -> Record:
    """The record of one page, after any redirects. The keywords are the options of `eros get`.

    Raises ErosError if the page cannot be read, robots.txt disallows it, or the site answers with an error.
    """
    given = {name: value for name, value in locals().items() if name != "url"}
    options = build(_get_options, read_keywords(_get_options, given, DaemonOptions))
    return child.result_of(partial(get_page, Start.of(typed_url(url, as_typed)), options))


def check(
    target: FilePath | Iterable[FilePath],
    *more: FilePath,
    config: FilePath | None = None,
    # What is checked
    scope: Literal["prefix", "site"] | None = None,
    ignore: str | Iterable[str] | None = None,
    offline: bool | None = None,
    base: str | None = None,
    root_dir: FilePath | None = None,
    clean_urls: bool | None = None,
    no_mazes: bool | None = None,
    # How it is fetched
    render: RenderMode | None = None,
    wait_for: str | None = None,
    click: str | Iterable[str] | None = None,
    render_timeout: float | None = None,
    browser: FilePath | None = None,
    delay: float | None = None,
    delay_factor: float | None = None,
    per_site: int | None = None,
    connections: int | None = None,
    timeout: float | None = None,
    max_size: int | None = None,
    contact: str | None = None,
    ca_file: FilePath | None = None,
    header: Mapping[str, str] | str | Iterable[str] | None = None,
    auth: tuple[str, str] | str | None = None,
    login: str | None = None,
    login_field: Mapping[str, str] | str | Iterable[str] | None = None,
    cookies: FilePath | None = None,
    eros: str | None = None,
    no_eros: bool | None = None,
    patience: float | None = None,
) -> list[Finding]:
    """The links of a site, or of folders and files, that are broken, unchecked or moved, the worst first.

    The keywords are the options of `eros check`. Raises ErosError if there is no page to check.
    """
    if not (target := [*several(target), *more]) or None in target:
        raise UsageError("give a URL or a folder to check")
    options = build(CheckOptions, read_keywords(CheckOptions, locals(), DaemonOptions))
    return child.result_of(partial(check_links, options.checked, options.for_robot(is_kept=False))).findings
