"""Missing pages that answer 200. They are known by their likeness to the answer for a made-up URL."""

import re

from eros.core import urls
from eros.policy.traits import Traits, fingerprint, url_words

MISSING = "soft 404: the site gives this page for URLs that do not exist"

_FRONT_PAGE = re.compile(r"/((index|default|home)(\.\w+)?)?", re.IGNORECASE)


def suspect(url: str, traits: Traits) -> bool:
    """Whether the page is worth a probe of its site."""
    return (bool(traits.apology) or traits.echoes) and not _FRONT_PAGE.fullmatch(urls.target(url))


def probe_url(site: str) -> str:
    """A URL that the site cannot have. Its name holds no word, so an echo of it says nothing."""
    return f"{site}/x{fingerprint([site]):016x}0"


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
