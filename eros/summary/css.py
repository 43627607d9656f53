"""The URLs in a stylesheet or a `style` attribute: to find them, and to put others in their place."""

import re
from collections.abc import Callable, Iterator

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)"""
# Comments and other strings are matched only to be passed over.
_TOKENS = (
    r"/\*.*?(?:\*/|\Z)"
    rf"""|(?:url\(|@import)\s*+(?P<quoted>{_STRING})|url\(\s*+(?P<bare>(?:[^\s"'()\\]|\\.)++)\s*\)"""
    rf"|(?P<string>{_STRING})|(?P<set>image-set\()"
)
_TOKEN = re.compile(_TOKENS, re.IGNORECASE | re.DOTALL)
_TOKEN_IN_SET = re.compile(_TOKENS + r"|(?P<open>\()|(?P<close>\))|(?P<end>[;}])", re.IGNORECASE | re.DOTALL)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,5})\s?|(.))", re.DOTALL)
_NEEDS_ESCAPE = re.compile(r"""[\s"'()\\<]""")


def references(css: str) -> Iterator[str]:
    return (reference for _, _, reference in located(css))


def rewritten(css: str, rewrite: Callable[[str], str | None]) -> str:
    """A reference for which `rewrite` gives None stays as it is."""
    pieces, done = list[str](), 0
    for start, end, reference in located(css):
        if (other := rewrite(reference)) is not None:
            pieces += css[done:start], escaped(other)
            done = end
    return "".join(pieces) + css[done:]


def escaped(url: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"\\{ord(found[0]):x} ", url)


def located(css: str) -> Iterator[tuple[int, int, str]]:
    """A string is a URL directly within `image-set()`, but not within the `type()` that follows it."""
    at = depth = 0
    while token := (_TOKEN_IN_SET if depth else _TOKEN).search(css, at):
        at, kind = token.end(), token.lastgroup
        if kind == "bare" or kind == "quoted" or (kind == "string" and depth == 1):
            start, end = token.span(kind)
            if kind != "bare":
                start, end = start + 1, end - 1
            yield start, end, _ESCAPE.sub(lambda escape: escape[2] or chr(int(escape[1], 16)), css[start:end])
        if kind == "set" or kind == "open" or (kind == "quoted" and depth):
            depth += 1
        elif kind == "close":
            depth -= 1
        elif kind == "end":
            depth = 0
