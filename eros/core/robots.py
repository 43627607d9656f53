"""robots.txt, as RFC 9309 has it, with Crawl-delay, Sitemap and Eros lines, and terms of use."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import ClassVar, NamedTuple
from urllib.parse import quote

from w3lib.encoding import html_to_unicode

from eros.core import urls
from eros.core.limits import KIB
from eros.core.usage import Usage, combined, read_usage

# Our product token.
ROBOT = "eros"
# RFC 9309 asks that at least 500 KiB be read.
ROBOTS_BYTES = 512 * KIB
USUAL_SITEMAP = "/sitemap.xml"

# Each rule with a wildcard costs a scan of the URL. Past this many characters for one URL, it is disallowed.
_SCAN_BUDGET = 20_000_000
# Each page is held against every line on its use, so no more of those are read.
_MOST_STATEMENTS = 500

_LINE = re.compile(
    rb"\s*([a-z]+(?:[-_ ](?:agent|delay|usage|signal))?)(?:\s*:|\s)(.*)", re.IGNORECASE | re.DOTALL
)
# An Eros line may stand in a comment, since some checkers fail a file that has a line which they do not know.
_BEFORE_OFFER = re.compile(rb"^\s*#\s*(?=eros\s*:\s*https?://)", re.IGNORECASE)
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


class _Statement(NamedTuple):
    """A Content-Usage or Content-Signal line, by its `name`. It holds for the paths that `rule` matches."""

    name: bytes
    rule: _Rule
    usage: tuple[tuple[str, bool], ...]

    @classmethod
    def parse(cls, name: bytes, value: bytes) -> "_Statement":
        path = value.split()[0] if value.startswith((b"/", b"*")) else b""
        usage = read_usage(value.removeprefix(path).decode())
        return cls(name, _Rule.parse(path or b"/", True), tuple(usage.items()))


@dataclass(eq=False)
class _AgentGroup:
    agents: set[str] = field(default_factory=set)
    rules: list[_Rule] = field(default_factory=list)
    statements: list[_Statement] = field(default_factory=list)
    delays: dict[str, float] = field(default_factory=dict)


class _Policy:
    """The rules for one robot, filed by how they start, so that a URL meets only those that could match."""

    def __init__(self, groups: list[_AgentGroup], agent: str) -> None:
        self.delay = max((group.delays[agent] for group in groups if agent in group.delays), default=None)
        self._by_start: dict[str, list[_Rule]] = {}
        for rule in {rule for group in groups for rule in group.rules}:
            self._by_start.setdefault(rule.pieces[0], []).append(rule)
        self._start_lengths = {len(start) for start in self._by_start}
        self.statements = [each for group in groups for each in group.statements][:_MOST_STATEMENTS]

    def usage(self, url: str) -> Usage | None:
        """Of each kind of line, those with the longest path count."""
        if not self.statements:
            return None
        target = _target(url)
        matching = [
            each
            for each in self.statements
            if target.startswith(each.rule.pieces[0]) and each.rule.matches(target)
        ]
        longest = {
            each.name: each.rule.length for each in sorted(matching, key=lambda each: each.rule.length)
        }
        return combined(dict(each.usage) for each in matching if each.rule.length == longest[each.name])

    def objection(self, url: str) -> str | None:
        if not self._by_start:
            return None
        target = _target(url)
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
            elif name in (b"contentusage", b"contentsignal") and groups:
                naming = False
                groups[-1].statements.append(_Statement.parse(name, value))
            elif name == b"crawldelay" and groups and (seconds := _SECONDS.match(value)):
                # People write a delay for the names just above it, whatever group the RFC sees.
                groups[-1].delays |= dict.fromkeys(undelayed, float(seconds[0]))
                undelayed = []
            elif name in others and value:
                others[name][value.decode()] = None
        return cls(groups, tuple(others[b"sitemap"]), tuple(others[b"eros"]))

    def allows(self, url: str, agent: str) -> bool:
        return self._policy(agent).objection(url) is None

    def objection(self, url: str, agent: str) -> str | None:
        """The rule that keeps this robot from the URL."""
        return self._policy(agent).objection(url)

    def crawl_delay(self, agent: str) -> float | None:
        return self._policy(agent).delay

    def usage(self, url: str, agent: str) -> Usage | None:
        return self._policy(agent).usage(url)

    def terms(self, agent: str) -> frozenset[object]:
        """All that it says to this robot of the use of pages, to be compared with what it said before."""
        return frozenset(self._policy(agent).statements)

    @cached_property
    def rules(self) -> str:
        """A hash of who may read and use what. Comments, delays, Sitemap and Eros lines leave it alone."""
        groups = sorted(
            (sorted(each.agents), sorted(set(each.rules)), *sorted(each.statements)) for each in self._groups
        )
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
        if found := _LINE.match(_BEFORE_OFFER.sub(b"", line).partition(b"#")[0]):
            yield found[1].lower().translate(None, b"-_ "), found[2].strip()


@lru_cache(maxsize=64)
def _token(agent: str) -> str:
    """The product token: `eros` of `EROS/1.0 (+https://example.org)`."""
    token = _TOKEN.match(agent)
    assert token
    return token[0].lower()


def _target(url: str) -> str:
    return _spelling(urls.target(urls.without_fragment(url)).encode())


def _spelling(path: bytes) -> str:
    """One way to write a path, whichever of its characters were escaped."""
    return urls.key(quote(path, safe=_PLAIN))


def is_unavailable(status: int) -> bool:
    """Whether robots.txt, answering so, has not said what is allowed."""
    return status >= 500 or status in (407, 408, 429)
