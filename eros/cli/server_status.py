"""A server's status, for people and for Prometheus."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from eros.core.text import amount, counted, printable
from eros.server.status import Status

if TYPE_CHECKING:
    from prometheus_client import Metric

_NAMED = 10


def describe(status: Status) -> str:
    gate = "open" if status.gate_open else "closed: the machine is busy"
    served = _ranked(status.gateway)
    rows = {
        "server": f"{status.site}, {'running' if status.running else 'stopped'}",
        "robots.txt": status.robots_line,
        "gate": gate if status.running else "",
        "queue": f"{counted(status.queued, 'request')} waiting, {counted(status.parcels, 'parcel')} ready",
        "catalog": _catalog(status.catalog) if status.catalog else "",
        "requests": _ranked(status.requests) or "none",
        "refused": _ranked(status.refusals),
        "sent": f"{amount(status.bytes_sent)} for {amount(status.page_bytes)} of pages",
        "gateway": f"{served}; {amount(status.gateway_bytes)} sent" if served else "",
        "dropped": counted(status.dropped, "datagram") if status.dropped else "",
    }
    return "\n".join(f"{label:<12}{printable(text)}" for label, text in rows.items() if text)


def families(status: Status) -> Iterator["Metric"]:
    from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily

    gauges = [
        ("running", "Whether the server runs.", status.running),
        ("gate_open", "Whether the machine is idle enough for work.", status.gate_open),
        ("queued_requests", "Requests that wait for an answer.", status.queued),
        ("ready_parcels", "Answers that wait to be pulled.", status.parcels),
        *((f"catalog_{name}", f"The catalog's {name}.", figure) for name, figure in status.catalog.items()),
    ]
    counters = [
        ("sent_bytes", "Bytes sent to robots.", status.bytes_sent),
        ("page_bytes", "Bytes of the pages that the answers stood for.", status.page_bytes),
        ("dropped_datagrams", "Datagrams that deserved no answer.", status.dropped),
        ("gateway_bytes", "Bytes of the bodies that the gateway served.", status.gateway_bytes),
    ]
    for kind, figures in ((GaugeMetricFamily, gauges), (CounterMetricFamily, counters)):
        for name, meaning, figure in figures:
            family = kind(f"eros_server_{name}", meaning, labels=["site"])
            family.add_metric([status.site], figure)
            yield family
    for name, meaning, label, counts in (
        ("requests", "Requests queued, by the name that the robot gave.", "robot", status.requests),
        ("refusals", "Requests and pulls refused.", "reason", status.refusals),
        ("gateway_requests", "HTTP requests to the gateway, by what they got.", "outcome", status.gateway),
    ):
        family = CounterMetricFamily(f"eros_server_{name}", meaning, labels=["site", label])
        for value, count in counts.items():
            family.add_metric([status.site, value], count)
        yield family


def _catalog(figures: Mapping[str, int]) -> str:
    others = (f"{figures[name]:,} {name}" for name in ("withheld", "unread") if figures[name])
    return ", ".join([counted(figures["pages"], "page"), *others, f"{amount(figures['bytes'])} on disk"])


def _ranked(counts: Mapping[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda pair: -pair[1])
    named = [f"{count:,} {name}" for name, count in ranked[:_NAMED]]
    rest = sum(count for _, count in ranked[_NAMED:])
    return ", ".join([*named, f"{rest:,} more"] if rest else named)
