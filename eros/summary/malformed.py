"""References that were meant as links to the web, and are none."""

import re

from eros.core import urls

INVALID = "it is not a valid URL"
MISTYPED = "its http:// or https:// is mistyped"
NO_SCHEME = "it lacks http:// or https://"
LOCAL_FILE = "it names a file on its author's computer"
BAD_REDIRECT = "it redirects to what is no URL"

_SCHEME = re.compile(r"([a-z][a-z\d+.-]*):")
_LOCAL_FILE = re.compile(r"file:|[a-z]:[\\/]")
_HOST_AND_PORT = re.compile(r"(localhost|[\w-]+(\.[\w-]+)+):\d+([/?#]|$)")
_JUMBLED = re.compile(r"h[htps]{2,}")
_WITHOUT_COLON = re.compile(r"(h[htps]{2,5}(;|%20:|:%20)?|:)//", re.IGNORECASE)
_TWICE = re.compile(r"https?://https?/")
# A browser leaves these out, wherever they stand.
_UNSEEN = dict.fromkeys(map(ord, "\t\n\r"))


def fault(reference: str) -> str | None:
    """What is wrong with a reference that leads to no web page. None if it is for an app, like `mailto:`."""
    text = reference.translate(_UNSEEN).strip().lower()
    if not (scheme := _SCHEME.match(text)) or scheme[1] in ("http", "https"):
        return INVALID
    if _LOCAL_FILE.match(text):
        return LOCAL_FILE
    if _HOST_AND_PORT.match(text):
        return NO_SCHEME
    return MISTYPED if _is_near_miss(scheme[1]) else None


def mistyped(link: str, page: str) -> str | None:
    """What was written, if a browser takes it for a path, like `http//x`, or for a host named "http"."""
    if link.find("//", 8) < 0:
        return None
    if _TWICE.match(link):
        return link
    written = link.removeprefix(urls.folder(page))
    return written if _WITHOUT_COLON.match(written) else None


def _is_near_miss(scheme: str) -> bool:
    if sum(map(scheme.count, "htp")) < 3:  # This spares the server an import for each `mailto:`.
        return False
    from rapidfuzz.distance import OSA

    return bool(_JUMBLED.fullmatch(scheme)) or any(OSA.distance(scheme, to) == 1 for to in ("http", "https"))
