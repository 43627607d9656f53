"""Every URL that a page names, as it is written: what a link check looks at."""

import re
from collections.abc import Iterator
from itertools import chain

from eros.core.records import Anchor
from eros.summary import links, malformed, tree
from eros.summary.links import Base
from eros.summary.tree import Element

LINK, ASSET = "link", "asset"

# What other sites show of a page that is shared there.
_PREVIEW = re.compile(
    r"og:url|og:(image|video|audio)(:url|:secure_url)?|twitter:(image(:src)?|player(:stream)?)"
    r"|msapplication-tileimage",
    re.IGNORECASE,
)
_LONGEST_MALFORMED = 500


def written(root: Element, html: str) -> Iterator[tuple[Element, str, str, str]]:
    """Each element that names a URL, with the reference, the text and the kind."""
    for element, reference, _ in links.leading(root):
        yield element, reference, links.label(element), LINK
    for element in root.iter("link"):
        if "canonical" in element.get("rel", "").lower().split():
            yield element, element.get("href", ""), "", LINK
    for element, reference in chain(links.loaded(root, tree.having(root, "style"), html), _previews(root)):
        yield element, reference, "", ASSET


def find_previews(root: Element, base: Base, url: str) -> tuple[str, ...]:
    named = base.resolve_all(reference for _, reference in _previews(root))
    return links.within_limit(tuple(each for each in named if each != url))


def find_malformed(root: Element, base: Base, html: str) -> tuple[Anchor, ...]:
    """Comes after the page's references were resolved, which shows whether there is any to look for."""
    if not any(map(malformed.fault, base.refused)):
        return ()
    found = (
        Anchor(as_reported(reference), text)
        for _, reference, text, _ in written(root, html)
        if not base.resolve(reference) and malformed.fault(reference)
    )
    return tuple(dict.fromkeys(found))


def as_reported(reference: str) -> str:
    return reference.strip()[:_LONGEST_MALFORMED]


def _previews(root: Element) -> Iterator[tuple[Element, str]]:
    for element in root.iter("meta"):
        is_preview = _PREVIEW.fullmatch(element.get("property") or element.get("name") or "")
        if is_preview and (reference := element.get("content", "").strip()):
            yield element, reference
