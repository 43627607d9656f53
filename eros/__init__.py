"""EROS, the Exclusive RObots Service.

The public API is the names in `__all__`, `eros.scrapy.Addon`, and what the manual gives for writing a
strategy. All else is private. Each name is imported when first used, so that the daemons pay nothing for it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eros.api.client import Client
    from eros.api.crawling import crawl
    from eros.api.pages import Finding, check, get
    from eros.api.reader import Hit, Reader
    from eros.api.summarizing import summarize
    from eros.core.errors import ErosError, UsageError
    from eros.core.records import Anchor, Heading, Record

__version__ = "0.2.0"

__all__ = [
    "Anchor",
    "Client",
    "ErosError",
    "Finding",
    "Heading",
    "Hit",
    "Reader",
    "Record",
    "UsageError",
    "check",
    "crawl",
    "get",
    "summarize",
]

_HOMES = {
    "Anchor": "eros.core.records",
    "Client": "eros.api.client",
    "ErosError": "eros.core.errors",
    "Finding": "eros.api.pages",
    "Heading": "eros.core.records",
    "Hit": "eros.api.reader",
    "Reader": "eros.api.reader",
    "Record": "eros.core.records",
    "UsageError": "eros.core.errors",
    "check": "eros.api.pages",
    "crawl": "eros.api.crawling",
    "get": "eros.api.pages",
    "summarize": "eros.api.summarizing",
}

if not TYPE_CHECKING:  # A type checker that saw this would take any misspelt name for a good one.

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'eros' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
