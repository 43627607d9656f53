"""The CSS selectors of --select, --drop and --field."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from eros.core.errors import UsageError
from eros.core.fields import Field
from eros.core.options import Selectors

if TYPE_CHECKING:
    from lxml.cssselect import CSSSelector

    from eros.summary.tree import Element


def check_selectors(selectors: Selectors, fields: Iterable[Field] = ()) -> None:
    """Raises UsageError unless each selector can be applied to a page."""
    for css in filter(None, (selectors.select, selectors.drop, *(field.selector for field in fields))):
        compiled(css)


def unmatched(root: "Element", selectors: Selectors) -> tuple[str, ...]:
    named = ("select", selectors.select), ("drop", selectors.drop)
    return tuple(name for name, css in named if css and not compiled(css)(root))


@lru_cache(maxsize=128)
def compiled(css: str) -> "CSSSelector":
    from cssselect import SelectorError
    from lxml import cssselect, etree

    try:
        selector = cssselect.CSSSelector(css, translator="html")
        selector(etree.Element("html"))  # An unknown namespace shows only in use.
    except (SelectorError, etree.XPathError, ValueError, RecursionError) as error:
        raise UsageError(f"{css!r} is not a CSS selector that can be used: {error}") from None
    return selector
