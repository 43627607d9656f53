"""robots.txt, as RFC 9309 has it, with Crawl-delay, Sitemap and Eros lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import ClassVar, NamedTuple
from urllib.parse import quote

from w3lib.encoding import html_to_unicode

from eros.core import urls
from eros.core.limits import KIB

# Our product token.
ROBOT = "eros"
# RFC 9309 asks that at least 500 KiB be read.
ROBOTS_BYTES = 512 * KIB
USUAL_SITEMAP = "/sitemap.xml"

# Each rule with a wildcard costs a scan of the URL. Past this many characters for one URL, it is disallowed.
_SCAN_BUDGET = 20_000_000

_LINE = re.compile(rb"\s*([a-z]+(?:[-_ ]agent|[-_ ]delay)?)(?:\s*:|\s)(.*)", re.IGNORECASE | re.DOTALL)
_TOKEN = re.compile(r"\*(?!\S)|[\w-]*")
_SECONDS = re.compile(rb"\d{1,9}(\.\d*)?|\.\d+")
# What a path may hold as it is. `*` and `$` are escaped, which is how a rule names them literally.
_PLAIN = "%/?:@!&()+,;=[]"


class _Rule(NamedTuple):
    """Of two rules that match, the greater wins. `pieces` are what lies between the wildcards."""

    length: int
    allows: bool
    pieces: tuple[str, ...]
    anchored: bool

    @classmethod
    def parse(cls, pattern: bytes, allows: bool) -> "_Rule":
        anchored = pattern.endswith(b"$")
        pieces = tuple(map(_spelling, pattern.removesuffix(b"$").split(b"*")))
        length = len("*".join(pieces)) + anchored
        if len(pieces) > 2:
            pieces = (pieces[0], *filter(None, pieces[1:-1]), pieces[-1])
        return cls(length, allows, pieces, anchored)

    def matches(self, target: str) -> bool:
        """Takes a target that starts with the first piece. The earliest place for each is never wrong."""
        at = len(self.pieces[0])
        for piece in self.pieces[1:]:
            if (found := target.find(piece, at)) < 0:
                return False
            at = found + len(piece)
        return not self.anchored or at == len(target) or (len(self.pieces) > 1 and target.endswith(piece))


@dataclass(eq=False)
class _AgentGroup:
    agents: set[str] = field(default_factory=set)
    rules: list[_Rule] = field(default_factory=list)
    delays: dict[str, float] = field(default_factory=dict)


class _Policy:
    """The rules for one robot, filed by how they start, so that a URL meets only those that could match."""

    def __init__(self, groups: list[_AgentGroup], agent: str) -> None:
        self.delay = max((group.delays[agent] for group in groups if agent in group.delays), default=None)
        self._by_start: dict[str, list[_Rule]] = {}
        for rule in {rule for group in groups for rule in group.rules}:
            self._by_start.setdefault(rule.pieces[0], []).append(rule)
        self._start_lengths = {len(start) for start in self._by_start}

    def objection(self, url: str) -> str | None:
        if not self._by_start:
            return None
        target = _spelling(urls.target(urls.without_fragment(url)).encode())
        starts = {target[:length] for length in self._start_lengths}
        rules = [rule for start in starts for rule in self._by_start.get(start, ())]
        if len(rules) * len(target) > _SCAN_BUDGET:
            return "too many rules with wildcards for so long a URL"
        winner = max((rule for rule in rules if rule.matches(target)), default=None)
        if winner is None or winner.allows or target == "/robots.txt":
            return None
        return "Disallow: " + "*".join(winner.pieces) + "$" * winner.anchored


class Robots:
    """`sitemaps` and `offers` are the values of the Sitemap and Eros lines, as written.

    `named` has the robots that a group names, in lower case.
    """

    OPEN: ClassVar["Robots"]

    def __init__(self, groups: list[_AgentGroup], sitemaps: tuple[str, ...], offers: tuple[str, ...]) -> None:
        self.sitemaps = sitemaps
        self.offers = offers
        self._groups = groups
        self.named = {agent for group in groups for agent in group.agents}
        self._policies: dict[str, _Policy] = {}

    @classmethod
    def parse(cls, body: bytes) -> "Robots":
        groups: list[_AgentGroup] = []
        others: dict[bytes, dict[str, None]] = {b"sitemap": {}, b"eros": {}}
        naming = False  # Only a rule ends a group's list of names.
        undelayed: list[str] = []
        for name, value in _fields(body):
            if name == b"useragent":
                if not naming:
                    groups.append(_AgentGroup())
                    naming, undelayed = True, []
                agent = _token(value.decode())
                groups[-1].agents.add(agent)
                undelayed.append(agent)
            elif name in (b"allow", b"disallow") and groups:
                naming = False
                if value:
                    groups[-1].rules.append(_Rule.parse(value, allows=name == b"allow"))
            elif name == b"crawldelay" and groups and (seconds := _SECONDS.match(value)):
                # People write a delay for the names just above it, whatever group the RFC sees.
                groups[-1].delays |= dict.fromkeys(undelayed, float(seconds[0]))
                undelayed = []
            elif name in others and value:
                others[name][value.decode()] = None
        return cls(groups, tuple(others[b"sitemap"]), tuple(others[b"eros"]))

    def allows(self, url: str, agent: str) -> bool:
        return self.objection(url, agent) is None

    def objection(self, url: str, agent: str) -> str | None:
        """The rule that keeps this robot from the URL."""
        return self._policy(agent).objection(url)

    def sitemaps_of(self, origin: str) -> list[str]:
        """Those that it names, or else the usual place."""
        named = [url for each in self.sitemaps if (url := urls.resolve(origin + "/", each))]
        return named or [origin + USUAL_SITEMAP]

    def crawl_delay(self, agent: str) -> float | None:
        return self._policy(agent).delay

    @cached_property
    def rules(self) -> str:
        """A hash of who may read what. Comments, delays, and Sitemap and Eros lines leave it alone."""
        groups = sorted((sorted(group.agents), sorted(set(group.rules))) for group in self._groups)
        return blake2b(repr(groups).encode(), digest_size=8).hexdigest()

    def _policy(self, agent: str) -> _Policy:
        token = _token(agent)
        name = token if token and token in self.named else "*"
        if name not in self._policies:
            self._policies[name] = _Policy([group for group in self._groups if name in group.agents], name)
        return self._policies[name]


Robots.OPEN = Robots([], (), ())


def _fields(body: bytes) -> Iterator[tuple[bytes, bytes]]:
    lines = html_to_unicode("charset=utf-8", body[:ROBOTS_BYTES])[1].encode().splitlines()
    if len(body) >= ROBOTS_BYTES:
        lines.pop()  # Half a rule means something else.
    for line in lines:
        if found := _LINE.match(line.partition(b"#")[0]):
            yield found[1].lower().translate(None, b"-_ "), found[2].strip()


def _token(agent: str) -> str:
    """The product token: `eros` of `EROS/1.0 (+https://example.org)`."""
    token = _TOKEN.match(agent)
    assert token
    return token[0].lower()


def _spelling(path: bytes) -> str:
    """One way to write a path, whichever of its characters were escaped."""
    return urls.key(quote(path, safe=_PLAIN))


def is_unavailable(status: int) -> bool:
    """Whether robots.txt, answering so, has not said what is allowed."""
    return status >= 500 or status in (408, 429)
