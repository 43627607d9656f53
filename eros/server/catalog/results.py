"""What the walk asks a source for, and the results that the catalog stores."""

from typing import NamedTuple

from msgspec import Struct

from eros.core.limits import DOCUMENT_BYTES, SITEMAP_BYTES
from eros.policy.judge import Failed
from eros.policy.traits import Traits
from eros.server.catalog.documents import Document

# A link to a sitemap has this before its URL. It sorts first, and matches no prefix.
SITEMAP = "#sitemap "

# All that the catalog keeps of the cookies that came with a page.
SETS_COOKIE = ("set-cookie", "")

# A worker starts no document later than this into a job, so that it soon notices a gate that has closed.
SLICE_SECONDS = 0.4


class Target(Struct, frozen=True):
    """A URL to read, with what the catalog holds of it."""

    key: str
    url: str
    status: int | None = None
    stamp: str | None = None
    read_at: float | None = None
    listed: bool = False
    fingerprints: tuple[bytes | None, bytes | None] = None, None
    barren: bool = False

    @property
    def is_sitemap(self) -> bool:
        return self.key.startswith(SITEMAP)

    @property
    def limit(self) -> int:
        return SITEMAP_BYTES if self.is_sitemap else DOCUMENT_BYTES


class DocumentSizes(NamedTuple):
    size: int = 0
    links_size: int = 0
    text_size: int = 0
    inventory_size: int = 0


class Published(Struct, frozen=True):
    """An answer that we vouch for, whatever its status."""

    status: int
    stamp: str | None
    fingerprint: bytes
    raw_fingerprint: bytes
    document: Document
    sizes: DocumentSizes = DocumentSizes()
    modified: float | None = None
    traits: Traits | None = None
    text_hash: str | None = None  # Only of a page that belongs in a sitemap.


class Withheld(Struct, frozen=True):
    """Robots are told to use HTTP. The reason is for the operator alone."""

    reason: str
    links: tuple[str, ...] = ()
    missing: bool = False  # There is nothing to withhold, though the web server might not say 404.


class Kept(Struct, frozen=True):
    """What the catalog holds stands: the document is unchanged, or it was `spared` a read.

    After a 304, `stamp` and the stored `response` have its headers.
    """

    spared: bool = False
    stamp: str | None = None
    response: bytes | None = None


# After a failure, too, what the catalog holds stands.
ReadResult = Published | Withheld | Kept | Failed
