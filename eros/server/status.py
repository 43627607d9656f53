"""What `eros status` tells of a server. The server keeps it in a file, which it rewrites on a change."""

import time
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec import DecodeError, Struct, field, json
from msgspec.structs import replace
from twisted.internet.defer import Deferred, DeferredLock, succeed

from eros.core.errors import ErosError
from eros.runtime.state import STATUS_FILE, is_claimed
from eros.runtime.tasks import Reactor, in_thread
from eros.server.catalog.figures import read_figures
from eros.server.log import ThrottledLog
from eros.server.udp.queue import count_stored

# Robots name themselves, so the names past this many are counted together, under one that none can have.
_ROBOTS = 100
OTHER_ROBOTS = "(others)"

# A machine that has been busy for this long is more than passing through a peak.
_BUSY_SECONDS = 3600


class Fault(Struct, frozen=True):
    since: float
    reason: str


class Tally(Struct, kw_only=True):
    """What has happened since the server started."""

    requests: dict[str, int] = field(default_factory=Counter)  # by robot
    refusals: dict[str, int] = field(default_factory=Counter)  # by reason
    bytes_sent: int = 0
    page_bytes: int = 0  # the size of the pages that the parcels stood for
    dropped: int = 0  # datagrams that got no answer: junk, replies, and strangers' lines
    gateway: dict[str, int] = field(default_factory=Counter)  # HTTP requests, by what they got
    gateway_bytes: int = 0  # of bodies
    passed: dict[str, int] = field(default_factory=Counter)  # those that were left to the site, by reason
    saved: dict[str, int] = field(default_factory=Counter)  # requests that the site was spared, by door
    robots: dict[str, dict[str, int]] = field(default_factory=dict)  # what each got, and how often
    notices: dict[str, int] = field(default_factory=Counter)  # URLs that were said to have changed

    def count_request(self, robot: str) -> None:
        self.requests[_name_among(self.requests, robot)] += 1

    def count_pages(self, robot: str, pages: int) -> None:
        """Pages that a parcel has told of."""
        if pages:
            self.saved["udp"] += pages
            self._count_for(robot, "pages by UDP", pages)

    def count_gateway(self, robot: str, outcome: str, sent: int, passed: str | None, *, saved: bool) -> None:
        """One request to the gateway. `passed` is the reason, if the site is to answer it."""
        self.gateway[outcome] += 1
        self.gateway_bytes += sent
        self._count_for(robot, outcome, 1)
        if passed:
            self.passed[passed] += 1
        elif saved:
            self.saved["gateway"] += 1

    def _count_for(self, robot: str, outcome: str, count: int) -> None:
        self.robots.setdefault(_name_among(self.robots, robot), Counter())[outcome] += count


def _name_among(names: Collection[str], robot: str) -> str:
    return robot if robot in names or len(names) < _ROBOTS else OTHER_ROBOTS


class Status(Tally):
    """The counts are those of the present run, or of the last one. Times are Unix times."""

    site: str
    key: str
    robots_line: str
    gate_open: bool
    queued: int
    parcels: int
    kind: str = "server"
    running: bool = True
    catalog: dict[str, int] = field(default_factory=dict)

    source: str = "origin"  # or "root"
    fault: Fault | None = None
    origin_requests: dict[str, int] = field(default_factory=dict)  # the server's own, by their cause
    gate_closed_at: float | None = None
    last_pass_at: float | None = None
    oldest_copy_at: float | None = None
    last_read_at: float | None = None
    truncated: bool = False
    problems: tuple[str, ...] = ()  # What an operator must see to.


class StatusFile:
    """A status that cannot be written is worth a warning, and no more."""

    def __init__(self, reactor: Reactor, state: Path) -> None:
        self._reactor = reactor
        self._path = state / STATUS_FILE
        self._warn = ThrottledLog(reactor)
        self._written = b""
        self._turn = DeferredLock()

    @property
    def is_writing(self) -> bool:
        return self._turn.locked

    def write(self, status: Status) -> Deferred[None]:
        """In a thread, since a busy disk may take its time."""
        if (encoded := json.encode(status)) == self._written:
            return succeed(None)
        return self._turn.run(in_thread, self._reactor, self._replace, encoded)

    def write_now(self, status: Status) -> None:
        self._replace(json.encode(status))

    def _replace(self, encoded: bytes) -> None:
        """A reader sees the old file or the new, never a part."""
        draft = self._path.with_suffix(".new")
        try:
            draft.write_bytes(encoded)
            draft.replace(self._path)
            self._written = encoded
        except OSError as error:
            self._warn("Cannot save the server's status", error)


def is_server_state(state: Path) -> bool:
    return (state / STATUS_FILE).exists()


def saved_status(state: Path) -> Status:
    """What the server last wrote. Raises ErosError."""
    path = state / STATUS_FILE
    try:
        return json.decode(path.read_bytes(), type=Status)
    except OSError as error:
        raise ErosError(f"cannot read {path}: {error.strerror}") from None
    except (DecodeError, UnicodeError):
        raise ErosError(f"{path} is damaged: the server writes it anew when it starts") from None


def read_status(state: Path) -> Status:
    """From any process, whether or not the server runs. Raises ErosError."""
    status = saved_status(state)
    if not is_claimed(state):
        status = replace(status, running=False, gate_open=False, queued=count_stored(state), parcels=0)
    status = replace(status, **read_figures(state)._asdict())
    return replace(status, problems=tuple(_problems(status, time.time())))


def _problems(status: Status, now: float) -> Iterator[str]:
    if not status.running:
        yield "the server is stopped"
        return
    if status.fault:
        yield f"the {status.source} is failing: {status.fault.reason}"
    if status.gate_closed_at and now - status.gate_closed_at > _BUSY_SECONDS:
        yield "the machine has been too busy for any work for over an hour: see --idle"
    if status.last_pass_at and not status.catalog["pages"]:
        yield "the last pass found no page to publish: `eros preview` says why"
