"""Fetching parcels from one server: which chunks to ask for, and when to give one up for lost."""

from collections import deque
from dataclasses import dataclass
from math import ceil

from eros.protocol.messages import CHUNK_BYTES, Chunk
from eros.protocol.window import RoundTrip, Window

# A pull's chunks come in one burst, so it is kept well under what the protocol allows.
_BATCH = 16
# Chance seldom takes this many chunks off the end of a burst.
_TAIL = 3
# After a silence, only this many chunks are asked for until one comes.
_PROBE = 2
# A window says nothing about a path that has not been used for this long.
_IDLE = 10.0
# A parcel that gives nothing for this long may be gone from the server.
_STALL = 2.0


class Download:
    """One parcel, as far as it has come."""

    def __init__(self, id: str, tag: str, size: int) -> None:
        self.id, self.tag, self.size = id, tag, size
        self.count = ceil(size / CHUNK_BYTES)
        self.chunks: dict[int, bytes] = {}
        self.asked = 0  # Chunks below this have been asked for at least once.
        self.lost: set[int] = set()
        self.pulls: dict[int, _SentPull] = {}
        self.waiting_since: float | None = None

    @property
    def complete(self) -> bool:
        return len(self.chunks) == self.count

    @property
    def wanted(self) -> int:
        return len(self.lost) + self.count - self.asked

    def data(self) -> bytes:
        return b"".join(self.chunks[index] for index in range(self.count))

    def lacks(self, chunk: Chunk) -> bool:
        length = min(CHUNK_BYTES, self.size - chunk.index * CHUNK_BYTES)
        return chunk.index < self.asked and chunk.index not in self.chunks and len(chunk.data) == length


@dataclass(eq=False, slots=True)
class _SentPull:
    """One pull. Only chunks from `fresh` on are asked for the first time, and so can be timed (Karn)."""

    number: int
    download: Download
    sent_at: float
    fresh: int
    filled: bool
    chunks: tuple[int, ...]
    awaited: set[int]
    arrived: int = 0
    timed: bool = False


class Puller:
    """All downloads from one server share its window, and take it in the order in which they began."""

    def __init__(self) -> None:
        self.in_flight = 0
        self._downloads: dict[Download, None] = {}
        self._pulls: deque[_SentPull] = deque()
        self._window = Window()
        self.round_trip = RoundTrip()
        self._sent = 0
        self._newest_heard = 0
        self._heard_at = 0.0
        self._silent = False

    @property
    def busy(self) -> bool:
        return bool(self._downloads)

    def start(self, download: Download, now: float) -> None:
        if not self._downloads and now - self._heard_at > _IDLE:
            self._window = Window()
        self.round_trip.answered()
        download.waiting_since = None
        self._downloads[download] = None

    def stop(self, download: Download) -> None:
        """It keeps its chunks, and can be started again."""
        self._downloads.pop(download, None)
        for pull in set(download.pulls.values()):
            self._mark_lost(pull)

    def receive(self, download: Download, chunk: Chunk, now: float) -> bool:
        """Whether the chunk was news. One that was given up for lost is still welcome."""
        if not download.lacks(chunk):
            return False
        download.chunks[chunk.index] = chunk.data
        download.waiting_since = self._heard_at = now
        self._silent = False
        if pull := download.pulls.pop(chunk.index, None):
            self._note_arrival(pull, chunk.index, now)
        else:
            download.lost.remove(chunk.index)
        return True

    def expire(self, now: float) -> list[Download]:
        """Gives up on overdue chunks. Returns the downloads that have stalled."""
        stalled: dict[Download, None] = {}
        while (deadline := self.deadline()) is not None and deadline <= now:
            overdue = [self._pulls[0]]
            if overdue[0].number > self._newest_heard:
                overdue = [pull for pull in self._pulls if pull.awaited]
                self.round_trip.timed_out()
                self._silent = True
            for pull in overdue:
                self._time_out(pull, now)
                if now - (pull.download.waiting_since or 0) >= _STALL:
                    stalled[pull.download] = None
        # A restart loses every parcel, and to find that out one at a time would take too long.
        return list(self._downloads if stalled and self._silent else stalled)

    def due(self, now: float, room: int) -> list[tuple[Download, tuple[int, ...]]]:
        """What to pull now, first asks and retries alike. `room` is the most that may be in flight."""
        limit = min(_PROBE if self._silent else int(self._window.size), room)
        # A pull for each chunk that comes would add a tenth to the bytes.
        worthwhile = max(1, min(_BATCH, limit // 2))
        pulls: list[tuple[Download, tuple[int, ...]]] = []
        for download in self._downloads:
            while count := min(download.wanted, _BATCH, limit - self.in_flight):
                if count < min(download.wanted, worthwhile):
                    return pulls
                pulls.append((download, self._new_pull(download, count, now)))
            if self.in_flight >= limit:
                break
        return pulls

    def deadline(self) -> float | None:
        while self._pulls and not self._pulls[0].awaited:
            self._pulls.popleft()
        if not self._pulls:
            return None
        oldest = self._pulls[0]
        if oldest.number < self._newest_heard:
            return oldest.sent_at + self.round_trip.overdue
        return max(oldest.sent_at, self._heard_at) + self.round_trip.timeout

    def _new_pull(self, download: Download, count: int, now: float) -> tuple[int, ...]:
        self._sent += 1
        self.in_flight += count
        again = sorted(download.lost.pop() for _ in range(min(count, len(download.lost))))
        fresh = download.asked
        download.asked += count - len(again)
        chunks = (*again, *range(fresh, download.asked))
        filled = self.in_flight >= self._window.size / 2
        pull = _SentPull(self._sent, download, now, fresh, filled, chunks, set(chunks))
        download.pulls.update(dict.fromkeys(chunks, pull))
        if download.waiting_since is None:
            download.waiting_since = now
        self._pulls.append(pull)
        return chunks

    def _note_arrival(self, pull: _SentPull, index: int, now: float) -> None:
        self.in_flight -= 1
        pull.awaited.remove(index)
        pull.arrived += 1
        self._newest_heard = max(self._newest_heard, pull.number)
        if not pull.timed and index >= pull.fresh:
            pull.timed = True
            self.round_trip.measured(now - pull.sent_at)
            self._window.measured(now - pull.sent_at)
        if not pull.awaited:
            self._window.settled(pull.arrived, 0, pull.sent_at, pull.filled, now)

    def _time_out(self, pull: _SentPull, now: float) -> None:
        if pull.arrived and pull.awaited.issuperset(pull.chunks[-_TAIL:]):
            self._window.overflowed(pull.sent_at, now)
        # A pull that drew nothing was most likely lost itself: one datagram, not one a chunk.
        lost = len(pull.awaited) if pull.arrived else 1
        self._window.settled(pull.arrived, lost, pull.sent_at, pull.filled, now)
        self._mark_lost(pull)

    def _mark_lost(self, pull: _SentPull) -> None:
        self.in_flight -= len(pull.awaited)
        for index in pull.awaited:
            del pull.download.pulls[index]
        pull.download.lost |= pull.awaited
        pull.awaited.clear()
