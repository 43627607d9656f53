"""A robot's status: as a value, for people, and for Prometheus."""

import time

from msgspec.structs import asdict

from eros.cli.metrics import counter, exposition, gauge
from eros.cli.terminal import duration, table
from eros.core.text import amount, counted, printable
from eros.store import stats
from eros.store.location import Location
from eros.store.reader import reading

_NAMED_SITES = 20


class RobotStatus(stats.CrawlTotals, frozen=True, kw_only=True):
    """`freshness` and `age` are those of `freshness.Estimate`; None until there are pages."""

    kind: str = "robot"
    running: bool
    freshness: float | None = None
    age: float | None = None


def read(location: Location) -> RobotStatus:
    with reading(location) as reader:
        figures = reader.stats.totals()
        estimate = reader.freshness.estimate(figures.pages, time.time())
    running = figures.is_running(location)
    return RobotStatus(running=running, **asdict(figures), **(asdict(estimate) if estimate else {}))


def describe(status: RobotStatus) -> str:
    running = "running" if status.robots < 2 else f"{status.robots} running"
    fresh = status.freshness
    rows = {
        "robot": running if status.running else "stopped",
        "beside": counted(status.destinations, "destination") if status.destinations else None,
        "pages": f"{status.pages:,} from {counted(status.sites, 'site')}",
        "URLs": ", ".join(f"{count:,} {state}" for state, count in status.urls.items() if count) or "none",
        "freshness": None if fresh is None else f"about {fresh:.1%} of pages are up to date",
        "age": None if status.age is None else f"out of date by about {duration(status.age)}, on average",
        "requests": f"{status.open_requests:,} open with EROS servers" if status.open_requests else None,
        "by EROS": _savings(status.eros_bytes, status.page_bytes),
        "dropped": counted(status.dropped_parcels, "bad parcel") if status.dropped_parcels else None,
    }
    lines = []
    for site in status.top_sites[:_NAMED_SITES]:
        facts = counted(site.pages, "page"), site.door, _savings(site.eros_bytes, site.page_bytes), site.note
        lines.append(printable(f"{site.origin}  {', '.join(filter(None, facts))}"))
    more = [f"and {counted(status.sites - len(lines), 'more site')}"] * (status.sites > len(lines))
    return "\n".join([table(rows), *[""] * bool(lines), *lines, *more])


def metrics(status: RobotStatus) -> str:
    figures = [
        gauge("running", "Whether a robot runs.", status.running),
        gauge("pages", "Pages with content.", status.pages),
        gauge("sites", "Sites in the crawl.", status.sites),
        gauge("open_requests", "Requests that EROS servers have yet to answer.", status.open_requests),
        counter("eros_bytes", "Bytes exchanged with EROS servers.", status.eros_bytes),
        counter("page_bytes", "Bytes of the pages that they stood for.", status.page_bytes),
        counter("dropped_parcels", "Parcels that were forged or damaged.", status.dropped_parcels),
        gauge("freshness_ratio", "Estimated share of pages up to date.", status.freshness),
        gauge("age_seconds", "Estimated mean time out of date.", status.age),
        gauge("urls", "URLs in each state.", status.urls, "state"),
    ]
    return exposition("eros_robot_", figures)


def _savings(moved: int, stands_for: int) -> str | None:
    """A feed's files do not give the sizes of their pages."""
    return amount(moved) + f" for {amount(stands_for)} of pages" * bool(stands_for) if moved else None
