"""What the robot's workers do: a response in, and all that the robot needs of it out."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from eros import summary
from eros.core.digest import Digest
from eros.core.errors import ErosError
from eros.core.fields import Field
from eros.core.options import RecordOptions, Selectors, SummaryOptions, with_data
from eros.core.records import AVOID, NOT_MODIFIED, USE_HTTP, Record
from eros.core.responses import Response
from eros.core.steps import Steps
from eros.policy import logins
from eros.policy.judge import Failed, judge
from eros.policy.maze_options import BY_SERVER
from eros.policy.traits import Traits, traits
from eros.store.keys import number
from eros.summary import kinds

if TYPE_CHECKING:  # A worker imports this module, and no Twisted.
    from eros.runtime.workers import Workers


class ParsedPage(Struct, frozen=True):
    record: Record
    traits: Traits | None = None
    is_unreadable: bool = False
    sign_outs: tuple[str, ...] = ()
    sitemaps: tuple[str, ...] = ()
    is_no_sitemap: bool = False
    is_shell: bool = False
    feed: str | None = None
    login_sign: logins.LoginSign | None = None
    script_target: str | None = None


def read_page(
    response: Response,
    options: SummaryOptions,
    wanted: RecordOptions,
    held: int | None = None,
    as_member: bool = False,
) -> Steps[ParsedPage | Failed]:
    """`held` is the duplicate key of the content that we hold for the URL."""
    needs_anchors = as_member and "anchors" not in options.parts
    parsed = replace(options, parts=(*options.parts, "anchors")) if needs_anchors else options
    digest, record = yield from summary.summarizing(response, parsed, wanted.selectors, wanted.field)
    replaces = held is not None and held != number(record.hash or "")
    if failed := judge(response, digest, replaces=replaces):
        return failed
    yield
    return ParsedPage(
        replace(record, anchors=None) if needs_anchors else record,
        _traits(digest),
        digest.unreadable,
        logins.sign_outs(digest) if as_member else (),
        is_shell=digest.shell,
        feed=digest.feed,
        login_sign=logins.page_sign(response, digest) if as_member else None,
        script_target=logins.script_target(response, digest) if as_member else None,
    )


def read_record(
    response: Response, options: SummaryOptions, selectors: Selectors, fields: Sequence[Field] = ()
) -> Record:
    """Of a response that has been judged already."""
    return summary.summarize(response, options, selectors, fields)[1]


def _traits(digest: Digest) -> Traits | None:
    if content := digest.content:
        return traits(digest.url, content.title, content.text, digest.links or (), digest.inventory.assets)
    # A shell says nothing, but its links can make a trap.
    is_shell = digest.content_type == "text/html" and digest.links and not digest.location
    return traits(digest.url, None, None, digest.links or ()) if is_shell else None


def read_sitemap(response: Response) -> ParsedPage:
    pages, sitemaps, is_page = summary.listed(response)
    record = Record(response.url, response.status, skipped="a sitemap", size=len(response.body), links=pages)
    return ParsedPage(record, sitemaps=sitemaps, is_no_sitemap=is_page)


def read_listing(response: Response, options: SummaryOptions) -> ParsedPage:
    """A start URL that is a sitemap or a feed, in any form and under any label."""
    from eros.summary.sitemaps import digest_listing

    digest = summary.digest(response) if kinds.kind_of(response) == kinds.XML else digest_listing(response)
    return ParsedPage(summary.project(digest, options, response=response))


def asked_of_server(options: SummaryOptions, wanted: RecordOptions) -> SummaryOptions:
    """A server runs no selector of ours. With any, pages must come whole, to be summarized here."""
    if _has_selectors(wanted):
        return replace(options, type="T", words=0, keywords=0, markdown=False)
    return with_data(options, wanted.field)


def leaves_work(options: SummaryOptions, wanted: RecordOptions) -> bool:
    """Whether a server's records may have to be `summarized_here`."""
    return bool(wanted.selectors or wanted.field or "data" in options.parts)


async def summarized_here(
    workers: "Workers", record: Record, options: SummaryOptions, wanted: RecordOptions
) -> Record:
    """Does what is left to us of a record that was `asked_of_server`. Most need nothing.

    A server that does not know the part `data` sends the document in its place.
    """
    if not leaves_work(options, wanted):
        return record
    try:
        if record.body and record.status:
            response = Response(record.url, record.status, record.headers or (), record.body)
            return await workers.run(read_record, response, options, wanted.selectors, wanted.field)
        if record.data:
            record = await workers.run(summary.completed, record, options, wanted.field)
    except ErosError:
        return Record(record.url, verdict=USE_HTTP)
    return record if options.type == "T" else replace(record, headers=None, body=None)


def _has_selectors(wanted: RecordOptions) -> bool:
    return bool(wanted.selectors) or any(field.selector for field in wanted.field)


def stamped(record: Record, via: str, now: float) -> Record:
    """As it is stored or printed: with its door and time, and any verdict in words."""
    if record.verdict:
        reasons = {NOT_MODIFIED: "not modified since that date", AVOID: BY_SERVER}
        reason = reasons.get(record.verdict, "use HTTP")
        record = replace(record, verdict=None, skipped=reason)
    return replace(record, via=via, fetched_at=_moment(int(now)))


@lru_cache(maxsize=1)
def _moment(second: int) -> datetime:
    return datetime.fromtimestamp(second, UTC)
