"""How much of the machine's CPU nobody else is using, and whether that is enough to work for robots."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from eros.runtime import linux
from eros.runtime.tasks import Broadcast

# Two samples decide, so the gate closes within a second and a half of the machine turning busy.
SAMPLE_SECONDS = 0.5
_SAMPLES = 2
# An open gate stays open down to this part of its threshold, so that it does not flap around it.
_SLACK = 0.8
_MOST_SLOWDOWN = 8


class Gate:
    """Opens when `threshold` percent of the CPU is idle. With 0 it is open for good."""

    def __init__(self, threshold: float) -> None:
        self.is_open = threshold == 0
        self._threshold = threshold / 100
        self._recent: deque[float] = deque(maxlen=_SAMPLES)
        self._opening = Broadcast()

    def observe(self, idle: float) -> None:
        """Takes the share of the CPU that was idle since the last sample."""
        self._recent.append(idle)
        if self.is_open:
            self.is_open = max(self._recent) >= self._threshold * _SLACK
        elif len(self._recent) == _SAMPLES and min(self._recent) >= self._threshold:
            self.is_open = True
            self._opening.fire()

    @property
    def slowdown(self) -> float:
        """How many times longer to pause between requests to the site: 1 when idle, 8 when half busy.

        One more request costs visitors little at first, and steeply more as their queue grows.
        """
        idle = sum(self._recent) / len(self._recent) if self._recent else 1
        return 1 / max(idle**3, 1 / _MOST_SLOWDOWN)

    async def opened(self) -> None:
        if not self.is_open:
            await self._opening.wait()


class Idleness:
    """Each call gives the idle share since the last: the lower of the host's and of any cgroup quota's.

    What this process and its workers use counts as idle, or the server would stop for its own work.
    """

    def __init__(
        self,
        workers: Callable[[], Iterable[int]],
        root: Path = Path("/"),
        seconds: Callable[[], float] = time.monotonic,
    ) -> None:
        self._workers = workers
        self._root = root
        self._seconds = seconds
        self._quotas = list(linux.cgroup_quotas(root))
        self._last = self._read()

    def __call__(self) -> float:
        (own_before, before), (own_now, now) = self._last, (reading := self._read())
        self._last = reading
        own = max(0.0, own_now - own_before)
        shares = [
            1 - (used - used_before - own) / (offered - offered_before)
            for (offered_before, used_before), (offered, used) in zip(before, now, strict=True)
            if offered > offered_before
        ]
        return max(0.0, min([1.0, *shares]))

    def _read(self) -> tuple[float, list[tuple[float, float]]]:
        """CPU seconds so far: our own, and those offered and used on the host and in each cgroup."""
        processes: list[int | str] = ["self", *self._workers()]
        own = sum(linux.process_cpu(self._root, process) for process in processes)
        groups = [(cores * self._seconds(), linux.cgroup_cpu(group)) for group, cores in self._quotas]
        return own, [linux.host_cpu(self._root), *groups]
