"""Where a page leads and what it loads, as a browser reads its URLs."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice, repeat
from typing import NamedTuple
from urllib.parse import quote_from_bytes

from eros.core import urls
from eros.core.errors import ErosError
from eros.core.limits import LINKS_PER_PAGE
from eros.core.records import Anchor
from eros.summary import css, directives
from eros.summary.tree import Element, opening_of, values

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
    "body": ("background",),
}
_WITH_BACKGROUNDS = _ASSET_ATTRIBUTES | dict.fromkeys(
    ("table", "thead", "tbody", "tfoot", "tr", "th", "td"), ("background",)
)

# A reference that names a path means the same throughout a folder, whose pages share most of their links.
_NAMES_A_PATH = re.compile(r"[\w./-]+(?![\w./:+\s-])|https?://")
_REMEMBERED_LENGTH = 400

SRCSET = re.compile(r"([^\s,](?:\S*[^\s,])?)(?:,+(?=\s|$)|\s[^,]*|$)")


class Base:
    """What a document's references are relative to. `refused` gathers those that led to no web page."""

    def __init__(self, url: str, encoding: str = "utf-8") -> None:
        self.url = url
        self._folder = urls.folder(urls.without_fragment(url))
        self._encoding = encoding
        self.refused: set[str] = set()

    def resolve(self, reference: str) -> str | None:
        if not reference.isascii() and not self._encoding.startswith("utf"):
            # A browser sends the query in the page's encoding, and the rest in UTF-8.
            front, hash_sign, fragment = reference.partition("#")
            path, question_mark, query = front.partition("?")
            query = re.sub(r"[^\0-\x7f]", self._escape, query)
            reference = path + question_mark + query + hash_sign + fragment
        is_short = len(reference) + len(self._folder) < _REMEMBERED_LENGTH
        url = (is_short and _in_folder(self._folder, reference)) or urls.resolve(self.url, reference)
        if not url:
            self.refused.add(reference)
        return url

    def resolve_all(self, references: Iterable[str]) -> tuple[str, ...]:
        """Each target once, without its fragment."""
        found = filter(None, map(self.resolve, references))
        return tuple(dict.fromkeys(map(urls.without_fragment, found)))

    def _escape(self, character: re.Match[str]) -> str:
        return quote_from_bytes(character[0].encode(self._encoding, "xmlcharrefreplace"))


@lru_cache(maxsize=20_000)
def _in_folder(folder: str, reference: str) -> str | None:
    return urls.in_folder(folder, reference) if _NAMES_A_PATH.match(reference) else None


class Links(NamedTuple):
    targets: tuple[str, ...]
    nofollow: tuple[str, ...]


def within_limit(links: tuple[str, ...]) -> tuple[str, ...]:
    if len(links) > LINKS_PER_PAGE:
        raise ErosError(f"it has more than the {LINKS_PER_PAGE:,} links allowed in a page")
    return links


def find_links(
    root: Element, base: Base, url: str, *, routes: bool = False, headers: Iterable[str] = ()
) -> Links:
    """The links of the page at `url` and of its Link `headers`. Those that stay on it are only anchors.

    `routes` are pages of their own only where scripts are run.
    """
    # Most links differ only in their fragments. The mark stays, or a space before it would be trimmed.
    written = {
        ((not routes and reference[: reference.find("#") + 1]) or reference, rel): None
        for _, reference, rel in leading(root)
    }
    followed: dict[str, bool] = {}
    for reference, rel in written:
        if link := base.resolve(reference):
            target = urls.without_anchor(link)
            if not followed.get(target):
                followed[target] = not rel or "nofollow" not in rel.replace(",", " ").split()
    for reference, given in directives.links_in_headers(headers):
        if _leads_on(given.get("rel", "").lower(), given.get) and (link := urls.resolve(url, reference)):
            followed.setdefault(urls.without_anchor(link), True)
    followed.pop(url, None)
    targets = within_limit(tuple(followed))
    return Links(targets, tuple(target for target in targets if not followed[target]))


def find_anchors(root: Element, base: Base) -> tuple[Anchor, ...]:
    return tuple(
        Anchor(link, label(element), rel)
        for element, reference, rel in leading(root)
        if (link := base.resolve(reference))
    )


def find_ids(root: Element) -> tuple[str, ...]:
    """Every name that a fragment can jump to."""
    return tuple(
        dict.fromkeys(
            filter(None, values(root, "descendant-or-self::*/@id") + values(root, "descendant::a/@name"))
        )
    )


def find_assets(root: Element, styles: Mapping[Element, str], base: Base, html: str) -> tuple[str, ...]:
    return within_limit(base.resolve_all(reference for _, reference in loaded(root, styles, html)))


def loaded(root: Element, styles: Mapping[Element, str], html: str) -> Iterator[tuple[Element, str]]:
    """The reference of each asset, with the element that holds it."""
    # Tables have many cells, and hardly any has a background.
    attributes = _WITH_BACKGROUNDS if "ackground" in html or "ACKGROUND" in html else _ASSET_ATTRIBUTES
    return (each for each in _written_assets(root, styles, attributes) if is_elsewhere(each[1]))


def is_late_source(value: str) -> bool:
    """Some scripts keep a switch in the same attributes, as in `data-lazy="true"`."""
    return ("/" in value or "." in value or "?" in value) and not value.startswith("data:")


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


def leading(root: Element) -> Iterator[tuple[Element, str, str | None]]:
    """The elements that are links, each with its reference and `rel`."""
    for element in root.iter("a", "area", "frame", "iframe", "link"):
        tag, href = element.tag, element.get("href")
        if tag in ("frame", "iframe"):
            late = filter(is_late_source, (element.get(name, "") for name in LATE["src"]))
            if source := next(late, element.get("src", "")).strip():
                yield element, source, None
        elif href is not None or (href := element.get("xlink:href")) is not None:
            rel = element.get("rel")
            rel = rel and " ".join(rel.lower().split())
            if tag != "link" or (rel and _leads_on(rel, element.get)):
                yield element, href, rel or None


def label(link: Element) -> str:
    if link.tag == "a":
        return opening_of(link, _LINK_TEXT) or _alternative_text(link)
    return link.get("alt" if link.tag == "area" else "title", "")


def _leads_on(rel: str, attribute: Callable[[str], str | None]) -> bool:
    """Of a page's alternates, its translations and its feeds do."""
    relations = rel.split()
    if "alternate" in relations and (
        attribute("hreflang") or (attribute("type") or "").strip().lower().startswith(_FEEDS)
    ):
        return True
    return not _PAGE_RELATIONS.isdisjoint(relations)


def _alternative_text(anchor: Element) -> str:
    labels = [image.get("alt") for image in anchor.iter("img")] + [
        anchor.get("aria-label"),
        anchor.get("title"),
    ]
    return " ".join(next(filter(None, labels), "").split())


def _written_assets(
    root: Element, styles: Mapping[Element, str], attributes: Mapping[str, tuple[str, ...]]
) -> Iterator[tuple[Element, str]]:
    for element in root.iter("link", "style", *attributes):
        if element.tag == "style":
            yield from zip(repeat(element), css.references(element.text or ""))
        elif element.tag == "link":
            if _ASSET_RELATIONS.search(element.get("rel", "")):
                yield element, element.get("href", "")
        else:
            for name in attributes[element.tag]:
                if (value := element.get(name)) and (not name.startswith("data-") or is_late_source(value)):
                    yield from zip(repeat(element), SRCSET.findall(value) if "srcset" in name else [value])
    for element, style in styles.items():
        if "(" in style:
            yield from zip(repeat(element), css.references(style))
