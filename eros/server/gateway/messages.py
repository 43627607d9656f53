"""A request and its reply as values, with the rules of HTTP that choose between replies. No I/O."""

import re
from hashlib import sha256

from msgspec import Struct, structs

from eros.core.responses import Headers, http_date
from eros.summary.kinds import MARKDOWN

# An entity tag's opaque part, whether or not the tag is weak.
TAG = re.compile(r'"[!#-~]*"')

_QUALITY = re.compile(r";\s*q\s*=\s*([01](?:\.\d*)?|\.\d+)")
# What RFC 9110 has a 304 repeat of the 200 that it stands for.
_ABOUT_VALIDITY = frozenset({"cache-control", "content-location", "etag", "expires", "last-modified", "vary"})


class Visit(Struct, frozen=True):
    """Header names are lower case, and the values of a repeated header are joined by commas."""

    method: str
    target: str
    headers: dict[str, str]

    @property
    def may_be_a_person(self) -> bool:
        """nginx says so when it has not gone by the User-Agent."""
        return "eros-anybody" in self.headers

    def prefers_markdown(self, to: str) -> bool:
        """Only a client that names Markdown gets it. Between equals, the one that is named first wins."""
        accepted = self._accepted()
        ranked = sorted(accepted, key=lambda kind: -accepted[kind])
        if not accepted.get(MARKDOWN) or accepted[MARKDOWN] < _quality(accepted, to):
            return False
        return to not in ranked[: ranked.index(MARKDOWN) + 1]

    def is_content_with(self, kind: str) -> bool:
        """Whether it would rather have no other type, Markdown apart."""
        others = {each: quality for each, quality in self._accepted().items() if each != MARKDOWN}
        return _quality(others, kind) >= max(others.values(), default=0)

    def _accepted(self) -> dict[str, float]:
        accepted = {}
        for item in self.headers.get("accept", "").lower().split(","):
            if kind := item.partition(";")[0].strip():
                quality = _QUALITY.search(item)
                accepted[kind] = float(quality[1]) if quality else 1
        return accepted


class Reply(Struct, frozen=True):
    """`outcome` is what it is counted as."""

    outcome: str
    status: int
    headers: Headers = ()
    body: bytes = b""

    def for_holder(self, visit: Visit) -> "Reply":
        """304 if the visitor holds this version already."""
        if self.status != 200 or not _is_held(dict(self.headers), visit.headers):
            return self
        kept = tuple(header for header in self.headers if header[0] in _ABOUT_VALIDITY)
        return structs.replace(self, outcome="not modified", status=304, headers=kept, body=b"")


def tag_of(data: bytes) -> str:
    return f'"{sha256(data).hexdigest()[:32]}"'


def _notice(outcome: str, status: int, text: str, *headers: tuple[str, str]) -> Reply:
    usual = ("content-type", "text/plain"), ("cache-control", "no-store")
    return Reply(outcome, status, (*usual, *headers), f"{text}\n".encode())


# One reply whatever the reason, so that it tells nothing of what is withheld.
TO_SITE = _notice("left to the site", 421, "Ask the site itself.")
BUSY = _notice("busy", 503, "The machine is busy. Come back in a minute.", ("retry-after", "60"))


def _quality(accepted: dict[str, float], kind: str) -> float:
    ranges = kind, kind.partition("/")[0] + "/*", "*/*"
    return next((accepted[each] for each in ranges if each in accepted), 0)


def _is_held(given: dict[str, str], asked: dict[str, str]) -> bool:
    if tags := asked.get("if-none-match"):
        return tags == "*" or given["etag"] in TAG.findall(tags)
    since, modified = http_date(asked.get("if-modified-since")), http_date(given.get("last-modified"))
    return bool(since and modified and modified <= since)
