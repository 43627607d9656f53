"""Missing pages that answer 200. They are known by their likeness to the answer for a made-up URL."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from eros.core import urls
from eros.core.responses import Response
from eros.policy.scope import folders_above
from eros.policy.traits import Traits, fingerprint, url_words

MISSING = "soft 404: the site gives this page for URLs that do not exist"
DENIED = "gone: the site answers 403 for it, as it does for URLs that do not exist"

# A site with a folder for each user or product could otherwise cost a probe for each.
MOST_PROBES = 32

_FRONT_PAGE = re.compile(r"/((index|default|home)(\.\w+)?)?", re.IGNORECASE)
_ID = re.compile(r"(?<=[?&])\w*id=(?=\d+(&|$))", re.IGNORECASE)
# Request ids, addresses and times differ with every answer.
_PER_REQUEST = re.compile(r"[\d/]|[A-Z]{12}|.{25}")
_COMPARED_BYTES = 100_000


def suspect(url: str, traits: Traits) -> bool:
    return (bool(traits.apology) or traits.echoes) and not _FRONT_PAGE.fullmatch(urls.target(url))


def probe_url(folder: str) -> str:
    """A URL that a site or folder cannot have. Its name holds no word, so an echo of it says nothing."""
    return f"{folder}/x{fingerprint([folder]):016x}0"


def probe_between(url: str, other: str) -> str:
    """A made-up URL in the nearest folder that holds both of these."""
    shared = [folder for folder in folders_above(url) if other.startswith(folder)]
    return probe_url(shared[-1].removesuffix("/"))


def is_same_refusal(one: Response, other: Response) -> bool:
    """Whether two error pages say the same, apart from their ids and the URLs that they echo."""
    asked = unquote(f"{one.url} {other.url}") + f" {one.url} {other.url}"

    def said(response: Response) -> tuple[int, str | None, set[str]]:
        words = re.findall(r"""[^\s<>"']+""", response.body[:_COMPARED_BYTES].decode(errors="replace"))
        kept = {word for word in set(words) if not (_PER_REQUEST.search(word) or word in asked)}
        return response.status, response.header("content-type"), kept

    return said(one) == said(other)


def probe_urls(url: str, traits: Traits) -> Iterator[str]:
    """The made-up URLs to hold a page against.

    A site that owns up to a 404 may still have a shop in one folder, or a script, that does not.
    """
    if not suspect(url, traits):
        return
    if route := urls.route(url):
        yield probe_url(urls.without_fragment(url) + ("#!" if route.startswith("#!") else "#"))
        return
    site, path = urls.origin(url), urls.path(url)
    yield probe_url(site)
    if not traits.apology:
        return
    folder, slash, rest = path[1:].partition("/")
    if parameter := _ID.search(url):
        yield f"{site}{path}?{parameter[0]}1987654321"
    elif slash and not _FRONT_PAGE.fullmatch(slash + rest):
        yield probe_url(f"{site}/{folder}")


def is_missing(url: str, traits: Traits, probe: Traits) -> bool:
    """Whether a page is its site's apology, given what the site said to the probe."""
    if not suspect(url, traits):
        return False
    if not probe.apology:
        # In words that we do not know. A folder's page that answers for all below it is content.
        return probe.echoes and traits.gist == probe.gist and not urls.path(url).endswith("/")
    echoed = url_words(url)
    same_apology = bool(traits.apology) and traits.apology - echoed == probe.apology - echoed
    # Suggestions vary in length, but an article that quotes the apology is longer still.
    return same_apology and traits.length <= 2 * probe.length + 500
