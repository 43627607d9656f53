"""A robot's status: as a value, for people, and for Prometheus."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from eros.cli.terminal import duration, table
from eros.core.text import amount, counted, printable
from eros.runtime.state import is_claimed
from eros.store import census, freshness
from eros.store.location import Location
from eros.store.reader import reading

if TYPE_CHECKING:
    from prometheus_client import Metric

_NAMED_SITES = 20


class Status(census.Census, frozen=True, kw_only=True):
    """`freshness` and `age` are those of `freshness.Estimate`; None until there are pages."""

    kind: str = "robot"
    running: bool
    freshness: float | None = None
    age: float | None = None


def read(location: Location) -> Status:
    with reading(location) as reader:
        figures = census.take(reader.db)
        estimate = freshness.estimate(reader.db, figures.pages, time.time())
    running = bool(figures.robots) if location.database else is_claimed(location.state)
    return Status(running=running, **asdict(figures), **(asdict(estimate) if estimate else {}))


def describe(status: Status) -> str:
    rows = {
        "robot": "stopped"
        if not status.running
        else "running"
        if status.robots < 2
        else f"{status.robots} running",
        "beside": counted(status.destinations, "destination") if status.destinations else None,
        "pages": f"{status.pages:,} from {counted(status.sites, 'site')}",
        "URLs": ", ".join(f"{count:,} {state}" for state, count in status.urls.items() if count) or "none",
        "freshness": None
        if status.freshness is None
        else f"about {status.freshness:.1%} of pages are up to date",
        "age": None if status.age is None else f"out of date by about {duration(status.age)}, on average",
        "requests": f"{status.open_requests:,} open with EROS servers" if status.open_requests else None,
        "by EROS": _savings(status.eros_bytes, status.page_bytes),
        "dropped": counted(status.dropped_parcels, "bad parcel") if status.dropped_parcels else None,
    }
    sites = [
        ", ".join(
            filter(
                None,
                (
                    counted(site.pages, "page"),
                    site.door,
                    _savings(site.eros_bytes, site.page_bytes),
                    site.note,
                ),
            )
        )
        for site in status.top_sites[:_NAMED_SITES]
    ]
    lines = [
        printable(f"{site.origin}  {facts}") for site, facts in zip(status.top_sites, sites, strict=False)
    ]
    more = [f"and {counted(status.sites - len(lines), 'more site')}"] * (status.sites > len(lines))
    return "\n".join([table(rows), *[""] * bool(lines), *lines, *more])


def families(status: Status) -> Iterator["Metric"]:
    from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily

    for kind, name, meaning, figure in (
        (GaugeMetricFamily, "running", "Whether a robot runs.", status.running),
        (GaugeMetricFamily, "pages", "Pages with content.", status.pages),
        (GaugeMetricFamily, "sites", "Sites in the crawl.", status.sites),
        (
            GaugeMetricFamily,
            "open_requests",
            "Requests that EROS servers have yet to answer.",
            status.open_requests,
        ),
        (CounterMetricFamily, "eros_bytes", "Bytes exchanged with EROS servers.", status.eros_bytes),
        (CounterMetricFamily, "page_bytes", "Bytes of the pages that they stood for.", status.page_bytes),
        (
            CounterMetricFamily,
            "dropped_parcels",
            "Parcels that were forged or damaged.",
            status.dropped_parcels,
        ),
        (GaugeMetricFamily, "freshness_ratio", "Estimated share of pages up to date.", status.freshness),
        (GaugeMetricFamily, "age_seconds", "Estimated mean time out of date.", status.age),
    ):
        if figure is not None:
            yield kind(f"eros_robot_{name}", meaning, value=figure)
    by_state = GaugeMetricFamily("eros_robot_urls", "URLs in each state.", labels=["state"])
    for state, count in status.urls.items():
        by_state.add_metric([state], count)
    yield by_state


def _savings(moved: int, stands_for: int) -> str | None:
    return f"{amount(moved)} for {amount(stands_for)} of pages" if moved else None
