"""Everything that one parse learns of a URL. Any summary is a projection of it."""

from datetime import datetime
from hashlib import sha256
from typing import Any

from msgspec import Struct, msgpack, structs

from eros.core.records import Anchor, Heading

ANY_ROBOT = "*"
# A summary of up to this many words is cut from a digest without the word breaker.
OPENING_WORDS = 100


class Inventory(Struct, frozen=True, array_like=True):
    """The bulky parts, which few robots ask for."""

    anchors: tuple[Anchor, ...] = ()
    ids: tuple[str, ...] = ()
    assets: tuple[str, ...] = ()
    data: tuple[dict[str, Any], ...] = ()
    previews: tuple[str, ...] = ()
    malformed: tuple[Anchor, ...] = ()


class Content(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What a document says. `word_ends` has the offset in `text` of the end of each opening word."""

    hash: str
    lang: str | None = None
    title: str | None = None
    headline: str | None = None
    author: str | None = None
    published: str | None = None
    meta: dict[str, str] = {}
    headings: tuple[Heading, ...] = ()
    bold: tuple[str, ...] = ()
    italic: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    text: str = ""
    word_count: int = 0
    word_ends: tuple[int, ...] = ()


class Digest(Struct, frozen=True, omit_defaults=True):
    url: str
    status: int
    content_type: str | None = None
    size: int | None = None
    modified: datetime | None = None

    content: Content | None = None
    # Why there is no content.
    skipped: str | None = None
    location: str | None = None
    fragment: str | None = None
    unreadable: bool = False  # it needs an extra that is not installed here
    obstacle: bool = False  # a challenge stood in for the page
    rendered: bool = False
    shell: bool = False  # scripts have yet to fill it, though it may have a sentence or two of its own
    shell_title: str | None = None
    unmatched: tuple[str, ...] = ()  # which of the selectors "select" and "drop" matched nothing

    robots: tuple[tuple[str, str], ...] = ()  # a robot's name or ANY_ROBOT, and a directive
    usage: dict[str, bool] | None = None  # as its headers state it
    canonical: str | None = None
    refresh: str | None = None
    feed: str | None = None  # the index that <link rel="eros"> names
    links: tuple[str, ...] | None = None
    nofollow: tuple[str, ...] = ()
    # Kept packed, so that loading a digest does not build thousands of objects that nobody wants.
    packed_inventory: bytes = b""

    @property
    def inventory(self) -> Inventory:
        return msgpack.decode(self.packed_inventory, type=Inventory) if self.packed_inventory else Inventory()

    @property
    def fingerprint(self) -> bytes:
        """Changes exactly when something other than `size` and `modified` does."""
        return sha256(msgpack.encode(structs.replace(self, size=None, modified=None))).digest()[:16]

    def directives(self, robot: str) -> tuple[str, ...]:
        """The robots directives that address the robot of this name."""
        if not self.robots:
            return ()
        addressed = ANY_ROBOT, robot.lower()
        return tuple(sorted({directive for name, directive in self.robots if name in addressed}))
