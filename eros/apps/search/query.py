"""What a person typed, as a query. No text is an error."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from eros.apps.search.words import UNSPACED, Phrase, composed, words
from eros.core import urls

# What comes after is ignored.
_QUERY_LENGTH = 500
MOST_TERMS = 32

# Two dashes begin the name of an option, which is a word like any other.
_TERM = re.compile(
    r"""(?P<without>-(?!-))?
        (?: site:(?P<site>\S+) | ["“„«「](?P<phrase>[^"“”»」]*)["“”»」]? | (?P<word>[^\s"“„«「]+) )""",
    re.IGNORECASE | re.VERBOSE,
)
_QUALIFIER = re.compile(r"(?:\.|::|#)(?=[A-Za-z_])")


class SiteFilter(NamedTuple):
    """A host with its subdomains; on any port, unless one is named."""

    host: str
    port: int | None
    path: str


class Query(NamedTuple):
    """A page must have every phrase that is `wanted`, and lie in any one of the `sites`."""

    wanted: tuple[Phrase, ...]
    unwanted: tuple[Phrase, ...]
    sites: tuple[SiteFilter, ...]
    not_sites: tuple[SiteFilter, ...]


def parse(text: str, *, loosely: bool = False) -> Query:
    """Read `loosely`, the parts of a name such as `pathlib.Path.open` may lie apart."""
    text = composed(text[:_QUERY_LENGTH]).encode(errors="replace").decode()
    wanted: list[Phrase] = []
    unwanted: list[Phrase] = []
    sites: list[SiteFilter] = []
    not_sites: list[SiteFilter] = []
    for term in list(_TERM.finditer(text))[:MOST_TERMS]:
        if term["site"]:
            (not_sites if term["without"] else sites).append(_site_filter(term["site"]))
        elif term["without"]:
            unwanted.append(words(term["word"] or term["phrase"]))
        elif run := term["word"]:
            wanted += map(words, _QUALIFIER.split(run) if loosely and run.isascii() else _broken(run))
        else:
            wanted.append(words(term["phrase"]))
    return Query(_distinct(wanted), _distinct(unwanted), tuple(sites), tuple(not_sites))


def _broken(run: str) -> Iterable[str]:
    """`os.path.join` is one phrase, but a run of Chinese may be several words that a page has apart."""
    if not UNSPACED.search(run):
        return [run]
    from eros.summary.words import break_words

    return break_words(run)


def _site_filter(written: str) -> SiteFilter:
    address = re.sub(r"(?i)^(https?://)?[*.]*", "", written.strip('"'))
    if not (url := urls.resolve("http://nowhere/", "http://" + address)):
        return SiteFilter("", None, "/")
    port = urls.port(url) if re.match(r"[^/]*:\d+(/|$)", address) else None
    return SiteFilter(urls.host(url), port, urls.target(urls.without_fragment(url)))


def _distinct(phrases: list[Phrase]) -> tuple[Phrase, ...]:
    return tuple(dict.fromkeys(filter(None, phrases)))[:MOST_TERMS]
