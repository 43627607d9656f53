"""Where a page leads and what it loads, as a browser reads its URLs."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import filterfalse, islice, repeat
from typing import NamedTuple, cast
from urllib.parse import quote_from_bytes

from eros.core import urls
from eros.core.errors import ErosError
from eros.core.limits import LINKS_PER_PAGE
from eros.core.records import Anchor
from eros.summary import css, directives
from eros.summary.index import PageIndex
from eros.summary.tree import Element, Node

_LINK_TEXT = 300
_FEEDS = ("application/rss+xml", "application/atom+xml")
_PAGE_RELATIONS = frozenset({"next", "prev", "sitemap"})
_ASSET_RELATIONS = re.compile(r"stylesheet|icon|preload|manifest", re.IGNORECASE)
# Where a URL waits until a script moves it to its attribute, which holds a placeholder meanwhile.
LATE = {
    "src": ("data-src", "data-lazy-src", "data-original", "data-lazy", "data-lazyload", "data-echo"),
    "srcset": ("data-srcset", "data-lazy-srcset"),
    "poster": ("data-poster",),
}
LATE_BACKGROUNDS = "data-bg", "data-background-image"
# Those attributes may also hold a colour, or the name of a theme.
_PICTURE = re.compile(r"^\s*(?:https?:|/)|\.(?:jpe?g|png|gif|webp|avif|svg)\b", re.IGNORECASE)
_LATE_SOURCES = LATE["src"] + LATE["srcset"]
_PLACEHOLDER = re.compile(
    r"^\s*(?:data:|about:|#|$)|(?:placeholder|blank|spacer|pixel|1x1|loading|lazy)[^/]*$"
)
_ASSET_ATTRIBUTES = {
    "img": ("src", "srcset", *_LATE_SOURCES),
    "source": ("src", "srcset", *_LATE_SOURCES),
    "video": ("src", "poster", *LATE["src"], *LATE["poster"]),
    "audio": ("src", *LATE["src"]),
    "track": ("src",),
    "script": ("src",),
    "embed": ("src",),
    "input": ("src",),
    "object": ("data",),
    "image": ("href", "xlink:href"),
    "use": ("href", "xlink:href"),
}
_ASSET_TAGS = ("link", "style", *_ASSET_ATTRIBUTES)
_WITH_BACKGROUND = frozenset({"body", "table", "thead", "tbody", "tfoot", "tr", "th", "td"})
_FRAMES = ("frame", "iframe")

# Most references are a way to a folder, then a path and a fragment that a browser leaves as they are.
_PLAIN = re.compile(
    r"(https?://[\w.:-]{1,260}+/|/(?!/)|(?:\./)?+(?:\.\./){0,50}+)"
    r"(?:[A-Za-z0-9_~-][A-Za-z0-9_.~-]*+/?+)*+(?:#[!#-;=?-_a-~]*+)?+",
    re.ASCII,
)
# A reference that names a path means the same throughout a folder, whose pages share most of their links.
_NAMES_A_PATH = re.compile(r"[\w./-]+(?![\w./:+\s-])|https?://")
_REMEMBERED_LENGTH = 400

SRCSET = re.compile(r"([^\s,](?:\S*[^\s,])?)(?:,+(?=\s|$)|\s[^,]*|$)")


class Base:
    """What a document's references are relative to. `refused` gathers those that led to no web page."""

    def __init__(self, url: str, encoding: str = "utf-8") -> None:
        self.url = url
        self._page = urls.without_fragment(url)
        self._folder = urls.folder(self._page)
        self._encoding = encoding
        self._ways: dict[str, str | None] = {"": self._folder}
        self.refused: set[str] = set()

    def resolve(self, reference: str) -> str | None:
        if plain := _PLAIN.fullmatch(reference):
            if (way := plain[1]) not in self._ways:
                self._ways[way] = self._resolve(way)
            start = self._ways[way] if reference[:1] not in "#" else self._page
            if start:
                return start + reference[len(way) :]
        if not (url := self._resolve(reference)):
            self.refused.add(reference)
        return url

    def _resolve(self, reference: str) -> str | None:
        if not reference.isascii() and not self._encoding.startswith("utf"):
            # A browser sends the query in the page's encoding, and the rest in UTF-8.
            front, hash_sign, fragment = reference.partition("#")
            path, question_mark, query = front.partition("?")
            query = re.sub(r"[^\0-\x7f]", self._escape, query)
            reference = path + question_mark + query + hash_sign + fragment
        is_short = len(reference) + len(self._folder) < _REMEMBERED_LENGTH
        return (is_short and _in_folder(self._folder, reference)) or urls.resolve(self.url, reference)

    def resolve_all(self, references: Iterable[str]) -> tuple[str, ...]:
        """Each target once, without its fragment."""
        found = filter(None, map(self.resolve, references))
        return tuple({url.partition("#")[0]: None for url in found})

    def _escape(self, character: re.Match[str]) -> str:
        return quote_from_bytes(character[0].encode(self._encoding, "xmlcharrefreplace"))


