"""An entry of the catalog, the results of reading its URL, and how each changes it."""

from datetime import datetime

from msgspec import Struct, structs

from eros.core.limits import DOCUMENT_BYTES, SITEMAP_BYTES
from eros.core.responses import GONE
from eros.policy.judge import Failed
from eros.policy.traits import Traits
from eros.server.catalog.documents import Document
from eros.server.exposure import is_to_be_avoided

# A link to a sitemap has this before its URL. It sorts first, and matches no prefix.
SITEMAP = "#sitemap "

# All that the catalog keeps of the cookies that came with a page.
SETS_COOKIE = ("set-cookie", "")

# A worker starts no document later than this into a job, so that it soon notices a gate that has closed.
SLICE_SECONDS = 0.4


class FeedEntry(Struct, frozen=True, gc=False):
    """As much of an entry as it takes to make parcels, for which every robot has all of them read.

    One that has a change number and is not `listed` is a tombstone: a pass withdrew it.
    """

    id: int | None
    key: str
    url: str
    listed: bool = False  # A walk reached it.
    seen: int = 0  # The last pass that confirmed what the feed says of it.
    status: int | None = None
    withheld: str | None = None  # Why there is no status.

    # Summaries follow the digest; type T follows the raw bytes too.
    change: int | None = None
    raw_change: int | None = None
    changed_at: float = 0
    raw_changed_at: float = 0

    # Enough to cut a parcel to size without loading a document.
    size: int = 0
    links_size: int = 0
    text_size: int = 0
    inventory_size: int = 0

    @property
    def is_avoided(self) -> bool:
        return self.withheld is not None and is_to_be_avoided(self.url, self.withheld)

    @property
    def is_gone(self) -> bool:
        return self.status in GONE


class CatalogEntry(FeedEntry, frozen=True, gc=False):
    """One URL."""

    read_at: float = 0  # The last try, even one that failed.
    confirmed_at: float = 0  # When the source last gave this version, or said that it still holds.
    stamp: str | None = None  # The source's proof that it is unchanged.
    gist: int | None = None  # What it shares with the other pages of a trap.
    fingerprint: bytes | None = None  # The digest's.
    raw_fingerprint: bytes | None = None  # The response's.

    # The gateway's sitemap lists the pages that have a hash, and follows their title and text alone.
    text_hash: str | None = None
    text_changed_at: float = 0

    # When it is read again, which schedule.py decides.
    due_at: float | None = None  # None while a rule keeps it from being read. Each pass asks the rule again.
    visits: int = 0  # The reads that have found it unchanged since `unchanged_since`.
    unchanged_since: float = 0
    is_index: bool = False  # A start page, or a news feed that one links to.
    notified_at: float | None = None  # We were told of a change, and have not read it since.

    def is_due(self, now: float) -> bool:
        return self.due_at is None or self.due_at <= now

    def is_read_since(self, moment: float) -> bool:
        return self.read_at >= moment and self.notified_at is None

    @property
    def fingerprints(self) -> tuple[bytes | None, bytes | None]:
        return self.fingerprint, self.raw_fingerprint

    @property
    def is_sitemap(self) -> bool:
        return self.key.startswith(SITEMAP)

    @property
    def limit(self) -> int:
        return SITEMAP_BYTES if self.is_sitemap else DOCUMENT_BYTES


class Published(Struct, frozen=True):
    """An answer that we vouch for, whatever its status. `entry` still has its old times and numbers."""

    status: int
    entry: CatalogEntry
    document: Document
    links: list[str]  # as the document has them packed
    modified: datetime | None = None
    traits: Traits | None = None
    is_shell: bool = False
    is_unselected: bool = False  # --select matched nothing in it


class Withheld(Struct, frozen=True):
    """Robots are told to use HTTP, or to avoid the URL. The reason is for the operator alone."""

    reason: str
    links: tuple[str, ...] = ()
    missing: bool = False  # There is nothing to withhold, though the web server might not say 404.
    unread: bool = False  # One of our rules decided, and not the source.


class Kept(Struct, frozen=True):
    """What the catalog holds stands: the document is unchanged, or so fresh that it was left `unread`.

    After a 304, or the same bytes again, `stamp` and the stored `response` have the new headers.
    """

    unread: bool = False
    stamp: str | None = None
    response: bytes | None = None


# After a failure, too, what the catalog holds stands.
ReadResult = Published | Withheld | Kept | Failed


def is_unread(result: ReadResult) -> bool:
    return isinstance(result, Kept | Withheld) and result.unread


def updated(old: CatalogEntry, outcome: ReadResult, now: float) -> CatalogEntry:
    match outcome:
        case Kept(unread=True):
            return old
        case Kept():
            return structs.replace(old, read_at=now, confirmed_at=now, stamp=outcome.stamp or old.stamp)
        case Failed():
            return structs.replace(old, read_at=now)
        case Withheld():
            bare = CatalogEntry(old.id, old.key, old.url, old.listed, old.seen, withheld=outcome.reason)
            return structs.replace(bare, read_at=now, change=old.change, raw_change=old.raw_change)
    # A deploy may keep a file's time, so that is believed only of a page that we meet for the first time.
    when = min(outcome.modified.timestamp() or now, now) if outcome.modified and old.id is None else now
    new = outcome.entry
    return structs.replace(
        new,
        status=outcome.status,
        withheld=None,
        read_at=now,
        confirmed_at=now,
        changed_at=old.changed_at if new.fingerprint == old.fingerprint else when,
        raw_changed_at=old.raw_changed_at if new.raw_fingerprint == old.raw_fingerprint else when,
        text_changed_at=old.text_changed_at if new.text_hash == old.text_hash else when,
    )
