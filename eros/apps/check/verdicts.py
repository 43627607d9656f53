"""What a link comes to: where it leads, and whether that is broken, unchecked or good."""

import re
from collections.abc import Callable
from enum import StrEnum
from http.client import responses
from typing import NamedTuple
from urllib.parse import unquote

from msgspec import Struct

from eros.core import urls
from eros.core.reasons import FailReason, is_inconclusive
from eros.core.records import SHELL, Record
from eros.policy import soft404
from eros.policy.rules import REDIRECTS, SKIPPED_EXTENSIONS
from eros.store.checks import LastTry
from eros.summary.kinds import HTML, XHTML
from eros.summary.malformed import BAD_REDIRECT
from eros.summary.obstacles import CHALLENGE

# What sites answer to a robot, or to a stranger, while the page is there for others. 999 is LinkedIn's.
_REFUSALS = frozenset({401, 402, 403, 405, 406, 407, 418, 429, 451, 999})
# By these a script chooses a view; they name no element.
_ROUTES = ("!", "/")
_LINES = re.compile(r"L\d+(C\d+)?(-L\d+(C\d+)?)?")

NO_FILE = "there is no such file"
# The type of a Markdown file on the disk. One that a web server gives is shown as text, and has no anchors.
SOURCE = "text/markdown; variant=GFM"


class LinkState(StrEnum):
    BROKEN = "broken"
    UNCHECKED = "unchecked"
    MOVED = "moved"


class Redirect(Struct, frozen=True):
    """A redirect's status, and where it leads."""

    status: int | None
    to: str


class LinkResult(NamedTuple):
    """Where a URL ends. It `was_left` if the robot was not to go there. `ids` is None if we cannot know.

    `fragment` is the last that a redirect named, which takes the place of the link's (RFC 9110, 10.2.2).
    """

    verdict: LinkState | None = None
    reason: str | None = None
    status: int | None = None
    hops: tuple[Redirect, ...] = ()
    was_left: bool = False
    ids: frozenset[str] | None = None
    is_shell: bool = False
    is_source: bool = False
    fragment: str | None = None


def follow(url: str, last_try: Callable[[str], LastTry]) -> LinkResult:
    hops: list[Redirect] = []
    seen, fragment = {urls.key(urls.tidy(url))}, None
    while True:
        tried = last_try(url)
        record = tried.record
        if tried.was_asked or not record or not record.location:
            return _end(tried)._replace(hops=tuple(hops), fragment=fragment)
        fragment = fragment if record.fragment is None else record.fragment
        hops.append(Redirect(record.status, url := record.location))
        if (key := urls.key(urls.tidy(url))) in seen:
            return LinkResult(LinkState.BROKEN, "its redirects go round in a circle", hops=tuple(hops))
        if len(hops) > REDIRECTS:
            return LinkResult(LinkState.BROKEN, f"more than {REDIRECTS} redirects in a row", hops=tuple(hops))
        seen.add(key)


def missing_anchor(result: LinkResult, fragment: str) -> LinkResult | None:
    """What is wrong with a fragment of a good page, if anything. It is looked up as browsers do."""
    written = (fragment if result.fragment is None else result.fragment).partition(":~:")[0]
    if result.ids is None or written in result.ids:
        return None
    name = unquote(written)
    if name.lower() in ("", "top") or name.startswith(_ROUTES):
        return None
    # GitHub and GitLab put this before the ids of what users wrote, and a script takes it off.
    if not result.ids.isdisjoint((name, f"user-content-{name}")):
        return None
    if result.is_source:
        is_heading = name.lower().removeprefix("user-content-") in result.ids
        if is_heading or name == "readme" or _LINES.fullmatch(name):
            return None
    if result.is_shell:
        return result._replace(verdict=LinkState.UNCHECKED, reason="the page is made by scripts")
    which = "such anchor" if result.fragment is None else f"anchor #{name}, which the redirect names"
    return result._replace(verdict=LinkState.BROKEN, reason=f"the page has no {which}")


def missing_asset(result: LinkResult, url: str) -> LinkResult | None:
    """Some sites answer every URL that they lack with their front page."""
    if result.ids is None or urls.extension(url) not in SKIPPED_EXTENSIONS:
        return None
    return result._replace(verdict=LinkState.BROKEN, reason="the site gives a web page in its place")


def _end(tried: LastTry) -> LinkResult:
    if not (error := tried.error) or FailReason.LEFT_ALONE.match(error):
        return _answered(tried.record) if tried.record and not error else LinkResult(was_left=True)
    if error == NO_FILE:
        return LinkResult(LinkState.BROKEN, error, 404)
    answer = FailReason.HTTP.match(error)
    status = tried.status or (int(answer[1]) if answer and answer[1].isdecimal() else None)
    if error != CHALLENGE and status and status >= 400:
        return _error(status)
    is_dead = tried.was_asked and status is None and not is_inconclusive(error)
    return LinkResult(LinkState.BROKEN if is_dead else LinkState.UNCHECKED, error, status)


def _answered(record: Record) -> LinkResult:
    status = record.status or 0
    if record.skipped in (soft404.MISSING, BAD_REDIRECT):
        return LinkResult(LinkState.BROKEN, record.skipped, status)
    if status >= 400 and record.skipped != CHALLENGE:
        return _error(status)
    # A redirect that names no web page may lead to ftp: or to an app.
    if status >= 300 or record.skipped == CHALLENGE:
        return LinkResult(LinkState.UNCHECKED, record.skipped, status)
    kind = record.content_type
    ids = frozenset(record.ids) if kind in (HTML, XHTML, SOURCE) and record.ids is not None else None
    return LinkResult(status=status, ids=ids, is_shell=record.skipped == SHELL, is_source=kind == SOURCE)


def _error(status: int) -> LinkResult:
    verdict = LinkState.UNCHECKED if status in _REFUSALS else LinkState.BROKEN
    return LinkResult(verdict, f"HTTP {status} {responses.get(status, '')}".rstrip(), status)
