"""How many chunks may be on their way from one server, and how long to wait for them."""

import math
from collections import deque

_INITIAL = 16
_SMALLEST = 4
_LARGEST = 512

# Halving on every loss collapses on a path that loses at random. So loss is judged a round at a time, and
# counts as congestion only if it is heavy or comes with a queue.
_ROUND_CHUNKS = 20
_HEAVY_LOSS = 0.1
_QUEUE = 1.25
# A deep queue overflows too seldom to teach us our share, so we keep no more chunks than this in it.
_BACKLOG = 24
_SHRINK = 0.7
# With that factor, this many chunks a round take the same share as TCP (RFC 9438, section 4.3).
_GROWTH = 0.5
# With no queue in sight, and well clear of the size at which one last overflowed, nobody competes: the
# window then grows by a part of itself each round.
_CLEAR = 1.5
_FREE_GROWTH = 0.1

_FIRST_TIMEOUT = 1.0
_SHORTEST_TIMEOUT = 0.2
_LONGEST_TIMEOUT = 8.0
_REORDERING = 0.02


class RoundTrip:
    """RFC 6298's estimate."""

    def __init__(self) -> None:
        self._smoothed: float | None = None
        self._variation = 0.0
        self._first_timeout = _FIRST_TIMEOUT
        self._backoff = 1

    def measured(self, seconds: float) -> None:
        if self._smoothed is None:
            self._smoothed, self._variation = seconds, seconds / 2
        else:
            self._variation += (abs(seconds - self._smoothed) - self._variation) / 4
            self._smoothed += (seconds - self._smoothed) / 8
        self._backoff = 1

    def timed_out(self) -> None:
        if self.timeout < _LONGEST_TIMEOUT:
            self._backoff *= 2

    def answered(self) -> None:
        self._backoff = 1

    def token_came(self, seconds: float) -> None:
        """The wait for a token is no less than a round trip, and serves until a chunk has been timed."""
        self._first_timeout = 2 * seconds

    @property
    def overdue(self) -> float:
        """How long after its pull a chunk is lost, if chunks of a later pull have come."""
        if self._smoothed is None:
            return self._first_timeout
        return self._smoothed + max(4 * self._variation, self._smoothed / 4, _REORDERING)

    @property
    def timeout(self) -> float:
        """How long a silence loses all that was asked for."""
        return min(max(self.overdue, _SHORTEST_TIMEOUT) * self._backoff, _LONGEST_TIMEOUT)


class Window:
    def __init__(self) -> None:
        self.size: float = _INITIAL
        self._slow_start = True
        self._base = math.inf  # The round trip of the empty path.
        # Loss is noticed late, when the queue that caused it may have drained, so a few rounds are kept.
        self._quickest = deque([math.inf], maxlen=3)
        self._arrived = self._lost = 0
        self._shrunk_at = -math.inf
        self._overflowed_at_size = 0.0

    def measured(self, seconds: float) -> None:
        """A round's quickest trip shows a standing queue, and is blind to a passing stall at either end."""
        self._base = min(self._base, seconds)
        self._quickest[-1] = min(self._quickest[-1], seconds)

    def settled(self, arrived: int, lost: int, sent_at: float, filled: bool, now: float) -> None:
        """Takes the outcome of one pull. Unless it `filled` much of the window, that need not grow."""
        if sent_at < self._shrunk_at:
            return
        self._arrived += arrived
        self._lost += lost
        if filled:
            self.size = min(self.size + arrived * self._growth(), _LARGEST)
        if self._arrived + self._lost >= max(_ROUND_CHUNKS, self.size / 2 if self._slow_start else self.size):
            self._end_round(now)

    def overflowed(self, sent_at: float, now: float) -> None:
        """A pull lost its tail: the mark of a full queue, even one too short to show in the round trip."""
        if sent_at >= self._shrunk_at:
            self._overflowed_at_size = self.size
            self._shrink(now)

    def _growth(self) -> float:
        if self._slow_start:
            return 1
        crowded = self._queued() or self.size < _CLEAR * self._overflowed_at_size
        return _GROWTH / self.size if crowded else _FREE_GROWTH

    def _end_round(self, now: float) -> None:
        if (
            self._lost > _HEAVY_LOSS * (self._arrived + self._lost)
            or (self._lost and self._queued())
            or self._backlog(self._quickest[-1]) > _BACKLOG
        ):
            self._shrink(now)
        self._arrived = self._lost = 0
        self._quickest.append(math.inf)

    def _shrink(self, now: float) -> None:
        self.size = max(self.size * _SHRINK, _SMALLEST)
        self._slow_start = False
        self._shrunk_at = now
        self._arrived = self._lost = 0

    def _queued(self) -> bool:
        return any(map(self._backlog, self._quickest))

    def _backlog(self, round_trip: float) -> float:
        """How many of our chunks wait in a queue, if this round trip shows one."""
        return self.size * (1 - self._base / round_trip) if self._base * _QUEUE < round_trip < math.inf else 0
