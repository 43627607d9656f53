"""A crawl as it goes, on one line or in a daemon's log, and in a sentence at its end."""

from collections import Counter, deque

from twisted.logger import Logger

from eros.cli.terminal import is_live, redraw
from eros.core.text import amount, counted
from eros.robot.service import Robot
from eros.runtime.tasks import Fatal, TaskService, sleep
from eros.store import stats

_REDRAW = 0.25
_RATE_SECONDS = 10
_NAMED_SITES = 3
_OUTCOMES = ("new", "changed", "gone", "failed")
_FIRST_ENTRY = 5
_BETWEEN_ENTRIES = 60

_log = Logger()


async def show_progress(robot: Robot) -> None:
    """Until it is cancelled, if someone is watching."""
    reactor = robot.reactor
    samples = deque([(reactor.seconds(), 0)], int(_RATE_SECONDS / _REDRAW))
    try:
        while is_live():
            asked = reactor.seconds()
            queue = await robot.database.run(stats.queue_length)
            now, pages = reactor.seconds(), _pages_read(robot)
            rate = (pages - samples[0][1]) / max(now - samples[0][0], _REDRAW)
            samples.append((now, pages))
            figures = counted(pages, "page"), f"{queue:,} queued", f"{rate:.1f}/s", amount(robot.bytes_moved)
            redraw("  ".join([*figures, *_sites(robot)]))
            await sleep(reactor, max(_REDRAW, 10 * (now - asked)))  # A long queue takes a while to count.
    finally:
        redraw("")


class ProgressLog(TaskService):
    """Logs `opening`, and then at most a line a minute, when there is news."""

    def __init__(self, robot: Robot, opening: str, fatal: Fatal) -> None:
        super().__init__(fatal)
        self._robot = robot
        self._opening = opening

    async def run(self) -> None:
        _log.info("{opening}", opening=self._opening)
        robot, told, pause = self._robot, Counter[str](), _FIRST_ENTRY
        while True:
            await sleep(self._robot.reactor, pause)
            news, told, pause = robot.tally - told, robot.tally.copy(), _BETWEEN_ENTRIES
            if any(news[name] for name in _OUTCOMES) or any(visit.note for visit in robot.scheduler.visits):
                _log.info("{news}", news="  ".join([_outcomes(self._robot, news), *_sites(self._robot)]))


def summary(robot: Robot) -> str:
    seconds = robot.reactor.seconds() - robot.began
    return f"{_outcomes(robot, robot.tally)} {amount(robot.bytes_moved)} in {seconds:.1f} s."


def _outcomes(robot: Robot, tally: Counter[str]) -> str:
    outcomes = ", ".join(f"{tally[name]:,} {name}" for name in _OUTCOMES)
    return f"{counted(robot.pages, 'page')}: {outcomes}."


def _pages_read(robot: Robot) -> int:
    return sum(robot.tally[name] for name in ("new", "changed", "unchanged"))


def _sites(robot: Robot) -> list[str]:
    """Those that keep us waiting come first."""
    notes = {visit: visit.note for visit in robot.scheduler.visits if visit.door}
    named = [
        f"{visit.lease.origin.partition('//')[2]} ({', '.join(filter(None, (visit.door, notes[visit])))})"
        for visit in sorted(notes, key=lambda visit: not notes[visit])[:_NAMED_SITES]
    ]
    return named + [f"and {len(notes) - _NAMED_SITES:,} more"] * (len(notes) > _NAMED_SITES)