@lru_cache(maxsize=20_000)
def _in_folder(folder: str, reference: str) -> str | None:
    return urls.resolve(folder, reference) if _NAMES_A_PATH.match(reference) else None


class Links(NamedTuple):
    """A page's links, in its order, each with its reference as it is written. Few have a `rel`."""

    references: dict[Node, str]
    rels: dict[Node, str]


class Targets(NamedTuple):
    all: tuple[str, ...]
    nofollow: tuple[str, ...]


def within_limit(links: tuple[str, ...]) -> tuple[str, ...]:
    if len(links) > LINKS_PER_PAGE:
        raise ErosError(f"it has more than the {LINKS_PER_PAGE:,} links allowed in a page")
    return links


def destinations(links: Links, base: Base, *, with_fragments: bool) -> dict[str, str]:
    """Where each reference leads, if that is on the web. Many differ only in their fragments."""
    distinct = [*dict.fromkeys(links.references.values())]
    needed = distinct if with_fragments else [each[: each.find("#") + 1] or each for each in distinct]
    resolved = {each: base.resolve(each) for each in {*needed}}
    return {each: url for each, url in zip(distinct, map(resolved.get, needed), strict=True) if url}


def targets_of(
    links: Links, found: dict[str, str], url: str, *, routes: bool = False, headers: Iterable[str] = ()
) -> Targets:
    """Where the page at `url` and its Link `headers` lead. Links that stay on it are only anchors.

    `found` are the `destinations`. `routes` are pages of their own only where scripts are run.
    """
    page_of = urls.without_anchor if routes else urls.without_fragment
    stated = [
        urls.without_anchor(link)
        for reference, given in directives.links_in_headers(headers)
        if _leads_on(given.get("rel", "").lower(), given.get) and (link := urls.resolve(url, reference))
    ]
    targets = dict.fromkeys([*map(page_of, dict.fromkeys(found.values())), *stated])
    targets.pop(url, None)
    barred = {node for node, rel in links.rels.items() if "nofollow" in rel.replace(",", " ").split()}
    if not barred:
        return Targets(within_limit(tuple(targets)), ())
    others = {reference for node, reference in links.references.items() if node not in barred}
    followed = {*stated, *(page_of(found[each]) for each in others.intersection(found))}
    return Targets(within_limit(tuple(targets)), tuple(page for page in targets if page not in followed))


def anchors_of(links: Links, found: dict[str, str]) -> tuple[Anchor, ...]:
    return tuple(
        Anchor(found[reference], label(node), links.rels.get(node))
        for node, reference in links.references.items()
        if reference in found
    )


def find_ids(index: PageIndex) -> tuple[str, ...]:
    """Every name that a fragment can jump to."""
    names = [index.root.get("id"), *map(Node.attr, index.root.node.select("[id]"), repeat("id"))]
    names += (name for node, name in index.having("name").items() if node.tag == "a")
    return tuple(dict.fromkeys(filter(None, names)))


def find_assets(index: PageIndex, base: Base) -> tuple[str, ...]:
    return within_limit(base.resolve_all([reference for _, reference in loaded(index)]))


def loaded(index: PageIndex) -> list[tuple[Node, str]]:
    """The reference of each asset, with the element that holds it."""
    return [each for each in _written_assets(index) if is_elsewhere(each[1])]


def is_late_source(value: str) -> bool:
    """Some scripts keep a switch in the same attributes, as in `data-lazy="true"`."""
    return ("/" in value or "." in value or "?" in value) and not value.startswith("data:")


def late_backgrounds(value: str) -> list[str]:
    """Scripts take either a bare URL or CSS."""
    return [*css.references(value)] or ([value.strip()] if _PICTURE.search(value) else [])


