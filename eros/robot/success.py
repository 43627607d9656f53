"""Whether a run did its job."""

from collections import Counter
from collections.abc import Collection
from itertools import islice

from eros.core import urls
from eros.core.errors import ErosError
from eros.core.records import SHELL
from eros.core.text import counted
from eros.policy import logins
from eros.policy.outages import SITE_MISSING
from eros.policy.outcomes import IN_OUTAGE, LOCKED_OUT, TURNED_AWAY
from eros.policy.rendering import UNRENDERED
from eros.policy.scope import Start
from eros.store.location import Location
from eros.store.reader import Snapshot, reading

_STARTS_EXAMINED = 1000


def require_success(
    location: Location, starts: Collection[Start], tally: Counter[str], *, needs_page: bool = True
) -> None:
    """Raises ErosError if the run was locked out of pages, met an outage, or got nothing.

    Unless it `needs_page`, any answer is something: a sitemap, a stylesheet, or word that nothing is new.
    """
    if tally[LOCKED_OUT]:
        unread = counted(tally[LOCKED_OUT] + tally[TURNED_AWAY], "page")
        raise ErosError(f"{unread} kept as before, or left for the next run: {logins.EXPIRED}")
    if kept := tally[IN_OUTAGE]:
        raise ErosError(f"{counted(kept, 'page')} kept as before: {SITE_MISSING}")
    if any(tally[outcome] for outcome in ("new", "changed", "unchanged")):
        return
    with reading(location) as reader:
        named = [start.url for start in islice(starts, _STARTS_EXAMINED)]
        named = named or reader.start_urls(_STARTS_EXAMINED)
        troubles = [trouble(reader, url) for url in named]
        if troubles and all(troubles):
            raise ErosError(f"no start URL could be read: {troubles[0]}")
        if needs_page and named and not reader.stats.totals().pages:
            last = reader.follow(named[0])[-1]
            reason = UNRENDERED if last.skipped == SHELL else last.skipped or f"HTTP {last.status}"
            raise ErosError(f"no page could be read: {last.url}: {reason}")


def trouble(reader: Snapshot, url: str) -> str | None:
    """Why a URL, followed through its redirects, could not be read when it was last tried."""
    last = reader.follow(url)[-1]
    known = reader.report(last.url)
    assert known
    named = urls.tidy(url)
    subject = named if last.url == named else f"{named} redirects to {last.url}"
    if known.state in ("failed", "skipped"):
        return f"{subject}: {known.reason}"
    if last.location:
        return f"{named}: its redirects go round in a circle"
    return f"{subject}: HTTP {last.status}" if (last.status or 0) >= 300 else None
