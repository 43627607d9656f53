"""A source file as a link check reads it: what it names on which line, and the ids that it has."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cache
from sys import intern
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from w3lib.encoding import html_to_unicode

from eros.core import urls
from eros.core.responses import Response
from eros.summary import css, digest, documents, kinds, links, malformed, obstacles, references, tree
from eros.summary.head import read_head
from eros.summary.index import PageIndex
from eros.summary.links import Base
from eros.summary.markup import as_shown
from eros.summary.parser import parse
from eros.summary.references import ASSET, LINK
from eros.summary.tree import Element, Node

_HEADINGS = "h1", "h2", "h3", "h4", "h5", "h6"
# MkDocs, Docusaurus and Pandoc let a heading name its id.
_NAMED_ID = re.compile(r"\s*\{:?\s*#([^\s{}]+)[^{}]*\}$")
# A page with more than this is no empty shell.
_SHELL_REFERENCES, _SHELL_CHARACTERS = 200, 400
_AROUND_CONTENT = "head", "script", "style", "noscript", "header", "nav", "aside", "footer"
# Longer lines are minified, and their tags do not go on in the next.
_LONGEST_LINE = 5000


class Reference(Struct, frozen=True, gc=False):
    """`link` is a URL, or with a `fault`, what was written in the place of one."""

    link: str
    text: str = ""
    kind: str = LINK
    line: int | None = None
    fault: str | None = None


class FileOutline(NamedTuple):
    """Only the whole summarizer can tell whether one that `may_be_empty` is a redirect or a shell."""

    references: list[Reference]
    ids: tuple[str, ...] | None = None
    may_be_empty: bool = False
    nofollow: Collection[str] = ()


# Where a reference leads, if not where a browser would take it.
Override = Callable[[str], str | None]


def outline(response: Response, kind: str, override: Override = lambda reference: None) -> FileOutline:
    """`kind` is CSS or that of a document. Raises ErosError if it cannot be read."""
    if kind == kinds.XML:
        return FileOutline([*map(Reference, digest(response).links or ())])
    if kind in kinds.BINARY_DOCUMENTS:
        found = _of_page(documents.file_to_html(response.body, kind), response.url, "utf-8", override)
        # Its fragments name places of its own kind, and it has no lines.
        elsewhere = (each for each in found.references if not each.link.startswith(f"{response.url}#"))
        return FileOutline([replace(each, line=None) for each in elsewhere])
    encoding, text = html_to_unicode(response.header("content-type"), response.body, url=response.url)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if kind == kinds.CSS:
        named = ((reference, "", ASSET, line) for reference, line in _in_stylesheet(text, 1))
        return FileOutline(_resolved(named, Base(response.url), override))
    if kind == kinds.MARKDOWN:
        from eros.summary.line_for_line import markdown_to_html

        return _of_page(markdown_to_html(text), response.url, "utf-8", override, with_heading_ids=True)
    if kind == kinds.TEXT:
        found = _of_page(f"<body>{documents.linked(text)}", response.url, "utf-8", override)
        return FileOutline(found.references)
    return _of_page(text, response.url, encoding, override)


def _of_page(
    html: str, url: str, encoding: str, override: Override, *, with_heading_ids: bool = False
) -> FileOutline:
    root = parse(html, lines=True)
    index = as_shown(root)
    head, base = read_head(index), Base(url, encoding)
    if head.base and (stated := base.resolve(head.base)):
        base, override = Base(stated, encoding), lambda reference: None
    found = _resolved(_with_lines(index, html), base, override)
    if with_heading_ids:
        return FileOutline(found, (*links.find_ids(index), *_heading_ids(root)))
    may_be_empty = bool(head.refresh) or (len(found) < _SHELL_REFERENCES and _may_be_shell(root, index))
    barred = (node.attr("href") or "" for node in root.node.select("a[rel*=nofollow i]"))
    return FileOutline(found, links.find_ids(index), may_be_empty, base.resolve_all(barred))


def _may_be_shell(root: Element, index: PageIndex) -> bool:
    if not obstacles.may_be_shell(index):
        return False
    around = sum(len(tree.text_of(each)) for each in tree.outermost([*root.iter(*_AROUND_CONTENT)]))
    return len(tree.text_of(root)) - around < _SHELL_CHARACTERS


def _resolved(
    named: Iterator[tuple[str, str, str, int | None]], base: Base, override: Override
) -> list[Reference]:
    found, resolve = [], cache(lambda reference: override(reference) or base.resolve(reference))
    for written, text, kind, line in named:
        if link := resolve(written):
            link = urls.without_fragment(link) if kind == ASSET else link
            found.append(Reference(intern(link), intern(text), kind, line))
        elif fault := malformed.fault(written):
            found.append(Reference(references.as_reported(written), text, kind, line, fault))
    return found


def _with_lines(index: PageIndex, html: str) -> Iterator[tuple[str, str, str, int | None]]:
    lines = html.split("\n")
    in_styles: dict[Node, dict[str, list[int]]] = {}
    for element, reference, text, kind in references.written(index):
        if not (line := element.source_line):
            line = _line_in_holder(lines, element, reference)
        elif element.tag == "style":
            if element not in in_styles:
                in_styles[element] = {}
                for each, at in _in_stylesheet(element.text, line):
                    in_styles[element].setdefault(each, []).append(at)
            line = (in_styles[element].get(reference) or [line]).pop(0)
        else:
            line = _line_in_tag(lines, line, reference)
        yield reference, text, kind, line


def _line_in_tag(lines: list[str], first: int, reference: str) -> int:
    """Formatters give each attribute a line of its own."""
    opening = reference.partition("&")[0]
    for number in range(first, len(lines) + 1):
        line = lines[number - 1]
        if len(line) > _LONGEST_LINE or opening in (line if number == first else line.partition("<")[0]):
            return number
        if number > first and "<" in line:
            break
    return first


def _line_in_holder(lines: list[str], element: Node, reference: str) -> int | None:
    """What a `noscript` holds is parsed apart, and has no lines of its own."""
    if not (first := next(filter(None, (each.source_line for each in element.ancestors)), None)):
        return None
    opening, near = reference.partition("&")[0], enumerate(lines[first - 1 : first + 50], first)
    return next((number for number, line in near if opening in line[:_LONGEST_LINE]), first)


def _in_stylesheet(text: str, line: int) -> Iterator[tuple[str, int]]:
    counted = 0
    for start, _, reference in css.located(text):
        line, counted = line + text.count("\n", counted, start), start
        if links.is_elsewhere(reference):
            yield reference, line


def _heading_ids(root: Element) -> Iterator[str]:
    """As GitHub makes them: the second heading of a name gets `-1`."""
    taken = Counter[str]()
    for heading in root.iter(*_HEADINGS):
        text = heading.text_content().strip("\n")
        if named := _NAMED_ID.search(text[-200:]):
            yield named[1]
        name = plain = documents.heading_id(text)
        while name in taken:
            taken[plain] += 1
            name = f"{plain}-{taken[plain]}"
        taken[name] = 0
        yield name
