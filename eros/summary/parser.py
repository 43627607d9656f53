"""HTML to a tree, as a browser builds it."""

import re
from itertools import islice

import turbohtml
from turbohtml.traverse import NodeFilter, NodeIterator

from eros.summary.tree import Element, without_controls

_VOID = "area|base|br|col|embed|frame|hr|img|input|link|meta|param|source|track|wbr"
_SELF_CLOSED = re.compile(rf"""<(?!(?:{_VOID})\b)([a-z][\w:-]*+)(?:\s[^>]*+(?<=["'\s]))?""")
_COMMENTS = NodeFilter.SHOW_COMMENT | NodeFilter.SHOW_PROCESSING_INSTRUCTION
_DEEPEST = 256
_SAMPLING = 50


def parse(html: str, *, lines: bool = False) -> Element:
    """The root element, with no comments below it. With `lines`, each node knows its `source_line`."""
    html = _with_end_tags(without_controls(html))
    root = _parse(html, lines)
    if _has_many_open_tags(root, html):
        from eros.summary.unclosed import close_tags

        root = _parse(close_tags(html), lines)
    return root


def _has_many_open_tags(root: Element, html: str) -> bool:
    """They nest ever deeper, or are opened again in each paragraph. A sample of the elements shows it."""
    sample = [*islice(root.node.iter_elements(), _DEEPEST, None, _SAMPLING)]
    if (count := len(sample) * _SAMPLING) > 2000 and count > html.count("<"):
        return True
    return any(next(islice(each.ancestors, _DEEPEST, None), None) for each in sample)


def _with_end_tags(html: str) -> str:
    """In XHTML, <script/> is complete. In HTML it would take in the rest of the page."""
    pieces = html.split("/>")
    for at, piece in enumerate(pieces[:-1]):
        if tag := _SELF_CLOSED.fullmatch(piece, max(piece.rfind("<"), 0)):
            pieces[at] = f"{piece}></{tag[1]}"
    return "/>".join(pieces)


def _parse(html: str, lines: bool) -> Element:
    root = turbohtml.parse(html, positions=lines, scripting=True, allow_declarative_shadow_roots=False).root
    assert root is not None
    # Read apart from the page, what a noscript holds stays within it, even in the head.
    for fallback in [*root.iter_elements("noscript")]:
        content = turbohtml.parse_fragment(fallback.text, positions=False)
        fallback.clear()
        fallback.extend(content.children)
    for comment in [*NodeIterator(root, _COMMENTS)]:
        comment.extract()
    return Element(root)
