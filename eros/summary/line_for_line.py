"""Markdown as GitHub reads it, turned into HTML that has each link on the line where it was written."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from eros.summary.documents import FRONT_MATTER, MATH, linked

# In a sentence these are meant as words. As tags they would take in the rest of the page.
_SWALLOWING = re.compile(
    r"</?(title|textarea|style|xmp|noembed|noframes|noscript|script|plaintext|template|select|iframe(?=>))\b",
    re.IGNORECASE,
)
_VERBATIM = re.compile(r"<(/?)(a|code|pre|kbd|samp|tt)[\s>]", re.IGNORECASE)


def markdown_to_html(text: str) -> str:
    """Of front matter, only whole URLs are taken. Code and formulas hold no links."""
    front = match[0] if (match := FRONT_MATTER.match(text)) else ""
    pieces, line = [f"<body>{linked(front)}"], front.count("\n")
    for wanted, html in _blocks(_parser().parse("\n" * line + text[len(front) :])):
        pieces += "\n" * (wanted - line), html
        line = max(line, wanted) + html.count("\n")
    return "".join(pieces)


def _blocks(tokens: Sequence[Token]) -> Iterator[tuple[int, str]]:
    """Pieces of HTML, each with the line, from 0, before which it may not stand."""
    for token in tokens:
        line = token.map[0] if token.map else 0
        if token.type == "inline":
            yield from _inlines(token.children or (), line)
        elif token.type == "html_block":
            yield line, token.content.removesuffix("\n")
        elif token.nesting and token.tag:
            yield line, _tag(token)


def _inlines(tokens: Sequence[Token], first: int) -> Iterator[tuple[int, str]]:
    line, verbatim = first, 0
    for token in tokens:
        match token.type:
            case "line":
                line, html = first + token.meta["line"], ""
            case "text" if not verbatim:
                html = linked(token.content.replace("\n", " "))
            case "text" | "code_inline" | "math_inline":
                html = _on_one_line(token.content)
            case "link_open":
                html = f'<a href="{_on_one_line(token.attrs["href"])}">'
            case "image":
                html = f'<img src="{_on_one_line(token.attrs["src"])}" alt="{_on_one_line(token.content)}">'
            case "html_inline":
                html = "" if _SWALLOWING.match(token.content) else token.content
            case _:
                html = _tag(token) if token.nesting else ""
        if token.type != "text" and (tag := _VERBATIM.match(html)):
            verbatim = max(0, verbatim + (-1 if tag[1] else 1))
        yield line, html


def _tag(token: Token) -> str:
    return f"<{'/' * (token.nesting < 0)}{token.tag}>"


def _on_one_line(text: object) -> str:
    return escape(str(text)).replace("\n", " ")


def _mark_line(state: StateInline, silent: bool) -> bool:
    """Only blocks know their lines, so this rule leaves a token wherever a new line has begun."""
    counted, line = vars(state).get("marked", (0, 0))
    if not silent and state.pos > counted:
        if more := state.src.count("\n", counted, state.pos):
            state.push("line", "", 0).meta = {"line": line + more}
        vars(state)["marked"] = state.pos, line + more
    return False


class _AsWritten(MarkdownIt):
    """A link that a renderer would refuse or mend is one to report."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        # Renderers escape a backslash, so it does not part folders as it does in HTML.
        return url if ":" in url else url.replace("\\", "%5C")


@cache
def _parser() -> MarkdownIt:
    parser = _AsWritten("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.use(dollarmath_plugin, **MATH)
    parser.inline.ruler.before("text", "line", _mark_line)
    return parser
