"""What sort of page this is. That decides how much of it may be taken for boilerplate."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain

from eros.summary.head import Metadata
from eros.summary.index import PageIndex
from eros.summary.sizes import Sizes
from eros.summary.structured import ItemGraph, types_of
from eros.summary.tree import Element, holds

_FORUM = re.compile(
    r"(?<![a-z])(?:forums?|(?:show|view)?threads?|viewtopic|discourse|bbpress|phpbb|vbulletin)\b"
)
_TOPIC_VIEW = re.compile(r"viewtopic|(?:show|view)thread|vbulletin")
_MANUAL_GENERATOR = re.compile(
    r"doc(?:s|book|utils|usaurus)|(?:java|rust|pan|ascii)doc|sphinx|doxygen|antora|starlight|v(?:it|u)epress"
    r"|gitbook|mintlify|mediawiki"
)
_SOCIAL = ("og:title", "og:type", "og:image", "og:site_name", "og:description", "twitter:card")
_MANY_SCRIPTS = 12  # Sphinx has about ten, and names no generator in its indexes.
_MANY_TEASERS = 10
_MANY_FORUM_BLOCKS = 9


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


def is_elaborate(index: PageIndex, head: Metadata, graph: ItemGraph) -> bool:
    """Whether a publishing system made the page: it describes itself to other sites, or has many scripts."""
    if _is_by_manual_generator(head):
        return bool(graph.of_type("BlogPosting"))
    if graph.items or not head.meta.keys().isdisjoint(_SOCIAL):
        return True
    return len(index.nodes("script")) > _MANY_SCRIPTS


def is_manual(head: Metadata, *, elaborate: bool) -> bool:
    """Such a page is plain, whatever else it has."""
    return not elaborate and _is_by_manual_generator(head)


def genre_of(
    root: Element, head: Metadata, graph: ItemGraph, url: str, *, elaborate: bool, dated: bool
) -> Genre:
    if is_manual(head, elaborate=elaborate):
        return Genre.PLAIN
    types = [name for item in graph.items for name in types_of(item)]
    stated = head.meta.get("og:type", "").lower()
    has_code = holds(root, "pre")
    is_article = any(name.endswith(("Article", "BlogPosting")) for name in types)
    if "DiscussionForumPosting" in types or "QAPage" in types:
        return Genre.THREAD
    if _is_called_forum(root, head, url, may_be_manual=has_code and not elaborate):
        return Genre.THREAD
    if elaborate and sum("forum" in each.get("class", "") for each in root.iter("div")) >= _MANY_FORUM_BLOCKS:
        return Genre.THREAD
    if "CollectionPage" in types or "Recipe" in types or stated == "product.group":
        return Genre.OTHER
    if (
        stated.endswith("product")
        or "ProductGroup" in types
        or (types.count("Product") == 1 and not is_article)
    ):
        return Genre.OTHER if "ItemList" in types else Genre.PRODUCT
    if not (elaborate or dated) or (has_code and not (elaborate and dated)):
        return Genre.PLAIN
    if is_article or "article:published_time" in head.meta:
        return Genre.ARTICLE
    # Many sites call each of their pages an article, and a listing shows the dates of what it lists.
    may_be_article = stated == "article" or (dated and stated != "website")
    if may_be_article and sum(map(is_teaser_heading, root.iter("h2", "h3"))) < _MANY_TEASERS:
        return Genre.ARTICLE
    return Genre.OTHER if elaborate and not has_code else Genre.PLAIN


def is_teaser_heading(heading: Element) -> bool:
    """Whether it is a link to another page."""
    links = chain(heading.iter("a"), heading.iterancestors("a"))
    return any("#" not in link.get("href", "#") for link in links)


def _is_by_manual_generator(head: Metadata) -> bool:
    return _MANUAL_GENERATOR.search(head.meta.get("generator", "").lower()) is not None


def _is_called_forum(root: Element, head: Metadata, url: str, *, may_be_manual: bool) -> bool:
    """By its software, its template, or its host and folders. An article's own name may have any word."""
    names = [value for element in (root, *root.iterchildren("body")) for value in element.values()]
    folders = (head.canonical or url).rstrip("/").rpartition("/")[0]
    said = " ".join([*names, head.meta.get("generator", "")]).lower().replace("_", " ")
    if may_be_manual:  # It may have a folder or a page about threads.
        return _TOPIC_VIEW.search(said) is not None
    return _FORUM.search(f"{said} {folders.lower().replace('_', ' ')}") is not None
