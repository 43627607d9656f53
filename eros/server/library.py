"""The server's back, as its front sees it."""

from dataclasses import dataclass
from pathlib import Path

from eros.core.errors import ErosError
from eros.core.limits import MIB
from eros.core.options import Selectors


@dataclass(frozen=True)
class LibraryOptions:
    """`site` is a URL on the site; exactly one of `root` and `origin` is given."""

    site: str
    root: Path | None = None
    origin: str | None = None
    ca_file: Path | None = None
    start: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    selectors: Selectors = Selectors()
    rescan: float = 300
    delay_factor: float = 1
    max_pages: int = 1_000_000
    catalog_bytes: int = 10_240 * MIB


@dataclass(frozen=True)
class Answer:
    data: bytes
    stands_for: int


@dataclass(frozen=True)
class NotYet:
    retry_in: float


class Unavailable(ErosError):
    """The site's documents have been out of reach for too long to keep a robot waiting."""
