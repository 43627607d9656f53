"""The reasons for a failure that are told apart afterwards. A store keeps only their words."""

import re
from enum import Enum


class Reason(Enum):
    """Stored crawls hold these words, so they must not change. Calling one fills in its blanks."""

    HTTP = "HTTP {}"
    ROBOTS_UNAVAILABLE = "robots.txt answered HTTP {}"
    TOO_LARGE = "too large: over {}"
    NOT_PUBLIC = "{} is not a public {}"
    BAD_PROXY = "the proxy set for {} is not an http or https URL"
    PROXY_FAILED = "proxy: {}"
    TUNNEL_REFUSED = "the proxy refused a tunnel (HTTP {})"
    SITE_DOWN = "{} ({} requests in a row have failed)"
    COME_BACK_LATER = "the site asks robots to come back later{}"
    LEFT_ALONE = "left alone, by --offline or --ignore"

    def __call__(self, *details: object) -> str:
        return self.value.format(*details)

    def match(self, text: str) -> re.Match[str] | None:
        """Its groups are what stands in the blanks."""
        return re.fullmatch("(.*)".join(map(re.escape, self.value.split("{}"))), text)
