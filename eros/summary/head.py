"""What a page says about itself."""

import re
from dataclasses import dataclass, field

from eros.core.memo import Memo
from eros.summary import directives
from eros.summary.directives import Refresh
from eros.summary.index import PageIndex
from eros.summary.tree import Node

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


def read_head(index: PageIndex) -> Metadata:
    """Of each thing, the first counts. Browsers heed these elements in the body too."""
    head = Metadata(lang=language_tag(index.root.get("lang") or index.root.get("xml:lang")))
    for node in index.nodes("title", "base", "link", "meta"):
        match node.tag:
            case "meta" if content := node.attr("content"):
                _read_meta(node, content, head)
            case "link":
                relations = (node.attr("rel") or "").lower().split()
                if "canonical" in relations and not head.canonical:
                    head.canonical = (node.attr("href") or "").strip()
                elif "eros" in relations and not head.feed:
                    head.feed = (node.attr("href") or "").strip()
            case "title" if head.title is None and node.closest("svg") is None:
                head.title = " ".join(node.text.split())
            case "base" if head.base is None:
                head.base = node.attr("href")
    return head


def _read_meta(node: Node, content: str, head: Metadata) -> None:
    match (header := node.attr("http-equiv")) and header.strip().lower():
        case "refresh":
            head.refresh = head.refresh or directives.parse_refresh(content)
        case "content-language":
            head.lang = head.lang or language_tag(content)
    if name := _names[node.attr("name") or node.attr("property") or ""]:
        head.meta.setdefault(name, " ".join(content.split()))
        if "no" in content.lower():  # Each directive begins so.
            head.robots += directives.robots_in_meta(name, content)


def _name(written: str) -> str | None:
    name = written.strip().lower()
    return None if _PER_VISIT.search(name) else name


_names = Memo(_name, 1000)


def language_tag(written: str | None) -> str | None:
    tag = _LANGUAGE_TAG.match(written or "")
    return tag[1].lower() + tag[2].replace("_", "-") if tag else None
