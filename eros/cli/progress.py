"""A crawl as it goes, on one line, and in a sentence at its end."""

from collections import deque

from eros.cli.terminal import redraw
from eros.core.text import amount, counted
from eros.robot.service import Robot
from eros.runtime.tasks import sleep
from eros.store import census

_REDRAW = 0.25
_RATE_SECONDS = 10
_NAMED_SITES = 3
_OUTCOMES = ("new", "changed", "gone", "failed")


async def show_progress(robot: Robot) -> None:
    """Until it is cancelled."""
    reactor = robot.kit.reactor
    samples = deque([(reactor.seconds(), 0)], int(_RATE_SECONDS / _REDRAW))
    try:
        while True:
            asked = reactor.seconds()
            queue = await robot.kit.database.run(census.queue_length)
            now, pages = reactor.seconds(), _pages_read(robot)
            rate = (pages - samples[0][1]) / max(now - samples[0][0], _REDRAW)
            samples.append((now, pages))
            figures = counted(pages, "page"), f"{queue:,} queued", f"{rate:.1f}/s", amount(robot.bytes_moved)
            redraw("  ".join([*figures, *_sites(robot)]))
            await sleep(reactor, max(_REDRAW, 10 * (now - asked)))  # A long queue takes a while to count.
    finally:
        redraw("")


def summary(robot: Robot) -> str:
    tally, seconds = robot.scheduler.tally, robot.kit.reactor.seconds() - robot.scheduler.began
    outcomes = ", ".join(f"{tally[name]:,} {name}" for name in _OUTCOMES)
    held = counted(robot.scheduler.pages, "page")
    return f"{held}: {outcomes}. {amount(robot.bytes_moved)} in {seconds:.1f} s."


def _pages_read(robot: Robot) -> int:
    return sum(robot.scheduler.tally[name] for name in ("new", "changed", "unchanged"))


def _sites(robot: Robot) -> list[str]:
    """Those that keep us waiting come first."""
    notes = {visit: robot.scheduler.note(visit) for visit in robot.scheduler.visits if visit.door}
    named = [
        f"{visit.lease.origin.partition('//')[2]} ({', '.join(filter(None, (visit.door, notes[visit])))})"
        for visit in sorted(notes, key=lambda visit: not notes[visit])[:_NAMED_SITES]
    ]
    return named + [f"and {len(notes) - _NAMED_SITES:,} more"] * (len(notes) > _NAMED_SITES)
