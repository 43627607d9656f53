"""Whether the machine can spare the CPU for robots."""

from collections import deque

from twisted.internet.defer import Deferred

# Two samples decide, so the gate closes within a second and a half of the machine turning busy.
SAMPLE_SECONDS = 0.5
_SAMPLES = 2
# An open gate stays open down to this part of its threshold, so that it does not flap around it.
_SLACK = 0.8


class Gate:
    """Opens when `threshold` percent of the CPU is idle. With 0 it is open for good."""

    def __init__(self, threshold: float) -> None:
        self.is_open = threshold == 0
        self._threshold = threshold / 100
        self._recent: deque[float] = deque(maxlen=_SAMPLES)
        self._waiting: list[Deferred[None]] = []

    def observe(self, idle: float) -> None:
        """Takes the share of the CPU that was idle since the last sample."""
        self._recent.append(idle)
        if self.is_open:
            self.is_open = max(self._recent) >= self._threshold * _SLACK
        elif len(self._recent) == _SAMPLES and min(self._recent) >= self._threshold:
            self.is_open = True
            while self._waiting:
                self._waiting.pop(0).callback(None)

    async def opened(self) -> None:
        if not self.is_open:
            opening: Deferred[None] = Deferred(self._waiting.remove)
            self._waiting.append(opening)
            await opening
