"""The CSS selectors of --select and --drop."""

from functools import lru_cache
from typing import TYPE_CHECKING

from eros.core.errors import UsageError
from eros.core.options import Selectors

if TYPE_CHECKING:
    from lxml.cssselect import CSSSelector


def check_selectors(selectors: Selectors) -> None:
    """Raises UsageError unless each selector can be applied to a page."""
    for css in filter(None, (selectors.select, selectors.drop)):
        compiled(css)


@lru_cache(maxsize=16)
def compiled(css: str) -> "CSSSelector":
    from cssselect import SelectorError
    from lxml import cssselect, etree

    try:
        selector = cssselect.CSSSelector(css, translator="html")
        selector(etree.Element("html"))  # An unknown namespace shows only in use.
    except (SelectorError, etree.XPathError, ValueError) as error:
        raise UsageError(f"{css!r} is not a CSS selector that can be used: {error}") from None
    return selector
