"""What a link comes to: where it leads, and whether that is broken, unchecked or sound."""

import re
from collections.abc import Callable
from enum import StrEnum
from http.client import responses
from typing import NamedTuple
from urllib.parse import unquote

from msgspec import Struct

from eros.apps.check.fetchers import COME_BACK_LATER, LEFT_ALONE
from eros.core import urls
from eros.core.records import SHELL, Record
from eros.policy import soft404
from eros.policy.rules import REDIRECTS, SKIPPED_EXTENSIONS
from eros.store.checks import LastTry
from eros.summary.kinds import HTML, XHTML
from eros.summary.obstacles import CHALLENGE

# What sites answer to a robot, or to a stranger, while the page is there for others. 999 is LinkedIn's.
_REFUSALS = frozenset({401, 402, 403, 405, 406, 407, 418, 429, 451, 999})
# Failures that lie with our limits, our network or the site's manners, and say nothing of the link.
_NO_EVIDENCE = re.compile(
    rf"{COME_BACK_LATER}|^robots\.txt answered|^too large|is not a public|^(the )?proxy|in a row have failed"
)
# By these a script chooses a view; they name no element.
_ROUTES = ("!", "/")


class Verdict(StrEnum):
    BROKEN = "broken"
    UNCHECKED = "unchecked"
    MOVED = "moved"


class Redirect(Struct, frozen=True):
    """A redirect's status, and where it leads."""

    status: int | None
    to: str


class Outcome(NamedTuple):
    """Where a URL ends. It `was_left` if the robot was not to go there. `ids` is None if we cannot know."""

    verdict: Verdict | None = None
    reason: str | None = None
    status: int | None = None
    hops: tuple[Redirect, ...] = ()
    was_left: bool = False
    ids: frozenset[str] | None = None
    is_shell: bool = False


def follow(url: str, last_try: Callable[[str], LastTry]) -> Outcome:
    hops: list[Redirect] = []
    seen = {urls.key(urls.tidy(url))}
    while True:
        tried = last_try(url)
        record = tried.record
        if tried.was_asked or not record or not record.location:
            return _end(tried)._replace(hops=tuple(hops))
        hops.append(Redirect(record.status, url := record.location))
        if (key := urls.key(urls.tidy(url))) in seen:
            return Outcome(Verdict.BROKEN, "its redirects go round in a circle", hops=tuple(hops))
        if len(hops) > REDIRECTS:
            return Outcome(Verdict.BROKEN, f"more than {REDIRECTS} redirects in a row", hops=tuple(hops))
        seen.add(key)


def missing_anchor(outcome: Outcome, fragment: str) -> Outcome | None:
    """What is wrong with a fragment of a sound page, if anything. It is looked up as browsers do."""
    written = fragment.partition(":~:")[0]
    name = unquote(written)
    if outcome.ids is None or name.lower() in ("", "top") or name.startswith(_ROUTES):
        return None
    # GitHub and GitLab put this before the ids of what users wrote, and a script takes it off.
    if not outcome.ids.isdisjoint((written, name, f"user-content-{name}")):
        return None
    if outcome.is_shell:
        return outcome._replace(verdict=Verdict.UNCHECKED, reason="the page is made by scripts")
    return outcome._replace(verdict=Verdict.BROKEN, reason="the page has no such anchor")


def missing_asset(outcome: Outcome, url: str) -> Outcome | None:
    """Some sites answer every URL that they lack with their front page."""
    if outcome.ids is None or urls.extension(url) not in SKIPPED_EXTENSIONS:
        return None
    return outcome._replace(verdict=Verdict.BROKEN, reason="the site gives a web page in its place")


def _end(tried: LastTry) -> Outcome:
    if tried.error and tried.error != LEFT_ALONE:
        return _failed(tried, tried.error)
    return _answered(tried.record) if tried.record and not tried.error else Outcome(was_left=True)


def _failed(tried: LastTry, error: str) -> Outcome:
    status = tried.status or (int(error[5:]) if re.fullmatch(r"HTTP \d{3}", error) else None)
    if error != CHALLENGE and status and status >= 400:
        return _error(status)
    is_dead = tried.was_asked and status is None and not _NO_EVIDENCE.search(error)
    return Outcome(Verdict.BROKEN if is_dead else Verdict.UNCHECKED, error, status)


def _answered(record: Record) -> Outcome:
    status = record.status or 0
    if record.skipped in (CHALLENGE, soft404.MISSING):
        return Outcome(
            Verdict.UNCHECKED if record.skipped == CHALLENGE else Verdict.BROKEN, record.skipped, status
        )
    if status >= 400:
        return _error(status)
    # A redirect that names no web page may lead to ftp: or to an app.
    if status >= 300:
        return Outcome(Verdict.UNCHECKED, record.skipped, status)
    is_html = record.content_type in (HTML, XHTML)
    ids = frozenset(record.ids) if is_html and record.ids is not None else None
    return Outcome(status=status, ids=ids, is_shell=record.skipped == SHELL)


def _error(status: int) -> Outcome:
    verdict = Verdict.UNCHECKED if status in _REFUSALS else Verdict.BROKEN
    return Outcome(verdict, f"HTTP {status} {responses.get(status, '')}".rstrip(), status)
