"""The states of a URL in a crawl, and every way from one to another.

Nothing else sets a state. `UrlRow.move` follows the table for one URL, and `store.urls.move` for many.
"""

from collections.abc import Mapping
from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from msgspec import Struct

from eros.policy.links import UNSCORED, Discovery, Role


class State(StrEnum):
    """Users see the part before the colon. The part after it is the cause, which says what may undo it."""

    PENDING = "pending"
    SELECTED = "selected"
    REQUESTED = "requested"
    RECEIVED = "received"
    UNAUTHORIZED = "received:login"  # a start URL that answered 401
    FAILED = "failed"
    RETRYING = "failed:retry"
    FAILED_THIS_RUN = "failed:passing"
    NOT_FOLLOWED = "skipped:link"
    OUT_OF_SCOPE = "skipped:scope"
    OFF_TOPIC = "skipped:strategy"
    RULED_OUT = "skipped:rule"
    FORBIDDEN = "skipped:limit"


class Event(IntEnum):  # A plain Enum is hashed in Python.
    # Links to it are found.
    ADMITTED = auto()
    FOUND_OUT_OF_SCOPE = auto()
    FOUND_OFF_TOPIC = auto()
    FOUND_FORBIDDEN = auto()
    FOUND_SIGN_OUT = auto()
    WANTED_AGAIN = auto()
    # A visit takes it in hand.
    SELECTED = auto()
    REQUESTED = auto()
    RETURNED = auto()
    REFUSED = auto()
    AVOIDED = auto()  # by a server's verdict
    # It is read.
    RECEIVED = auto()
    RECEIVED_UNAUTHORIZED = auto()
    WAS_NO_SITEMAP = auto()
    FAILED = auto()
    FAILED_FOR_NOW = auto()
    FAILED_THIS_RUN = auto()
    # Something changes around it.
    SCOPE_OPENED = auto()
    RULES_CHANGED = auto()
    OPTIONS_CHANGED = auto()
    RETRY_DUE = auto()
    RUN_BEGAN = auto()
    REFRESHED = auto()
    FEED_LOST = auto()


class Transition(NamedTuple):
    """`resets` are the other columns that it sets."""

    sources: frozenset[State]
    target: State
    resets: Mapping[str, int | str | None] = {}


# The `urgent` of a URL that may be in a maze.
LATE = -2

ANY = frozenset(State)
IN_HAND = frozenset({State.SELECTED, State.REQUESTED})
# No link has brought it into the crawl yet.
OUTSIDE = frozenset({State.NOT_FOLLOWED, State.OUT_OF_SCOPE, State.OFF_TOPIC})
WAITING = OUTSIDE | {State.PENDING, State.RULED_OUT, State.FORBIDDEN}
ANSWERED = frozenset({State.RECEIVED, State.UNAUTHORIZED})
TRIED = ANSWERED | {State.FAILED, State.RETRYING, State.FAILED_THIS_RUN}

_PENDING = {"reason": None, "request": None, "retry_at": None}
_AFRESH = _PENDING | {"attempts": 0}
_TAKEN = {"revisit_at": None, "retry_at": None}
_READ = _AFRESH | {"failed_status": None, "hops": 0}
_FAILED = {"request": None, "retry_at": None, "fed": 0}


def _only(*states: State) -> frozenset[State]:
    return frozenset(states)


# An event that finds a URL in any other state leaves it as it is.
TRANSITIONS: Mapping[Event, Transition] = {
    Event.ADMITTED: Transition(ANY - IN_HAND, State.PENDING, _PENDING),
    Event.FOUND_OUT_OF_SCOPE: Transition(OUTSIDE, State.OUT_OF_SCOPE),
    Event.FOUND_OFF_TOPIC: Transition(OUTSIDE, State.OFF_TOPIC),
    Event.FOUND_FORBIDDEN: Transition(WAITING, State.FORBIDDEN),
    Event.FOUND_SIGN_OUT: Transition(ANY, State.FORBIDDEN, _TAKEN | {"request": None}),
    Event.WANTED_AGAIN: Transition(TRIED | {State.RULED_OUT}, State.PENDING, _PENDING),
    Event.SELECTED: Transition(ANY, State.SELECTED, _TAKEN),
    Event.REQUESTED: Transition(ANY, State.REQUESTED, _TAKEN),
    Event.RETURNED: Transition(IN_HAND, State.PENDING, _PENDING),
    Event.REFUSED: Transition(IN_HAND, State.RULED_OUT, {"request": None}),
    Event.AVOIDED: Transition(
        _only(State.PENDING) | TRIED, State.RULED_OUT, _TAKEN | {"fed": 0, "by_http": 0}
    ),
    Event.RECEIVED: Transition(ANY, State.RECEIVED, _READ),
    Event.RECEIVED_UNAUTHORIZED: Transition(ANY, State.UNAUTHORIZED, _READ),
    Event.WAS_NO_SITEMAP: Transition(IN_HAND, State.NOT_FOLLOWED, {"role": Role.PAGE.value, "urgent": 0}),
    Event.FAILED: Transition(ANY, State.FAILED, _FAILED),
    Event.FAILED_FOR_NOW: Transition(ANY, State.RETRYING, _FAILED),
    Event.FAILED_THIS_RUN: Transition(ANY, State.FAILED_THIS_RUN, _FAILED),
    Event.SCOPE_OPENED: Transition(_only(State.OUT_OF_SCOPE), State.PENDING, _PENDING),
    Event.RULES_CHANGED: Transition(_only(State.RULED_OUT), State.PENDING, _PENDING),
    Event.OPTIONS_CHANGED: Transition(_only(State.RULED_OUT, State.OFF_TOPIC), State.PENDING, _AFRESH),
    Event.RETRY_DUE: Transition(_only(State.RETRYING), State.PENDING, _PENDING),
    Event.RUN_BEGAN: Transition(_only(State.FAILED_THIS_RUN, State.UNAUTHORIZED), State.PENDING, _AFRESH),
    Event.REFRESHED: Transition(TRIED, State.PENDING, _AFRESH),
    Event.FEED_LOST: Transition(ANY, State.PENDING, _PENDING | {"fed": 0}),
}


class UrlRow(Struct, gc=False):
    """What the store keeps of a URL; its schema explains the columns. The defaults are a new URL's."""

    url: str
    state: str = State.NOT_FOLLOWED
    reason: str | None = None
    role: str = Role.PAGE
    depth: int | None = None
    referrer: str | None = None
    score: float = UNSCORED
    hops: int = 0
    start: str | None = None
    urgent: int = 0
    relink: int = 0
    fed: int = 0
    by_http: int = 0
    request: str | None = None
    attempts: int = 0
    failed_status: int | None = None
    tried_at: float | None = None
    retry_at: float | None = None
    first_at: float | None = None
    checked_at: float | None = None
    visits: int = 0
    changes: int = 0
    revisit_at: float | None = None

    @property
    def found(self) -> Discovery:
        return Discovery(Role(self.role), self.depth, self.referrer, self.score, self.hops, self.start)

    def move(self, event: Event, reason: str | None = None) -> None:
        sources, target, resets = TRANSITIONS[event]
        if self.state in sources:
            self.state, self.reason = target, reason
            for name, value in resets.items():
                setattr(self, name, value)
