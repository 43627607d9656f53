"""Answers that speak of the site's troubles, and are no reason to let go of a page that we hold."""

import re

from eros.core.digest import Digest
from eros.core.responses import GONE, REDIRECTS, Response

# Not 401, or a refresh with a forgotten or expired password would empty the crawl.
_WITHDRAWN = GONE | {451}

_NOTICE_WORDS = 60
_NOTICE = re.compile(
    r"(for|under|undergoing|scheduled) maintenance|maintenance mode|temporarily (unavailable|down|offline)"
    r"|service unavailable|be (right back|back (soon|shortly))|try again later|too many connections"
    r"|(error establishing a|could not connect to the) database|fatal error:|internal server error"
    r"|account has been suspended|bandwidth limit exceeded",
    re.IGNORECASE,
)


def outage(response: Response, digest: Digest) -> str | None:
    """How this answer shows that it stands in for the page; None if it may be the page's own."""
    if digest.obstacle or digest.unreadable:
        return digest.skipped
    if response.status in _WITHDRAWN or response.status in REDIRECTS:
        return None
    if response.status > 203:
        return f"HTTP {response.status}"
    if not (content := digest.content):
        return None
    if not response.body and digest.content_type == "text/html":
        return "an empty page"
    is_notice = content.word_count <= _NOTICE_WORDS and _NOTICE.search(f"{content.title}\n{content.text}")
    return "a notice that the site is down" if is_notice else None
