"""What a link does to the URL that it names: whether that enters the frontier, and how soon it is fetched."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from eros.core import urls
from eros.core.addresses import Trust
from eros.core.limits import URL_LENGTH
from eros.policy import logins
from eros.policy.links import OFF_TOPIC, UNSCORED, FoundLink, Plan, Role
from eros.policy.rules import REDIRECTS, SKIPPED_EXTENSIONS
from eros.policy.scope import OUT_OF_SCOPE, Reach, is_near
from eros.policy.states import ANSWERED, LATE, OUTSIDE, WAITING, Event, State, UrlRow

_LONGEST_HOST = 253
_TOO_LONG = f"longer than the {URL_LENGTH} characters allowed in a URL"
_UNFOLLOWED = frozenset({State.NOT_FOLLOWED, State.OFF_TOPIC})


class Referral(NamedTuple):
    """Links from the pages of one site; or with no `origin`, start URLs.

    `trust` is what it passes on to the sites that they name. Links that are offered `again` pass on a smaller
    depth or a wider reach, and add nothing to a score.
    """

    origin: str | None
    trust: Trust
    reach: Reach
    links: Sequence[FoundLink]
    again: bool = False


class NewWork(NamedTuple):
    """Another site has something to do. It gets this trust and reach, and may be in scope `whole`."""

    trust: Trust
    reach: Reach
    whole: bool

    def joined(self, other: "NewWork | None") -> "NewWork":
        return NewWork._make(map(max, self, other or self))


def is_outside(row: UrlRow) -> bool:
    return row.state in OUTSIDE or row.role == Role.PROBE


def admit(
    referral: Referral,
    rows: Mapping[str, UrlRow],
    in_scope: Container[str],
    redirects: Container[str],
    plan: Plan,
) -> dict[str, NewWork]:
    """Changes the rows, and returns what that means for other sites, by origin.

    `in_scope` has those outside URLs, and sources of redirects, that some scope covers. `redirects` has the
    detours that were redirects.
    """
    source, trust, reach, links, again = referral
    own, work = f"{source}/", dict[str, NewWork]()
    pending, not_followed = State.PENDING, State.NOT_FOLLOWED  # An enum's members are slow to look up.
    for link in links:
        row = rows[link.url]
        if row.state in ANSWERED and _adds_nothing(link, row):  # So it is with most links.
            continue
        was_pending, is_start = row.state == pending, link.found.start is not None
        if again and row.state in _UNFOLLOWED and row.reason:
            continue
        origin = None if link.url.startswith(own) else urls.origin(link.url)
        whole = bool(source and origin and reach.extends(source, origin))
        is_new = not row.reason and row.state == not_followed
        if is_outside(row):
            _let_in(row, link, whole or is_start or link.url in in_scope or _is_listed(link, in_scope), plan)
        if link.detour and row.state in ANSWERED and link.url in redirects:
            row.move(Event.WANTED_AGAIN)
        if is_new or not link.refusal:
            _merge(row, link, plan, again)
        if link.refusal == logins.SIGN_OUT and row.start is None:
            row.move(Event.FOUND_SIGN_OUT, link.refusal)
        if origin and (is_start or (not was_pending and (row.state == State.PENDING or row.relink))):
            work[origin] = NewWork(trust, reach if whole or is_start else Reach.NONE, whole).joined(
                work.get(origin)
            )
    return work


def _is_listed(link: FoundLink, in_scope: Container[str]) -> bool:
    """A page that was fetched outside every scope was listed, and so is the page that it redirects to."""
    source = link.found.referrer if link.found.hops else None
    return link.is_listed or bool(source and source not in in_scope and is_near(source, link.url))


def _adds_nothing(link: FoundLink, row: UrlRow) -> bool:
    """Whether it is just one more way to a page that has been read, and no shorter one."""
    found = link.found
    is_plain = found.role == row.role and found.start is None and not (link.refusal or link.detour)
    is_nearer = found.depth is not None and (row.depth is None or found.depth < row.depth)
    return is_plain and not (is_nearer or row.relink or not row.referrer)


def _let_in(row: UrlRow, link: FoundLink, in_scope: bool, plan: Plan) -> None:
    url, role = link.url, link.found.role
    welcome = in_scope or role is not Role.PAGE
    if len(url) > _LONGEST_HOST and (len(url) > URL_LENGTH or len(urls.host(url)) > _LONGEST_HOST):
        row.move(Event.FOUND_FORBIDDEN, _TOO_LONG)
    elif welcome and not link.refusal and role is not Role.PROBE:
        row.role = role
        row.urgent = -1 if role is Role.SITEMAP else LATE if link.is_late else row.urgent
        row.move(Event.ADMITTED)
    elif row.role == Role.PROBE:
        return
    elif plan.probe and plan.probe(url):
        row.role = Role.PROBE
        row.move(Event.ADMITTED)
    elif welcome and link.refusal == OFF_TOPIC:
        row.move(Event.FOUND_OFF_TOPIC, OFF_TOPIC)
    elif link.refusal in (None, OFF_TOPIC):
        row.move(Event.FOUND_OUT_OF_SCOPE, OUT_OF_SCOPE)
    else:
        row.reason = row.reason or link.refusal


def _merge(row: UrlRow, link: FoundLink, plan: Plan, again: bool) -> None:
    found = link.found
    if found.depth is not None and (row.depth is None or found.depth < row.depth):
        row.depth, row.referrer = found.depth, found.referrer
        row.relink |= row.state in ANSWERED
        row.move(Event.RULES_CHANGED)  # It may now be within --depth.
    elif row.depth != 0 and not row.referrer:
        row.referrer = found.referrer
    if found.role is Role.ASSET and row.role == Role.PAGE and urls.extension(link.url) in SKIPPED_EXTENSIONS:
        row.role = Role.ASSET
        row.move(Event.WANTED_AGAIN)
    if again:
        return
    if found.start not in (None, row.start):
        row.start = found.start
        row.move(Event.WANTED_AGAIN)  # Its scope opens when it is read.
    if row.state in WAITING:
        if found.score != UNSCORED:
            row.score = found.score if row.score == UNSCORED else plan.strategy.merge(row.score, found.score)
        if found.hops or found.start:
            row.hops, row.urgent = max(row.hops, found.hops), 1
        if row.hops > REDIRECTS and row.state == State.PENDING:
            row.move(Event.FOUND_FORBIDDEN, f"more than {REDIRECTS} redirects in a row")
