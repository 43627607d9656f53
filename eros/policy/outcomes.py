"""What can come of a URL that is in hand, and what each outcome means for the store."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from eros.core.records import LISTINGS, NOT_MODIFIED, Record
from eros.core.responses import GONE, Headers
from eros.core.text import printable
from eros.policy import logins, scope, unmatched
from eros.policy.judge import Failed, Retry
from eros.policy.links import Discovery, FoundLink, Plan, Role, links_of, probe_record, sitemaps
from eros.policy.states import Event, UrlRow

# Pages that asked for a login. One that is only turned away does not show that ours has expired.
LOCKED_OUT = "locked out"
TURNED_AWAY = "turned away"
# Pages that were kept when their whole site was missing.
IN_OUTAGE = "in an outage"


class Arrival(Struct, frozen=True, gc=False):
    """`record.url` is tidy. Only a page that was fetched by HTTP has more than its record.

    `found` is how the crawl had come to it when it was asked for; a feed's pages were not asked for.
    """

    record: Record
    found: Discovery | None = None
    gist: int | None = None
    validators: Headers = ()
    sitemaps: tuple[str, ...] = ()
    sign_outs: tuple[str, ...] = ()
    has_cookies: bool = False
    links: Sequence[FoundLink] = ()
    late: frozenset[str] = frozenset()  # its links that may be in a maze

    @property
    def url(self) -> str:
        return self.record.url


class Failure(Struct, frozen=True, gc=False):
    """With `retry_at`, it is tried again then."""

    url: str
    failed: Failed
    retry_at: float | None = None


class Move(Struct, frozen=True, gc=False):
    """It brought no record, and has not failed."""

    url: str
    event: Event
    reason: str | None = None


class Relink(Struct, frozen=True, gc=False):
    """A stored page offers its links again, as it is nearer than it was, or the crawl has grown wider."""

    record: Record
    found: Discovery
    links: Sequence[FoundLink] = ()

    @property
    def url(self) -> str:
        return self.record.url


Outcome = Arrival | Failure | Move | Relink


@dataclass
class Totals:
    """`tally` counts pages that are new, changed, unchanged and gone, and URLs that failed."""

    tally: Counter[str] = field(default_factory=Counter)
    pages: int = 0  # how many more have content than before
    woke_sites: bool = False  # whether any that had no work got some


class Change(Struct, frozen=True, gc=False):
    """What an outcome means beyond its URL's row. `record` is None if the stored one stands."""

    counts_as: Sequence[str] = ()
    record: Record | None = None
    is_new_content: bool = False
    scopes: Sequence[str] = ()  # that it opens
    links: Sequence[FoundLink] = ()
    links_again: Sequence[FoundLink] = ()


def with_links(outcome: Outcome, repeats: int | None, plan: Plan) -> Outcome:
    """Runs the strategy, and looks for traps. `repeats` is as `links_of` takes it."""
    if isinstance(outcome, Relink):
        return replace(
            outcome, links=[*links_of(outcome.record, outcome.found, plan, repeats=None, cookies=False)]
        )
    if not isinstance(outcome, Arrival) or not (found := outcome.found):
        return outcome
    record = outcome.record
    if found.role is Role.PROBE and not record.verdict:
        record = probe_record(record)
    links = [
        *links_of(record, found, plan, repeats=repeats, cookies=outcome.has_cookies),
        *sitemaps(outcome.sitemaps, record.url, found),
        *(FoundLink(url, Discovery(referrer=record.url), logins.SIGN_OUT) for url in outcome.sign_outs),
    ]
    if outcome.late:
        links = [replace(link, is_late=True) if link.url in outcome.late else link for link in links]
    return replace(outcome, record=record, links=links)


