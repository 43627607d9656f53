"""What sort of page this is. That decides how much of it may be taken for boilerplate."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice

from eros.summary.head import Metadata
from eros.summary.sizes import Sizes
from eros.summary.structured import ItemGraph, types_of
from eros.summary.tree import Element, holds

_FORUM = re.compile(
    r"(?<![a-z])(?:forums?|(?:show|view)?threads?|viewtopic|discourse|bbpress|phpbb|vbulletin)\b"
)
_MANUAL_GENERATOR = re.compile(
    r"doc(?:s|book|utils|usaurus)|(?:java|rust|pan|ascii)doc|sphinx|doxygen|antora|starlight|v(?:it|u)epress"
    r"|gitbook|mintlify|mediawiki"
)
_SOCIAL = ("og:title", "og:type", "og:image", "og:site_name", "og:description", "twitter:card")
_MANY_SCRIPTS = 10


class Genre(Enum):
    PLAIN = auto()  # a manual, or a page with no sign of a publishing system
    ARTICLE = auto()
    THREAD = auto()
    PRODUCT = auto()
    OTHER = auto()  # a listing, a shop's shelf or a company's page


@dataclass
class PageTree:
    """A page while it is pruned. `kept` has its headline and the elements that hold it."""

    genre: Genre
    headline: Element | None
    kept: set[Element]
    sizes: Sizes = field(default_factory=Sizes)

    def drop(self, elements: list[Element]) -> None:
        for element in elements:
            if element not in self.kept:
                self.sizes.drop(element)


def is_elaborate(root: Element, head: Metadata, graph: ItemGraph) -> bool:
    """Whether a publishing system made the page: it describes itself to other sites, or has many scripts."""
    if _MANUAL_GENERATOR.search(head.meta.get("generator", "").lower()):
        return bool(graph.of_type("BlogPosting"))
    if graph.items or not head.meta.keys().isdisjoint(_SOCIAL):
        return True
    return next(islice(root.iter("script"), _MANY_SCRIPTS, None), None) is not None


def genre_of(root: Element, head: Metadata, graph: ItemGraph, *, elaborate: bool, dated: bool) -> Genre:
    types = [name for item in graph.items for name in types_of(item)]
    stated = head.meta.get("og:type", "").lower()
    generator = head.meta.get("generator", "").lower()
    if _MANUAL_GENERATOR.search(generator) and not elaborate:
        return Genre.PLAIN
    if (
        "DiscussionForumPosting" in types
        or "QAPage" in types
        or _FORUM.search(_labels(root, head) + generator)
    ):
        return Genre.THREAD
    if "CollectionPage" in types or stated == "product.group":
        return Genre.OTHER
    is_article = stated == "article" or any(name.endswith(("Article", "BlogPosting")) for name in types)
    if (
        stated.endswith("product")
        or "ProductGroup" in types
        or (types.count("Product") == 1 and not is_article)
    ):
        return Genre.OTHER if "ItemList" in types else Genre.PRODUCT
    has_code = holds(root, "pre")
    if dated and (is_article or stated != "website") and (elaborate or not has_code):
        return Genre.ARTICLE
    if not elaborate or has_code:
        return Genre.PLAIN
    return Genre.ARTICLE if is_article else Genre.OTHER


def _labels(root: Element, head: Metadata) -> str:
    """What the page's template and address are called."""
    names = [value for element in (root, *root.iterchildren("body")) for value in element.values()]
    folders = (head.canonical or "").rstrip("/").rpartition("/")[0]
    return " ".join([*names, folders, ""]).lower().replace("_", " ")
