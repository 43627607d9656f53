"""A server's status, for people and for Prometheus."""

from collections.abc import Mapping

from eros.cli.metrics import counter, exposition, gauge
from eros.cli.terminal import table
from eros.core.text import amount, counted
from eros.server.status import Status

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
    return table(rows)


def metrics(status: Status) -> str:
    figures = [
        gauge("running", "Whether the server runs.", status.running),
        gauge("gate_open", "Whether the machine is idle enough for work.", status.gate_open),
        gauge("queued_requests", "Requests that wait for an answer.", status.queued),
        gauge("ready_parcels", "Answers that wait to be pulled.", status.parcels),
        *(gauge(f"catalog_{name}", f"The catalog's {name}.", n) for name, n in status.catalog.items()),
        counter("sent_bytes", "Bytes sent to robots.", status.bytes_sent),
        counter("page_bytes", "Bytes of the pages that the answers stood for.", status.page_bytes),
        counter("dropped_datagrams", "Datagrams that deserved no answer.", status.dropped),
        counter("gateway_bytes", "Bytes of the bodies that the gateway served.", status.gateway_bytes),
        counter("requests", "Requests queued, by the name that the robot gave.", status.requests, "robot"),
        counter("refusals", "Requests and pulls refused.", status.refusals, "reason"),
        counter(
            "gateway_requests", "HTTP requests to the gateway, by what they got.", status.gateway, "outcome"
        ),
    ]
    return exposition("eros_server_", figures, site=status.site)


def _catalog(figures: Mapping[str, int]) -> str:
    others = (f"{figures[name]:,} {name}" for name in ("withheld", "unread") if figures[name])
    return ", ".join([counted(figures["pages"], "page"), *others, f"{amount(figures['bytes'])} on disk"])


def _ranked(counts: Mapping[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda pair: -pair[1])
    named = [f"{count:,} {name}" for name, count in ranked[:_NAMED]]
    rest = sum(count for _, count in ranked[_NAMED:])
    return ", ".join([*named, f"{rest:,} more"] if rest else named)
