"""The reasons for a failure that are told apart afterwards. A store keeps only their words."""

import re
from enum import Enum


class FailReason(Enum):
    """Stored crawls hold these words, so they must not change. Calling one fills in its blanks."""

    HTTP = "HTTP {}"
    ROBOTS_UNAVAILABLE = "robots.txt answered HTTP {}"
    TOO_LARGE = "too large: over {}"
    NOT_PUBLIC = "{} is not a public {}"
    BAD_PROXY = "the proxy set for {} is not an http or https URL"
    PROXY_FAILED = "proxy: {}"
    PROXY_LOGIN = "the proxy asks for a login (HTTP 407): check the user and password in {}_proxy"
    TUNNEL_REFUSED = "the proxy refused a tunnel (HTTP {})"
    SITE_DOWN = "{} ({} requests in a row have failed)"
    COME_BACK_LATER = "the site asks robots to come back later{}"
    LEFT_ALONE = "left alone, by --offline or --ignore"

    def __call__(self, *details: object) -> str:
        return self.value.format(*details)

    def match(self, text: str) -> re.Match[str] | None:
        """Its groups are what stands in the blanks."""
        return re.fullmatch("(.*)".join(map(re.escape, self.value.split("{}"))), text)


def is_inconclusive(text: str) -> bool:
    """Whether a failure lies with our limits, our network or the whole site, and says nothing of the URL."""
    return any(reason.match(text) for reason in FailReason if reason is not FailReason.HTTP)
