"""The CSS selectors of --select, --drop and --field."""

import re
from functools import lru_cache

from cssselect import HTMLTranslator, SelectorError
from cssselect.parser import Function
from cssselect.xpath import XPathExpr

from eros.core.errors import UsageError
from eros.summary.tree import new_element

_CHILD_ROW = re.compile(r">\s*tr(?![\w-])", re.IGNORECASE)


class _Translator(HTMLTranslator):
    def xpath_contains_function(self, xpath: XPathExpr, function: Function) -> XPathExpr:
        """`:contains()` takes no notice of capitals."""
        super().xpath_contains_function(XPathExpr(), function)  # It checks the argument.
        sought = self.xpath_literal(str(function.arguments[0].value).lower())
        return xpath.add_condition(f"contains(lower-case(.), {sought})")


@lru_cache(maxsize=128)
def as_xpath(css: str) -> str:
    """Raises UsageError unless the selector can be applied to a page."""
    # A parser puts a table's rows in a tbody, which one who reads the page's source does not see.
    forms = dict.fromkeys([css, _CHILD_ROW.sub("> tbody > tr", css)])
    try:
        xpath = " | ".join(map(_Translator().css_to_xpath, forms))
        new_element("html").xpath(xpath)  # An unknown namespace shows only in use.
    except (SelectorError, ValueError, RecursionError) as error:
        raise UsageError(f"{css!r} is not a CSS selector that can be used: {error}") from None
    return xpath
