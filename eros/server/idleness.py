"""How much of the machine's CPU nobody else is using."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

from eros.runtime import linux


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
