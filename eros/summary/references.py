"""Every URL that a page names, as it is written: what a link check looks at."""

import re
from collections.abc import Iterator
from itertools import chain

from eros.core.records import Anchor
from eros.summary import links, malformed
from eros.summary.index import PageIndex
from eros.summary.links import Base
from eros.summary.tree import Node

LINK, ASSET = "link", "asset"

# What other sites show of a page that is shared there.
_PREVIEW = re.compile(
    r"og:url|og:(image|video|audio)(:url|:secure_url)?|twitter:(image(:src)?|player(:stream)?)"
    r"|msapplication-tileimage",
    re.IGNORECASE,
)
_LONGEST_MALFORMED = 500


def written(index: PageIndex) -> Iterator[tuple[Node, str, str, str]]:
    """Each element that names a URL, with the reference, the text and the kind."""
    for node, reference in links.find_links(index).references.items():
        yield node, reference, links.label(node), LINK
    for node in index.nodes("link"):
        if node.matches("[rel~=canonical i]"):
            yield node, node.attr("href") or "", "", LINK
    for node, reference in chain(links.loaded(index), _previews(index)):
        yield node, reference, "", ASSET


def find_previews(index: PageIndex, base: Base, url: str) -> tuple[str, ...]:
    named = base.resolve_all(reference for _, reference in _previews(index))
    return links.within_limit(tuple(each for each in named if each != url))


def find_malformed(index: PageIndex, base: Base) -> tuple[Anchor, ...]:
    """Comes after the page's references were resolved, which shows whether there is any to look for."""
    if not any(map(malformed.fault, base.refused)):
        return ()
    found = (
        Anchor(as_reported(reference), text)
        for _, reference, text, _ in written(index)
        if not base.resolve(reference) and malformed.fault(reference)
    )
    return tuple(dict.fromkeys(found))


def as_reported(reference: str) -> str:
    return reference.strip()[:_LONGEST_MALFORMED]


def _previews(index: PageIndex) -> Iterator[tuple[Node, str]]:
    for node in index.nodes("meta"):
        is_preview = _PREVIEW.fullmatch(node.attr("property") or node.attr("name") or "")
        if is_preview and (reference := (node.attr("content") or "").strip()):
            yield node, reference
