"""How much of the machine's CPU nobody else is using."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_TICK = 1 / os.sysconf("SC_CLK_TCK")


class _Account(NamedTuple):
    """CPU seconds so far, of the host or of one cgroup."""

    offered: float
    used: float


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
        self._proc = root / "proc"
        self._seconds = seconds
        self._quotas = dict(_quotas(root))
        self._last = self._read()

    def __call__(self) -> float:
        (own_before, before), (own_now, now) = self._last, (reading := self._read())
        self._last = reading
        own = max(0.0, own_now - own_before)
        shares = [
            1 - (new.used - old.used - own) / (new.offered - old.offered)
            for old, new in zip(before, now, strict=True)
            if new.offered > old.offered
        ]
        return max(0.0, min([1.0, *shares]))

    def _read(self) -> tuple[float, list[_Account]]:
        own = self._used_by("self") + sum(map(self._used_by, self._workers()))
        groups = [_Account(cores * self._seconds(), _usage(group)) for group, cores in self._quotas.items()]
        return own, [self._host(), *groups]

    def _host(self) -> _Account:
        with open(f"{self._proc}/stat", "rb") as stat:
            # The fields after the eighth repeat part of the first two.
            ticks = [int(field) for field in stat.readline().split()[1:9]]
        idle, waiting_for_disk = ticks[3:5]
        return _Account(sum(ticks) * _TICK, (sum(ticks) - idle - waiting_for_disk) * _TICK)

    def _used_by(self, process: int | str) -> float:
        """Includes the children that have ended, so a worker's time stays counted when it exits."""
        try:
            with open(f"{self._proc}/{process}/stat", "rb") as stat:
                fields = stat.read().rpartition(b")")[2].split()
        except (FileNotFoundError, ProcessLookupError):
            return 0.0
        return sum(map(int, fields[11:15])) * _TICK


def _quotas(root: Path) -> Iterator[tuple[Path, float]]:
    """Each version 2 cgroup around this process that has a CPU quota, with the cores that it allows."""
    memberships = (root / "proc/self/cgroup").read_text().splitlines()
    ours = Path(next((line[3:] for line in memberships if line.startswith("0::")), "/"))
    for each in (ours, *ours.parents):
        group = root / "sys/fs/cgroup" / each.relative_to("/")
        with suppress(OSError):
            quota, period = (group / "cpu.max").read_text().split()
            if quota != "max":
                yield group, int(quota) / int(period)


def _usage(group: Path) -> float:
    figures = dict(line.split() for line in (group / "cpu.stat").read_text().splitlines())
    return int(figures["usage_usec"]) / 1e6
