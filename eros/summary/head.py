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
class Head:
    """`canonical` and the target of `refresh` are as written."""

    title: str | None = None
    lang: str | None = None
    canonical: str | None = None
    refresh: Refresh | None = None
    meta: dict[str, str] = field(default_factory=dict)
    robots: list[tuple[str, str]] = field(default_factory=list)


def read_head(root: Element) -> Head:
    head = Head(_title(root), _language(root.get("lang") or root.get("xml:lang")), _canonical(root))
    for element in root.iter("meta"):
        if not (content := element.get("content")):
            continue
        match element.get("http-equiv", "").strip().lower():
            case "refresh":
                head.refresh = head.refresh or directives.parse_refresh(content)
            case "content-language":
                head.lang = head.lang or _language(content)
        name = (element.get("name") or element.get("property") or "").strip().lower()
        if name and not _PER_VISIT.search(name):
            head.meta.setdefault(name, " ".join(content.split()))
            head.robots += directives.robots_in_meta(name, content)
    return head


def _title(root: Element) -> str | None:
    for title in root.iter("title"):
        if next(title.iterancestors("svg"), None) is None:
            return text_of(title) or None
    return None


def _language(written: str | None) -> str | None:
    tag = _LANGUAGE_TAG.match(written or "")
    return tag[1].lower() + tag[2].replace("_", "-") if tag else None


def _canonical(root: Element) -> str | None:
    for link in root.iter("link"):
        if "canonical" in link.get("rel", "").lower().split() and link.get("href", "").strip():
            return link.get("href")
    return None