def picture_source(picture: Element) -> str | None:
    """The reference of the picture that an `img` shows in the end."""
    written = picture.get("src")
    names = _LATE_SOURCES if written and not _PLACEHOLDER.search(written) else (*_LATE_SOURCES, "srcset")
    sources = [(picture, name) for name in names]
    if "srcset" in names:
        others = islice(picture.itersiblings(preceding=True), 10)
        sources += [
            (each, name) for each in others if each.tag == "source" for name in ("data-srcset", "srcset")
        ]
    for element, name in sources:
        value = element.get(name, "").strip()
        # Sizes are usually listed from the smallest to the largest.
        for reference in SRCSET.findall(value)[-1:] if name.endswith("srcset") else [value]:
            if is_late_source(reference):
                return str(reference)
    return written


def adopt_fallback_pictures(fallbacks: list[Element]) -> None:
    """Where only a `noscript` has a picture's URL, gives it to the placeholder that stands before it."""
    for fallback in fallbacks:
        earlier, real = fallback.getprevious(), fallback.find(".//img[@src]")
        if earlier is None or real is None or earlier.tag != "img":
            continue
        if _PLACEHOLDER.search(picture_source(earlier) or ""):
            earlier.set("data-src", real.get("src", ""))


def stylesheet_assets(text: str, base: Base) -> tuple[str, ...]:
    return within_limit(base.resolve_all(filter(is_elsewhere, css.references(text))))


def is_elsewhere(reference: str) -> bool:
    return reference.lstrip()[:1] not in ("", "#")


def find_links(index: PageIndex) -> Links:
    references = dict(zip(index.links, map(Node.attr, index.links, repeat("href")), strict=True))
    unusual = {*index.having("rel"), *index.nodes("link", *_FRAMES), *filterfalse(references.get, references)}
    rels = {}
    for node in filter(references.__contains__, unusual):
        references[node], rel = _unusual_link(node)
        if references[node] is None:
            del references[node]
        elif rel:
            rels[node] = rel
    return Links(cast(dict[Node, str], references), rels)


def _unusual_link(node: Node) -> tuple[str | None, str]:
    """Its reference, if it is a link, and its `rel`."""
    if (tag := node.tag) in _FRAMES:
        late = filter(is_late_source, filter(None, map(node.attr, LATE["src"])))
        return next(late, node.attr("src") or "").strip() or None, ""
    rel = " ".join((node.attr("rel") or "").lower().split())
    is_link = tag != "link" or _leads_on(rel, node.attr)
    return node.attr("href", node.attr("xlink:href")) if is_link else None, rel


def label(link: Node) -> str:
    if link.tag == "a":
        return " ".join(link.text.split(None, _LINK_TEXT))[:_LINK_TEXT] or _alternative_text(link)
    return link.attr("alt" if link.tag == "area" else "title") or ""


def _leads_on(rel: str, attribute: Callable[[str], str | None]) -> bool:
    """Of a page's alternates, its translations and its feeds do."""
    relations = rel.split()
    if "alternate" in relations and (
        attribute("hreflang") or (attribute("type") or "").strip().lower().startswith(_FEEDS)
    ):
        return True
    return not _PAGE_RELATIONS.isdisjoint(relations)


def _alternative_text(anchor: Node) -> str:
    labels = [image.attr("alt") for image in anchor.iter_elements("img")]
    labels += anchor.attr("aria-label"), anchor.attr("title")
    return " ".join(next(filter(None, labels), "").split())


def _written_assets(index: PageIndex) -> Iterator[tuple[Node, str]]:
    for node in index.nodes(*_ASSET_TAGS):
        if (tag := node.tag) == "style":
            yield from zip(repeat(node), css.references(node.text))
        elif tag == "link":
            if _ASSET_RELATIONS.search(node.attr("rel") or ""):
                yield node, node.attr("href") or ""
                yield from zip(repeat(node), SRCSET.findall(node.attr("imagesrcset") or ""))
        else:
            for name in _ASSET_ATTRIBUTES[tag]:
                if (value := node.attr(name)) and (not name.startswith("data-") or is_late_source(value)):
                    yield from zip(repeat(node), SRCSET.findall(value) if "srcset" in name else [value])
    yield from (each for each in index.having("background").items() if each[0].tag in _WITH_BACKGROUND)
    for name in LATE_BACKGROUNDS:
        for node, value in index.having(name).items():
            yield from zip(repeat(node), late_backgrounds(value))
    for node, style in index.having("style").items():
        if "(" in style:
            yield from zip(repeat(node), css.references(style))