def apply(outcome: Outcome, row: UrlRow, held: Record | None, plan: Plan, now: float) -> Change:
    """Changes the row, and says what else is to be written. `held` is the record that the store has."""
    match outcome:
        case Arrival(found=None) if row.role in (Role.ASSET, Role.SITEMAP):
            return Change()  # A feed has no body for the one, and does not say what the other lists.
        case Arrival():
            return _receive(row, held, outcome, plan, now)
        case Failure():
            return Change(_fail(row, outcome, plan, now))
        case Relink():
            row.relink = int(row.depth != outcome.found.depth)
            return Change(links_again=outcome.links)
        case Move():
            row.move(outcome.event, outcome.reason)
            # What was named as a sitemap and is a web page is taken up as a link to it would be.
            return Change(links=[FoundLink(row.url, Discovery())] * (outcome.event is Event.WAS_NO_SITEMAP))


def _receive(row: UrlRow, held: Record | None, arrival: Arrival, plan: Plan, now: float) -> Change:
    found, record = arrival.found, arrival.record
    record = held if held and record.verdict == NOT_MODIFIED else plan.kept(record)
    differs = held is None or _essence(record) != _essence(held)
    is_new_content = _content(record) != _content(held)

    row.url, row.checked_at, row.fed = record.url, now, int(found is None)
    row.first_at = now if row.first_at is None else row.first_at
    row.visits += held is not None
    row.changes += held is not None and is_new_content
    row.revisit_at = (
        now + plan.revisits.interval(row.visits, row.changes, now - row.first_at) if found else None
    )
    row.urgent = -1 if row.role == Role.SITEMAP else 0
    row.by_http &= record.via != "eros"
    is_start = row.start is not None
    # Whoever is turned away at a start URL comes back with credentials.
    row.move(Event.RECEIVED_UNAUTHORIZED if is_start and record.status == 401 else Event.RECEIVED)

    if found:  # Other links may have named it while it was in hand.
        row.relink |= row.depth != found.depth
        if row.role != found.role or (record.location and row.start != found.start):
            row.move(Event.WANTED_AGAIN)
    elif row.depth == 0 and differs and record.skipped in LISTINGS:
        row.relink = 1  # A server's feed has brought it, and its new entries may lie outside the scope.
    opens = [scope.prefix(row.start, record.url)] if row.start is not None and not record.location else []
    is_news = differs or is_start or record.location
    links = arrival.links if is_news else [link for link in arrival.links if link.refusal == logins.SIGN_OUT]
    counts_as = _counts_as(record, held, differs) + unmatched.misses(record, plan.records)
    return Change(counts_as, record if differs else None, is_new_content, opens, links)


def _fail(row: UrlRow, failure: Failure, plan: Plan, now: float) -> list[str]:
    """Returns what it counts as. A failure never replaces a good record."""
    failed, retry_at = failure.failed, failure.retry_at
    is_final = failed.retry is Retry.NEVER and row.start is None
    event = Event.FAILED_FOR_NOW if retry_at else Event.FAILED if is_final else Event.FAILED_THIS_RUN
    row.move(event, printable(failed.reason))
    row.failed_status, row.tried_at, row.retry_at = failed.status, now, retry_at
    row.revisit_at = None if retry_at else now + plan.revisits.every
    row.attempts += 1
    if failed.retry is Retry.AFTER_OUTAGE:
        return ["failed", IN_OUTAGE]
    if failed.reason == logins.EXPIRED:
        return ["failed", LOCKED_OUT if failed.retry is Retry.AFTER_LOGIN else TURNED_AWAY]
    return [] if retry_at else ["failed"]


def _essence(record: Record) -> Record:
    """A record is not written again for another door, date or size."""
    return replace(record, url="", via=None, fetched_at=None, size=None, modified=None, headers=None)


def _content(record: Record | None) -> str | None:
    """A change is a change of content: not of the links or the bytes around it."""
    return record.hash if record and record.has_content else None


def _counts_as(record: Record, held: Record | None, differs: bool) -> list[str]:
    had_content = held is not None and held.has_content
    if record.has_content:
        return ["new" if not had_content else "changed" if differs else "unchanged"]
    if had_content:
        return ["gone"]
    return ["failed"] if (record.status or 0) >= 400 and (differs or record.status not in GONE) else []
