"""A request and its reply as values, with the rules of HTTP that choose between replies. No I/O."""

import re
from email.utils import formatdate
from hashlib import sha256

from msgspec import Struct, structs

from eros.core.responses import Headers, http_date
from eros.server.gateway.agents import ROBOT_WORDS, Agent, agent_of
from eros.summary.kinds import MARKDOWN

CACHE_NAME = "EROS"
_HIT, _MISS = ("cache-status", f"{CACHE_NAME}; hit"), ("cache-status", f"{CACHE_NAME}; fwd=miss")

# An entity tag's opaque part, whether or not the tag is weak.
TAG = re.compile(r'"[!#-~]*"')

_SECONDS = re.compile(r"[0-9]{1,10}")
_QUALITY = re.compile(r";\s*q\s*=\s*([01](?:\.\d*)?|\.\d+)")
# What RFC 9110 has a 304 repeat of the 200 that it stands for, and what else a holder must bring up to date.
_ABOUT_VALIDITY = frozenset(
    {"cache-control", "content-location", "date", "etag", "expires", "last-modified", "vary"}
    | {"age", "cache-status", "x-robots-tag"}
)


class GatewayRequest(Struct, frozen=True):
    """Header names are lower case, and the values of a repeated header are joined by commas.

    `client` is the address that nginx saw, or else the connection's own. It is empty if neither is known.
    """

    method: str
    target: str
    headers: dict[str, str]
    client: str = ""

    @property
    def user_agent(self) -> str:
        return self.headers.get("user-agent", "")

    @property
    def agent(self) -> Agent:
        return agent_of(self.user_agent)

    @property
    def agent_words(self) -> set[str]:
        """A robot's name in robots.txt may be any word of its User-Agent."""
        return set(re.findall(r"[\w-]+", self.user_agent.lower()))

    @property
    def may_be_a_person(self) -> bool:
        """nginx says so when it has not gone by the User-Agent."""
        return "eros-anybody" in self.headers

    @property
    def is_a_robot(self) -> bool:
        """It says so, or else it neither claims to be a browser nor comes among people."""
        return self.agent.is_robot or not (self.may_be_a_person or self.user_agent.startswith("Mozilla/"))

    @property
    def is_unattended(self) -> bool:
        """A robot for which no person waits."""
        return self.is_a_robot and self.agent is not Agent.FETCHER

    @property
    def may_be_put_off(self) -> bool:
        """Without the shield, a name from the list is not enough for a 503: the robot must say what it is."""
        is_only_listed = self.agent.is_robot and not re.search(ROBOT_WORDS, self.user_agent)
        return self.is_unattended and not (self.may_be_a_person or is_only_listed)

    @property
    def skipped_access_rules(self) -> bool:
        """Older files of etc/nginx divert too early. They set both headers, whatever the client sent."""
        return "x-forwarded-proto" in self.headers and self.headers.get("connection") == "close"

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


class GatewayReply(Struct, frozen=True):
    """`outcome` is what it is counted as. A copy has `confirmed_at`: when the site last vouched for it.

    One that leaves the request to the site says why in `passed`, which only the operator is told.
    """

    outcome: str
    status: int
    headers: Headers = ()
    body: bytes = b""
    confirmed_at: float | None = None
    passed: str | None = None

    @property
    def is_miss(self) -> bool:
        """Whether the page was read while the request waited."""
        return _MISS in self.headers

    def aged(self, asked_at: float, now: float, max_age: float) -> "GatewayReply":
        """A copy with its Date, Age and Cache-Status (RFC 9211), or `to_site` if it is too old."""
        if self.confirmed_at is None:
            return self
        held, is_hit = max(now - self.confirmed_at, 0), self.confirmed_at < asked_at
        if is_hit and held > max_age:
            return TOO_OLD
        given = dict(self.headers)
        earlier = int(age) if _SECONDS.fullmatch(age := given.get("age", "")) else 0  # In a cache before us.
        date = http_date(given.get("date"))
        headers = (
            *(header for header in self.headers if header[0] not in ("age", "date")),
            ("date", formatdate(date.timestamp() if date else self.confirmed_at, usegmt=True)),
            ("age", str(earlier + int(held))),
            _HIT if is_hit else _MISS,
        )
        return structs.replace(self, headers=headers)

    def conditional(self, request: GatewayRequest) -> "GatewayReply":
        """304 if the visitor holds this version already."""
        if self.status != 200 or not _is_held(dict(self.headers), request.headers):
            return self
        kept = tuple(header for header in self.headers if header[0] in _ABOUT_VALIDITY)
        return structs.replace(self, outcome="not modified", status=304, headers=kept, body=b"")


def tag_of(data: bytes) -> str:
    return f'"{sha256(data).hexdigest()[:32]}"'


def notice(outcome: str, status: int, text: str, *headers: tuple[str, str]) -> GatewayReply:
    usual = ("content-type", "text/plain"), ("cache-control", "no-store")
    return GatewayReply(outcome, status, (*usual, *headers), f"{text}\n".encode())


def to_site(reason: str) -> GatewayReply:
    """The same bytes whatever the reason, so that they tell nothing of what is withheld."""
    return structs.replace(notice("left to the site", 421, "Ask the site itself."), passed=reason)


TOO_OLD = to_site("copy too old")
UNREAD = to_site("not read in time")
BUSY = notice("busy", 503, "The machine is busy. Come back in a minute.", ("retry-after", "60"))

# `eros doctor` sends this header to learn whether a request gets here, whatever the gateway would make of it.
PROBE_HEADER = "eros-probe", "1"
PROBED, PROBED_FOR_OTHER_SITE = (
    notice("probe", 200, "This is the gateway.", ("cache-status", f"{CACHE_NAME}; detail={detail}"))
    for detail in ("probe", "other-site")
)

# etc/nginx/divert.conf asks for this once a request has passed the site's rules, and is sent on to @eros.
ADMISSION = "/.eros/admitted"
ADMITTED = GatewayReply("admitted", 204, (("x-accel-redirect", "@eros"),))


def _quality(accepted: dict[str, float], kind: str) -> float:
    ranges = kind, kind.partition("/")[0] + "/*", "*/*"
    return next((accepted[each] for each in ranges if each in accepted), 0)


def _is_held(given: dict[str, str], asked: dict[str, str]) -> bool:
    if tags := asked.get("if-none-match"):
        return tags == "*" or given["etag"] in TAG.findall(tags)
    since, modified = http_date(asked.get("if-modified-since")), http_date(given.get("last-modified"))
    return bool(since and modified and modified <= since)
