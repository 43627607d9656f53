"""The values of `--field`: from a page's elements, or from its structured data."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256

from msgspec import json
from msgspec.structs import replace

from eros.core.fields import Field
from eros.core.options import SummaryOptions
from eros.core.records import SHELL, Record
from eros.summary.content import selected
from eros.summary.links import SRCSET, Base
from eros.summary.structured import Item, ItemGraph, shown_text, types_of
from eros.summary.tree import Element

_VALUE_LENGTH = 100_000
_NARROWER = {"article": ("BlogPosting", "ForumPosting", "Report"), "product": ("ProductGroup",)}
_URL_ATTRIBUTE = re.compile(r"(?:.*[-:])?(?:href|src|url)|action|formaction|poster|cite|data|data-original")


def css_values(root: Element, base: Base, fields: Iterable[Field]) -> dict[str, str]:
    """Call it before the tree is pruned: a value may lie outside the main content, or be hidden."""
    values = {}
    for field in fields:
        for element in selected(root, field.selector) if field.selector else ():
            if (value := _value(element, field.attribute, base)) is not None:
                values[field.name] = value
                if value:  # An empty match is often a placeholder, with the real one further on.
                    break
    return values


def with_values(
    record: Record, options: SummaryOptions, fields: Sequence[Field], matched: Mapping[str, str]
) -> Record:
    """The record as it is kept. It comes with the `data` that fields need; `matched` is of `css_values`.

    The hash covers the values, so a new price is a change, and pages that differ in it are no duplicates.
    """
    is_shell = record.skipped == SHELL and "noindex" not in (record.robots or ())
    if not (record.has_content or is_shell):
        return record
    graph = ItemGraph(record.data or ())
    found = (matched.get(field.name) if field.selector else _look_up(graph, field) for field in fields)
    values = {
        field.name: value[:_VALUE_LENGTH]
        for field, value in zip(fields, found, strict=True)
        if value is not None
    }
    record = replace(record, data=record.data if "data" in options.parts else None, fields=values or None)
    if not (record.data or record.fields):
        return record
    said = json.encode([record.hash or record.title, record.data, record.fields], order="sorted")
    record = replace(record, hash=sha256(said).hexdigest()[:16])
    return _as_page(record, options) if is_shell else record


def _value(element: Element, attribute: str | None, base: Base) -> str | None:
    if attribute is None:
        return shown_text(element)
    name = attribute.lower()  # As the parser has them.
    if not (written := element.attrib[name].strip() if name in element.attrib else None):
        return written
    if name.endswith("srcset"):
        return SRCSET.sub(lambda one: one[0].replace(one[1], base.resolve(one[1]) or one[1], 1), written)
    return (base.resolve(written) or written) if _URL_ATTRIBUTE.fullmatch(name) else written


def _look_up(graph: ItemGraph, field: Field) -> str | None:
    kind, *path = field.path
    return next(filter(None, (graph.text(item, *path) for item in _of_kind(graph, kind))), None)


def _of_kind(graph: ItemGraph, kind: str) -> Iterator[Item]:
    """The items of that very type, and then of narrower ones, which schema.org mostly names after it."""
    yield from graph.of_type(kind)
    endings = (kind[:1].upper() + kind[1:], *_NARROWER.get(kind.lower(), ()))
    yield from (item for item in graph.items if any(name.endswith(endings) for name in types_of(item)))


def _as_page(shell: Record, options: SummaryOptions) -> Record:
    """A shell that gave values is a page without text, so that exports and loops over pages have it."""
    if options.type == "L":
        return replace(shell, skipped=None)
    text, markdown = None if options.words == 0 else "", "" if options.markdown else None
    return replace(shell, skipped=None, word_count=0, text=text, markdown=markdown)
