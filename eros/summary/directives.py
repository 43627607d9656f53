"""What headers and meta elements tell a crawler to do."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from eros.core.digest import ANY_ROBOT

_MEANINGS = {
    "none": ("noindex", "nofollow"),
    **{word: (word,) for word in ("noindex", "nofollow", "noarchive", "nosnippet", "noimageindex")},
    **{word: (word,) for word in ("notranslate", "nocache", "noai", "noimageai")},
}
# These take a value after a colon, as in "max-image-preview: none", and so look like a robot's name.
_SETTING = re.compile(r"(max-[\w-]{1,20}|unavailable_after)\s*:\s*[^,;\s]*")
# Meta names that are no robot's, and whose content may well be "none": MkDocs has that for a description.
_NO_ROBOT = re.compile(
    r"description|keywords|author|generator|application-name|referrer|theme-color|color-scheme|format-detection"
    r"|(msapplication|apple)-.*|(dc|dcterms)\..*|.*:.*"
)
_ADDRESSEE = re.compile(r"\s*([a-z][\w.-]*)(?:/[\w.]+)?\s*:")

_REFRESH = re.compile(
    r"""\s*(?=[\d.])(?P<delay>\d*+)[\d.]*+(?=[;,\s]|$)\s*[;,]?\s*(?:url\s*=\s*)?
        (?:"(?P<double>[^"]*)|'(?P<single>[^']*)|(?P<bare>.*))""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL | re.ASCII,
)
_LINK = re.compile(r'<([^<>]*)>((?:[^",<]|"[^"]*")*)')
_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^;\s]*))')


class Refresh(NamedTuple):
    delay: float
    target: str


def robots_in_meta(name: str, content: str) -> Iterator[tuple[str, str]]:
    """Nearly any meta element may bear the name of a robot."""
    addressee = ANY_ROBOT if name == "robots" else name
    if _NO_ROBOT.fullmatch(name):
        return
    if len(words := re.split(r"[\s,;]+", _SETTING.sub("", content.lower()))) < 20:
        for word in words:
            for directive in _MEANINGS.get(word, ()):
                yield addressee, directive


def robots_in_headers(values: Iterable[str]) -> Iterator[tuple[str, str]]:
    """In X-Robots-Tag, a name and a colon address what follows on that line."""
    for value in values:
        name = "robots"
        for item in _SETTING.sub("", value.lower()).split(","):
            if addressee := _ADDRESSEE.match(item):
                name, item = addressee[1], item[addressee.end() :]
            yield from robots_in_meta(name, item)


def parse_refresh(value: str) -> Refresh | None:
    """Reads a refresh as the HTML Standard does. The target is empty where the page only reloads."""
    if not (parts := _REFRESH.match(value)):
        return None
    return Refresh(float(parts["delay"] or 0), parts["double"] or parts["single"] or parts["bare"] or "")


def links_in_headers(values: Iterable[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """The target of each Link, as written, and its parameters. Of two with one name, the first counts."""
    for target, written in _LINK.findall(",".join(values)):
        parameters = reversed(_PARAMETER.findall(written))
        yield target, {name.lower(): quoted or bare for name, quoted, bare in parameters}


def canonical_in_headers(values: Iterable[str]) -> str | None:
    for target, given in links_in_headers(values):
        if "canonical" in given.get("rel", "").lower().split():
            return target
    return None
