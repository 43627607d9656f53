"""The opening words of some Markdown that `rendering` wrote, with whatever is open there closed."""

import re

from eros.summary.words import word_ends

# What opens a line within quotations and lists.
_PREFIX = re.compile(r"(?:[ >]|[-+*] |\d+[.)] )*(?:\[[ x]\] )?")
_FENCE = re.compile(r"`{3,}(?=[^`]*$)")
_TARGET = r"\]\((?:<[^<>]*>|(?:\\.|[^\\()]|\((?:[^()]|\([^()]*+\))*+\))*+)\)"
_TOKEN = re.compile(
    rf"""(?P<escape>\\.)
    |(?P<code>(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`))
    |(?P<whole>\$\$[^$]+\$\$|\$[^\s$](?:[^$]*[^\s$])?\$(?!\d)|<[a-z]+:[^\s<>]*>)
    |(?P<picture>!\[(?:\\.|[^\\\]])*+{_TARGET})
    |(?P<open>\[|<[a-z]+>)
    |(?P<close>{_TARGET}|</[a-z]+>)
    |(?P<emphasis>\*\*|\*|_|~~)""",
    re.VERBOSE,
)
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def shorten(markdown: str, words: int) -> str:
    """A formula or an address in which the last word falls is kept whole."""
    lines = markdown.split("\n")
    fence = closing = ""
    start = 0  # of the paragraph, since emphasis and links can span its lines
    for number, line in enumerate(lines):
        prefix = _prefix(line)
        mark = _FENCE.match(line, len(prefix))
        if mark and not fence:
            fence, closing = mark[0], re.sub(r"[^>]", " ", prefix) + mark[0]
        elif fence and line.rstrip() == closing:
            fence = ""
        else:
            ends = word_ends(line if fence else _visible(line), words)
            if len(ends) < words:
                words -= len(ends)
            elif fence:
                return "\n".join([*lines[:number], line[: ends[-1]], closing])
            elif line.startswith("|", len(prefix)):
                return "\n".join([*lines[:number], *_cut_row(lines[number : number + 2], ends[-1])])
            else:
                paragraph = "\n".join(lines[start:])
                end = sum(len(each) + 1 for each in lines[start:number]) + ends[-1]
                return "\n".join([*lines[:start], _cut(paragraph, end)])
        if not line.endswith("  "):
            start = number + 1
    return markdown


def _prefix(line: str) -> str:
    found = _PREFIX.match(line)
    return found[0] if found else ""


def _visible(line: str) -> str:
    """The line with spaces in the place of its markup."""

    def blanked(token: re.Match[str]) -> str:
        if token.lastgroup == "escape":
            return "__" if token[0] == r"\_" else " " + token[0][1]
        return token[0] if token.lastgroup in ("code", "whole") else " " * len(token[0])

    indent = len(_prefix(line))
    return " " * indent + _TOKEN.sub(blanked, line[indent:])


def _cut_row(lines: list[str], end: int) -> list[str]:
    """The row keeps all its cells, and a row of headers keeps the rule that makes it one."""
    row, *following = lines
    kept = _cut(row, end)
    kept += " |" * (len(_CELL_BORDER.findall(row)) - len(_CELL_BORDER.findall(kept)))
    return [kept, *(line for line in following if re.fullmatch(r"[ >]*(?:\| :?-+:? )+\|", line))]


def _cut(text: str, end: int) -> str:
    """The text up to `end`, followed by the marks that close what is open there."""
    opened: list[str] = []
    closers = ""
    depth = None  # how many of the marks that were open at the end still are
    for token in _TOKEN.finditer(text, len(_prefix(text))):
        if depth is None and token.start() >= end:
            depth = len(opened)
        if depth == 0:
            break
        kind = token.lastgroup
        if token.start() < end < token.end():
            if kind == "code":
                closers = " " * token[0].endswith(" " + token["ticks"]) + token["ticks"]
            else:
                end = token.end()
        if opened and (kind == "close" or (kind == "emphasis" and opened[-1] == token[0])):
            opened.pop()
            if depth is not None and len(opened) < depth:
                closers += token[0]
                depth -= 1
        elif kind in ("open", "emphasis"):
            opened.append(token[0])
    return text[:end] + closers
