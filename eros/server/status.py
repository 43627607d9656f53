"""What `eros status` tells of a server. The server keeps it in a file, which it rewrites on a change."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from msgspec import DecodeError, Struct, field, json
from msgspec.structs import replace
from twisted.internet.defer import Deferred, DeferredLock, succeed

from eros.core.errors import ErosError
from eros.runtime.state import STATUS_FILE, is_claimed
from eros.runtime.tasks import Reactor, in_thread
from eros.server.catalog.catalog import figures
from eros.server.log import ThrottledLog
from eros.server.udp.queue import count_stored

# Robots name themselves, so the names past this many are counted together, under one that none can have.
_ROBOTS = 100
OTHER_ROBOTS = "(others)"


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
    """The counts are those of the present run, or of the last one."""

    site: str
    key: str
    robots_line: str
    gate_open: bool
    queued: int
    parcels: int
    kind: str = "server"
    running: bool = True
    catalog: dict[str, int] = field(default_factory=dict)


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


def read_status(state: Path) -> Status:
    """From any process, whether or not the server runs. Raises ErosError."""
    path = state / STATUS_FILE
    try:
        status = json.decode(path.read_bytes(), type=Status)
    except OSError as error:
        raise ErosError(f"cannot read {path}: {error.strerror}") from None
    except (DecodeError, UnicodeError):
        raise ErosError(f"{path} is damaged: the server writes it anew when it starts") from None
    if not is_claimed(state):
        status = replace(status, running=False, gate_open=False, queued=count_stored(state), parcels=0)
    return replace(status, catalog=figures(state))
