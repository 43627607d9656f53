"""Writes in the end tags that a page leaves out time after time.

Each `<div>` or `<font>` that is never closed puts the rest of the page one level deeper, and a browser opens
every such `<font>` again in each later paragraph. Parsers give up on such a tree, or take quadratic time.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from sys import intern
from typing import NamedTuple

from turbohtml import Token, TokenType, tokenize

# An element that is left open less often may be a wrapper that is meant to hold the rest of the page.
_OFTEN = 50
# Deeper than this, even closed elements are set side by side: parsers stop nesting at 512.
_DEEP = 200

_VOID = frozenset(
    {"area", "base", "basefont", "bgsound", "br", "col", "embed", "frame", "hr", "image", "img", "input"}
    | {"keygen", "link", "meta", "param", "source", "track", "wbr"}
)
_END_IS_OPTIONAL = frozenset(
    {"p", "li", "dt", "dd", "tr", "td", "th", "thead", "tbody", "tfoot", "caption", "colgroup"}
    | {"option", "optgroup", "rp", "rt"}
)
_ENDS_A_PARAGRAPH = frozenset(
    {"div", "center", "blockquote", "pre", "address", "section", "article", "form", "fieldset", "table"}
    | {"ul", "ol", "dl", "h1", "h2", "h3", "h4", "h5", "h6"}
)
_PAGE = frozenset({"html", "head", "body"})
_WORD = re.compile(r"[^\W_]+")


@dataclass(slots=True)
class _Tag:
    """Start tags of one `kind` play the same part in the page. An end tag has a `start` instead."""

    name: str
    offset: int
    length: int
    kind: str = ""
    start: "_Tag | None" = None
    has_end: bool = False
    is_open: bool = False
    was_closed_early: bool = False


class _Open(NamedTuple):
    """`closable` has, by kind, the elements that could be closed without closing any that must stay open."""

    tag: _Tag
    closable: dict[str, _Tag]


def close_tags(html: str) -> str:
    """An element of a kind that is often left open ends where the next of its kind begins."""
    html = html.replace("\r\n", "\n").replace("\r", "\n")  # The tokenizer counts lines in this way.
    pieces, copied = [], 0
    for offset, length, replacement in _edits(_paired_tags(html)):
        pieces += [html[copied:offset], replacement]
        copied = offset + length
    return "".join([*pieces, html[copied:]])


def _paired_tags(html: str) -> list[_Tag]:
    tags = []
    unpaired = defaultdict[str, list[_Tag]](list)
    line, line_offset = 1, 0
    for token in tokenize(html, capture_source=True):
        if not (name := token.tag) or name in _VOID or name in _PAGE or token.self_closing:
            continue
        while line < token.line:
            line, line_offset = line + 1, html.index("\n", line_offset) + 1
        tag = _Tag(intern(name), line_offset + token.col, len(token.source or ""))
        if token.type is TokenType.START_TAG:
            tag.kind = intern(name if name in _END_IS_OPTIONAL else _kind(token))
            unpaired[name].append(tag)
        elif unpaired[name]:
            tag.start = unpaired[name].pop()
            tag.start.has_end = True
        else:
            continue
        tags.append(tag)
    return tags


def _kind(token: Token) -> str:
    """Numbers are left out, so that `post-1` and `post-2` are of one kind."""
    names = _WORD.findall(f"{token.attr('id', '')} {token.attr('class', '')} {token.attr('role', '')}")
    return " ".join([token.tag or "", *filter(str.isalpha, names)])


def _edits(tags: list[_Tag]) -> Iterator[tuple[int, int, str]]:
    """In order: where to cut, how many characters, and what to put in their place."""
    counts = Counter(tag.kind for tag in tags if tag.kind and not tag.has_end)
    often = {kind for kind, count in counts.items() if count >= _OFTEN} - _END_IS_OPTIONAL
    if often:  # These must be closed too, where they stand between the others.
        often |= _END_IS_OPTIONAL
    stack: list[_Open] = []
    for tag in tags:
        if tag.start is None:
            yield tag.offset, 0, _open(stack, tag, not tag.has_end and tag.kind in often)
        elif tag.start.was_closed_early:
            yield tag.offset, tag.length, ""
        elif tag.start.is_open:
            inner = _pop(stack, tag.start)[:-1]
            left_open = [each for each in inner if not each.has_end and each.kind in often]
            yield tag.offset, 0, _end_tags([each for each in left_open if each.name not in _END_IS_OPTIONAL])


def _open(stack: list[_Open], tag: _Tag, is_often_left_open: bool) -> str:
    """Puts an element on the stack. Returns the end tags that must come before it."""
    closable: dict[str, _Tag] = {}
    ended: list[_Tag] = []
    if is_often_left_open or len(stack) > _DEEP:
        closable = stack[-1].closable if stack else {}
        kind = tag.kind if is_often_left_open else tag.name
        for each in (kind, "p") if tag.name in _ENDS_A_PARAGRAPH else (kind,):
            if (earlier := closable.get(each)) and earlier.is_open:
                ended += _pop(stack, earlier)
        closable[kind] = tag
    tag.is_open = True
    stack.append(_Open(tag, closable))
    return _end_tags(ended)


def _pop(stack: list[_Open], outermost: _Tag) -> list[_Tag]:
    popped = []
    while outermost.is_open:
        popped.append(tag := stack.pop().tag)
        tag.is_open = False
    return popped


def _end_tags(tags: list[_Tag]) -> str:
    for tag in tags:
        tag.was_closed_early = True
    return "".join(f"</{tag.name}>" for tag in tags)
