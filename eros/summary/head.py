"""What a page says about itself."""

import re
from dataclasses import dataclass, field

from eros.summary import directives
from eros.summary.directives import Refresh
from eros.summary.tree import Element, text_of

_LANGUAGE_TAG = re.compile(r"\s*([a-zA-Z]{2,3})((?:[-_][a-zA-Z\d]{1,8}){0,4})(?![\w-])")
# These differ with every visit, and would make the page seem changed.
_PER_VISIT = re.compile(r"csrf|xsrf|nonce|token|request-?id|trace|baggage")


@dataclass
class Metadata:
    """URLs are as written."""

    title: str | None = None
    lang: str | None = None
    base: str | None = None
    canonical: str | None = None
    feed: str | None = None
    refresh: Refresh | None = None
    meta: dict[str, str] = field(default_factory=dict)
    robots: list[tuple[str, str]] = field(default_factory=list)


def read_head(root: Element) -> Metadata:
    """Of each thing, the first counts. Browsers heed these elements in the body too."""
    head = Metadata(lang=language_tag(root.get("lang") or root.get("xml:lang")))
    for element in root.iter("title", "base", "link", "meta"):
        match element.tag:
            case "title" if head.title is None and next(element.iterancestors("svg"), None) is None:
                head.title = text_of(element)
            case "base" if head.base is None:
                head.base = element.get("href")
            case "link" if not head.canonical and "canonical" in element.get("rel", "").lower().split():
                head.canonical = element.get("href", "").strip()
            case "link" if not head.feed and "eros" in element.get("rel", "").lower().split():
                head.feed = element.get("href", "").strip()
            case "meta" if content := element.get("content"):
                _read_meta(element, content, head)
    return head


def _read_meta(element: Element, content: str, head: Metadata) -> None:
    match element.get("http-equiv", "").strip().lower():
        case "refresh":
            head.refresh = head.refresh or directives.parse_refresh(content)
        case "content-language":
            head.lang = head.lang or language_tag(content)
    name = (element.get("name") or element.get("property") or "").strip().lower()
    if name and not _PER_VISIT.search(name):
        head.meta.setdefault(name, " ".join(content.split()))
        head.robots += directives.robots_in_meta(name, content)


def language_tag(written: str | None) -> str | None:
    tag = _LANGUAGE_TAG.match(written or "")
    return tag[1].lower() + tag[2].replace("_", "-") if tag else None
