"""Whether a response is the page that was asked for, or a failure that leaves what we hold as it is."""

import re
from enum import Enum, auto

from msgspec import Struct

from eros.core.digest import Digest
from eros.core.reasons import FailReason
from eros.core.responses import GONE, REDIRECTS, Response
from eros.policy.politeness import PASSING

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


class Retry(Enum):
    NEVER = auto()
    SOON = auto()
    NEXT_RUN = auto()
    AFTER_LOGIN = auto()
    AFTER_OUTAGE = auto()


class Failed(Struct, frozen=True):
    reason: str
    status: int | None = None
    retry: Retry = Retry.NEVER


def judge(response: Response, digest: Digest, *, replaces: bool, as_publisher: bool = False) -> Failed | None:
    """None if the response is to be believed, whether it brings a page, a redirect or a 404.

    More proof is asked of one that `replaces` content that we hold with something else. A robot takes
    a 403 for a refusal of itself, but a publisher must stop giving out what a visitor is refused.
    """
    status = response.status
    if digest.obstacle:
        is_invited_back = status == 429 or (status in PASSING and response.header("retry-after"))
        return Failed(digest.skipped or "", status, Retry.SOON if is_invited_back else Retry.NEVER)
    if status in PASSING or status >= 500 or (status == 403 and not as_publisher):
        return Failed(FailReason.HTTP(status), status, Retry.SOON if status in PASSING else Retry.NEVER)
    if replaces and (reason := outage(response, digest)):
        return Failed(reason, status)
    return None


def outage(response: Response, digest: Digest) -> str | None:
    """How this answer shows that it stands in for the page; None if it may be the page's own."""
    if digest.obstacle or digest.unreadable or (digest.rendered and digest.skipped):
        return digest.skipped
    if response.status in _WITHDRAWN or response.status in REDIRECTS:
        return None
    if response.status > 203:
        return FailReason.HTTP(response.status)
    if not (content := digest.content):
        return None
    if not response.body and digest.content_type == "text/html":
        return "an empty page"
    is_notice = content.word_count <= _NOTICE_WORDS and _NOTICE.search(f"{content.title}\n{content.text}")
    return "a notice that the site is down" if is_notice else None
