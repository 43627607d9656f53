"""A server's status, for people and for Prometheus."""

import time
from collections.abc import Mapping

from eros.cli.metrics import counter, exposition, gauge
from eros.cli.terminal import duration, table
from eros.core.text import amount, counted, printable
from eros.server.status import Status

_NAMED = 10
_DOORS = {"gateway": "by the gateway", "udp": "by UDP"}


def describe(status: Status) -> str:
    gate = "open" if status.gate_open else "closed: the machine is busy"
    served = _ranked(status.gateway)
    state = "stopped" if not status.running else "running, but ailing" if status.problems else "running"
    rows = {
        "server": f"{status.site}, {state}",
        "ailing": "; ".join(status.problems) if status.running else "",
        "robots.txt": status.robots_line,
        "gate": gate if status.running else "",
        "queue": f"{counted(status.queued, 'request')} waiting, {counted(status.parcels, 'parcel')} ready",
        "catalog": _catalog(status.catalog) if status.catalog else "",
        status.source: _source(status),
        "last pass": _last_pass(status),
        "copies": f"the oldest was confirmed {_ago(status.oldest_copy_at)}" if status.oldest_copy_at else "",
        "own reads": _total(status.origin_requests, "request"),
        "passed on": _total(status.passed, "request"),
        "saved": _total({_DOORS.get(door, door): n for door, n in status.saved.items()}, "request"),
        "notices": _ranked(status.notices),
        "requests": _ranked(status.requests) or "none",
        "refused": _ranked(status.refusals),
        "sent": f"{amount(status.bytes_sent)} for {amount(status.page_bytes)} of pages",
        "gateway": f"{served}; {amount(status.gateway_bytes)} sent" if served else "",
        "dropped": counted(status.dropped, "datagram") if status.dropped else "",
    }
    robots = sorted(status.robots.items(), key=lambda pair: -sum(pair[1].values()))
    lines = [printable(f"{name}  {_ranked(got)}") for name, got in robots[:_NAMED]]
    more = [f"and {counted(len(robots) - len(lines), 'more robot')}"] * (len(robots) > len(lines))
    return "\n".join([table(rows), *[""] * bool(lines), *lines, *more])


def metrics(status: Status) -> str:
    answers = {(robot, outcome): n for robot, got in status.robots.items() for outcome, n in got.items()}
    figures = [
        gauge("running", "Whether the server runs.", status.running),
        gauge("healthy", "Whether `eros status --check` passes.", not status.problems),
        gauge("source_up", "Whether the origin or the root could be read at the last try.", not status.fault),
        gauge("last_pass_timestamp_seconds", "When the last whole pass ended.", status.last_pass_at),
        gauge("oldest_copy_timestamp_seconds", "When the oldest copy was confirmed.", status.oldest_copy_at),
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
        counter(
            "origin_requests", "The server's own requests to the origin.", status.origin_requests, "cause"
        ),
        counter("passed_requests", "Requests that the gateway left to the site.", status.passed, "reason"),
        counter("saved_requests", "Requests that the site was spared.", status.saved, "door"),
        counter("notices", "URLs that were said to have changed.", status.notices, "outcome"),
        counter("robot_answers", "What each robot got.", answers, ("robot", "outcome")),
    ]
    return exposition("eros_server_", figures, site=status.site)


def _source(status: Status) -> str:
    if status.fault:
        return f"began to fail {_ago(status.fault.since)}"
    if not status.last_read_at:
        return "no page has been read yet"
    return f"{'well, ' * status.running}last read {_ago(status.last_read_at)}"


def _last_pass(status: Status) -> str:
    if not status.last_pass_at:
        return "none has ended yet"
    return f"ended {_ago(status.last_pass_at)}" + ", at --max-pages or --max-catalog" * status.truncated


def _ago(moment: float) -> str:
    return f"{duration(max(time.time() - moment, 0))} ago"


def _total(counts: Mapping[str, int], noun: str) -> str:
    return f"{counted(sum(counts.values()), noun)}: {_ranked(counts)}" if counts else ""


def _catalog(figures: Mapping[str, int]) -> str:
    others = (f"{figures[name]:,} {name}" for name in ("withheld", "avoided", "unread") if figures[name])
    return ", ".join([counted(figures["pages"], "page"), *others, f"{amount(figures['bytes'])} on disk"])


def _ranked(counts: Mapping[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda pair: -pair[1])
    named = [f"{count:,} {name}" for name, count in ranked[:_NAMED]]
    rest = sum(count for _, count in ranked[_NAMED:])
    return ", ".join([*named, f"{rest:,} more"] if rest else named)
