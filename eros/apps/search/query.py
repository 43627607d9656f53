"""What a person typed, as a query. No text is an error."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from eros.apps.search.entries import url_text
from eros.apps.search.names import Name, name_of
from eros.apps.search.words import UNSPACED, Phrase, composed, spellings
from eros.core import urls

# What comes after is ignored.
_QUERY_LENGTH = 500
MOST_TERMS = 64

# Two dashes begin the name of an option, which is a word like any other.
_TERM = re.compile(
    r"""(?P<without>-(?!-))?
        (?: site:(?P<site>\S+) | ["“„«「](?P<phrase>[^"“”»」]*)["“”»」]? | (?P<word>[^\s"“„«「]+) )""",
    re.IGNORECASE | re.VERBOSE,
)
_POSSESSIVE = re.compile(r"(?i)(?<=\w)['’]s\b")


class SiteFilter(NamedTuple):
    """A host with its subdomains; on any port, unless one is named."""

    host: str
    port: int | None
    path: str


class Query(NamedTuple):
    """`words` are sought in any form. A page must have all that is `quoted`, and lie in one of the `sites`.

    A word such as `os.path.join` is a phrase too, and `names` gives the parts between its dots. All keep
    their accents.
    """

    words: tuple[Phrase, ...]
    quoted: tuple[Phrase, ...]
    unwanted: tuple[Phrase, ...]
    sites: tuple[SiteFilter, ...]
    not_sites: tuple[SiteFilter, ...]
    names: dict[Phrase, Name]


def parse(text: str) -> Query:
    text = composed(text[:_QUERY_LENGTH]).encode(errors="replace").decode()
    words: list[str] = []
    quoted: list[str] = []
    unwanted: list[str] = []
    sites: list[SiteFilter] = []
    not_sites: list[SiteFilter] = []
    for term in list(_TERM.finditer(text))[:MOST_TERMS]:
        if term["site"]:
            (not_sites if term["without"] else sites).append(_site_filter(term["site"]))
        elif term["without"]:
            unwanted.append(term["word"] or term["phrase"])
        elif run := term["word"]:
            words += [url_text(run)] if "://" in run else _broken(_POSSESSIVE.sub("", run))
        else:
            quoted.append(term["phrase"])
    names = {sum(name, ()): name for name in map(name_of, words)}
    return Query(_phrases(words), _phrases(quoted), _phrases(unwanted), tuple(sites), tuple(not_sites), names)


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


def _phrases(texts: list[str]) -> tuple[Phrase, ...]:
    return tuple(dict.fromkeys(filter(None, map(tuple, map(spellings, texts)))))[:MOST_TERMS]
