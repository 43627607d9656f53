"""What an operator publishes, and within which bounds."""

from dataclasses import dataclass, field
from pathlib import Path

from eros.core.limits import MIB
from eros.core.options import Selectors


@dataclass(frozen=True)
class LibraryOptions:
    """Exactly one of `root` and `origin` is given. `start` holds URLs, or paths on the site."""

    site: str
    root: Path | None = None
    origin: str | None = None
    ca_file: Path | None = None
    start: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    selectors: Selectors = field(default_factory=Selectors)
    rescan: float = 300
    delay_factor: float = 3
    max_pages: int = 1_000_000
    catalog_bytes: int = 10_240 * MIB
