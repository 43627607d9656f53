"""A page's structured data: its JSON-LD and microdata, both in the form of JSON-LD.

turbohtml reads both too, but without the forgiveness and the limits that are needed here.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from html import unescape
from typing import Any

from eros.core.limits import DATA_CHARACTERS, DATA_DEPTH
from eros.summary.index import PageIndex
from eros.summary.links import Base
from eros.summary.text import BLOCKS
from eros.summary.tree import Element, select, text_of, walk

Item = dict[str, Any]

_URL_ATTRIBUTES = {
    **dict.fromkeys(("a", "area", "link"), "href"),
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    "object": "data",
}
_VALUE_ATTRIBUTES = {"data": "value", "meter": "value", "time": "datetime"}

_APART = BLOCKS | {"script", "style"}
_OPENING = re.compile(r"(?:\s|<!--|<!\[CDATA\[|//|/\*|\*/)*+")
# Strings are matched only to be passed over.
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[]}])', re.DOTALL)
_ENTITY = re.compile(r"&#?\w{1,32};")
_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")
_VOCABULARY = re.compile(r".*[/#:]", re.DOTALL)
_decode = json.JSONDecoder(strict=False).raw_decode


def read_items(index: PageIndex, base: Base) -> tuple[Item, ...]:
    """The outermost items, with JSON-LD first. Call it before scripts are pruned from the tree.

    A block that is broken, or that would take the page past DATA_CHARACTERS, is left out.
    """
    items: list[Item] = []
    room = DATA_CHARACTERS
    for script in index.nodes("script"):
        if "ld+json" in (script.attr("type") or "").lower() and 0 < len(text := script.text) <= room:
            room -= len(text)
            items += _outermost(_tidy(_parse_json(text), DATA_DEPTH))
    root = index.root
    if scopes := [root] * (root.get("itemscope") is not None) + [*map(Element, index.having("itemscope"))]:
        items += _Microdata(root, base, room).items(scopes)
    return tuple(items)


class ItemGraph:
    """A page's items, for looking things up. `items` has the nested ones too, after those that hold them."""

    def __init__(self, outermost: Iterable[Item]) -> None:
        self.items = list(outermost)
        self._by_id: dict[str, Item] = {}
        for item in self.items:  # The list grows as it is read, which walks the items level by level.
            self.items += (each for each in _flat(list(item.values())) if isinstance(each, dict))
            if isinstance(name := item.get("@id"), str):
                self._by_id[name] = max(self._by_id.get(name, item), item, key=len)

    def of_type(self, name: str) -> list[Item]:
        return [item for item in self.items if name.lower() in map(str.lower, types_of(item))]

    def values(self, item: Item, path: Sequence[str]) -> list[Any]:
        """All that the path's properties lead to, through lists and through references by `@id`."""
        found: list[Any] = [item]
        for name in path:
            if name.isdecimal():
                found = found[int(name) : int(name) + 1]
                continue
            # Each item is visited once, or references that go round in circles would multiply.
            holders = {id(each): each for each in found if isinstance(each, dict)}
            found = [self._whole(each) for each in _flat([item.get(name) for item in holders.values()])]
        return found

    def text(self, item: Item, *path: str) -> str | None:
        """The first of `values` that says something. An item stands for its name, or else its URL."""
        return next(filter(None, map(as_text, self.values(item, path))), None)

    def _whole(self, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(name := value.get("@id"), str):
            whole = self._by_id.get(name, value)
            return whole if value.keys() <= whole.keys() and len(value) < len(whole) else value
        return value


def types_of(item: Item) -> list[str]:
    """Without their vocabulary: `https://schema.org/Product` is `Product`."""
    return [_VOCABULARY.sub("", name, count=1) for name in _flat(item.get("@type")) if isinstance(name, str)]


def as_text(value: Any) -> str:
    if isinstance(value, dict):
        named = _flat([value.get(key) for key in ("@value", "name", "url", "@id")])
        value = next((each for each in named if not isinstance(each, dict)), "")
    return " ".join(value.split()) if isinstance(value, str) else json.dumps(value)


def shown_text(element: Element) -> str:
    """An element's text on one line, without its scripts, and with its blocks kept apart."""
    if _APART.isdisjoint([each.tag for each in element.node.iter_elements()]):
        return text_of(element)
    pieces = []
    for starts, each in walk(element):
        if each.tag in BLOCKS:
            pieces.append(" ")
        if starts and each.tag not in ("script", "style"):
            pieces.append(each.text or "")
        elif not starts and each is not element:
            pieces.append(each.tail or "")
    return " ".join("".join(pieces).split())


def _flat(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for each in value:
            yield from _flat(each)
    elif value is not None:
        yield value


def _parse_json(text: str) -> Any:
    """Forgives what templates often get wrong: wrappers, raw line breaks and a comma too many."""
    text = _OPENING.sub("", text, count=1)
    with suppress(ValueError, RecursionError):
        return _decode(text)[0]
    with suppress(ValueError, RecursionError):
        return _decode(_TRAILING_COMMA.sub(r"\1", text))[0]
    return None


def _tidy(value: Any, depth: int) -> Any:
    """Undoes the HTML escapes that templates add, and leaves only what JSON and msgpack can both store."""
    match value:
        case str():
            return _NOT_TEXT.sub("", _ENTITY.sub(lambda entity: unescape(entity[0]), value))
        case dict():
            return {_tidy(key, 0): _tidy(each, depth - 1) for key, each in value.items()} if depth else None
        case list():
            return [_tidy(each, depth - 1) for each in value] if depth else None
        case int() if abs(value) >= 2**63:
            return str(value)
        case float() if not math.isfinite(value):
            return None
    return value


def _outermost(block: Any) -> Iterator[Item]:
    for each in _flat(block):
        if isinstance(each, dict):
            if "@graph" not in each or "@type" in each:
                yield {key: value for key, value in each.items() if key != "@graph"}
            yield from _outermost(each.get("@graph"))


class _Microdata:
    """Properties can nest and be shared, so each visit to an element uses up some of the room."""

    def __init__(self, root: Element, base: Base, room: int) -> None:
        self._root = root
        self._base = base
        self._room = room
        self._ids: dict[str, Element] = {}
        self._seen: set[Element] = set()

    def items(self, scopes: list[Element]) -> Iterator[Item]:
        # Themes often give an item a property's name although no other item holds it.
        for scope in sorted(scopes, key=lambda scope: "itemprop" in scope.attrib):
            if scope not in self._seen and (item := self._item(scope, ())):
                yield item

    def _item(self, scope: Element, holders: tuple[Element, ...]) -> Item:
        self._seen.add(scope)
        found: dict[str, list[Any]] = {}
        if self._room <= 0 or scope in holders or 2 * len(holders) >= DATA_DEPTH:
            return {}
        if types := scope.get("itemtype", "").split():
            found["@type"] = [re.sub(r"^https?://(?:www\.)?schema\.org/", "", name) for name in types]
        if name := scope.get("itemid"):
            found["@id"] = [name]
        for element in self._properties(scope):
            is_item = "itemscope" in element.attrib
            value = self._item(element, (*holders, scope)) if is_item else self._value(element)
            for name in element.get("itemprop", "").split():
                self._room -= len(name) + len(str(value))
                if value and self._room >= 0:
                    found.setdefault(name, []).append(value)
        return {name: values[0] if len(values) == 1 else values for name, values in found.items()}

    def _properties(self, scope: Element) -> Iterator[Element]:
        referred = map(self._by_id, scope.get("itemref", "").split())
        for start in (scope, *(each for each in referred if each is not None)):
            waiting = [start]
            while waiting:
                element = waiting.pop()
                self._room -= 1
                if self._room <= 0:
                    return
                if element is not scope and element.get("itemprop"):
                    yield element
                if element is scope or element.get("itemscope") is None:
                    waiting += element.iterchildren(reversed=True)

    def _by_id(self, name: str) -> Element | None:
        self._ids = self._ids or {"": self._root} | {
            each.get("id", ""): each for each in reversed(select(self._root, "[id]"))
        }
        return self._ids.get(name)

    def _value(self, element: Element) -> str:
        if stated := element.get("content") or element.get(_VALUE_ATTRIBUTES.get(element.tag, "content")):
            return " ".join(stated.split())
        if (attribute := _URL_ATTRIBUTES.get(element.tag)) and (reference := element.get(attribute)):
            return self._base.resolve(reference) or reference.strip()
        return shown_text(element)
