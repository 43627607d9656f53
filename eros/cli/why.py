"""`eros why`."""

from typing import Annotated

import click
from msgspec.structs import asdict

from eros.cli.commands import AsJson, command_of
from eros.cli.terminal import duration, print_json, table
from eros.core import urls
from eros.core.errors import ErosError
from eros.core.option_types import argument
from eros.core.records import Record
from eros.core.robots import ROBOT, Robots
from eros.core.text import counted, moment
from eros.policy.maze_options import MAZE
from eros.store.location import Location
from eros.store.reader import NOT_YET, Snapshot, reading
from eros.store.reports import UrlReport

_LONGEST_PATH = 12
_MAZE_HINT = "give it as a start URL to read it, or crawl with --no-mazes and no --maze to read them all"


@command_of("why")
def command(url: Annotated[str, argument("URL")], location: Location, as_json: AsJson = False) -> None:
    """Tells how a URL was found, what was tried, and which rule applied."""
    url = urls.tidy(urls.typed(url))
    with reading(location) as reader:
        known, record = reader.report(url), reader.get(url)
        if not known or not record:
            beyond = "" if reader.is_in_scope(url) else ", and it is out of scope"
            raise ErosError(f"no page of this crawl links to {url}{beyond}")
        path, outcome = _path(reader, known), _outcome(known, reader.follow(url))
        rule = Robots.parse(reader.robots_txt(url)).objection(url, ROBOT)
        rate = reader.freshness.change_rate(url)
        addresses = reader.stats.addresses(urls.host(url))
    if as_json:
        found = {"status": record.status, "outcome": outcome, "robots": rule, "path": path}
        print_json(asdict(known) | found | {"change_rate": rate, "addresses": addresses})
        return
    rows = {
        "url": known.url,
        "outcome": outcome,
        "hint": _MAZE_HINT if (known.reason or "").startswith(MAZE) else None,
        "robots": rule,
        "found": _found(known),
        "path": " > ".join([*path, known.url]) if len(path) > 1 else None,
        "read": _read(known, record),
        "tried": _tried(known),
        "changed": ", ".join(moment(at) for at, _ in known.history[1:][-5:]),
        "changes": f"about every {duration(1 / rate)}" if rate and known.changes else None,
        "address": ", ".join(f"{seen.address} (last {moment(seen.last_seen)})" for seen in addresses[:5]),
        "next": moment(due) if (due := known.retry_at or known.revisit_at) else None,
    }
    click.echo(table(rows))


def _outcome(known: UrlReport, chain: list[Record]) -> str:
    record = chain[0]
    if known.state in ("failed", "skipped"):
        kept = "" if known.checked_at is None else "; its earlier record is kept"
        return f"{known.state}: {known.reason}{kept}"
    if known.checked_at is None:
        return f"{known.state}: {NOT_YET}"
    if record.location:
        onward = " > ".join(step.location for step in chain if step.location)
        goes_round = (end := chain[-1].location) and urls.tidy(end) in (step.url for step in chain)
        return f"redirects to {onward}" + ", which is a loop" * bool(goes_round)
    if record.duplicate_of:
        return f"a duplicate of {record.duplicate_of}"
    if record.skipped:
        return f"skipped: {record.skipped}"
    return "collected" if record.has_content else f"failed: HTTP {record.status}"


def _found(known: UrlReport) -> str:
    if not known.referrer:
        return "as a start URL" if known.is_start else "in the site's EROS feed"
    depth = "" if known.depth is None else f", at depth {known.depth}"
    return f"on {known.referrer}{depth}"


def _path(reader: Snapshot, known: UrlReport) -> list[str]:
    """The pages that led here, from the furthest back. Pages of a feed may each name the other."""
    path: list[str] = []
    step: UrlReport | None = known
    while step and step.referrer and step.referrer not in (known.url, *path) and len(path) < _LONGEST_PATH:
        path.append(step.referrer)
        step = reader.report(step.referrer)
    return path[::-1]


def _read(known: UrlReport, record: Record) -> str | None:
    if known.checked_at is None:
        return None
    door = "by EROS" if record.via == "eros" else "by HTTP" + ", as its EROS server asked" * known.by_http
    return f"{moment(known.checked_at)} {door}, status {record.status}"


def _tried(known: UrlReport) -> str | None:
    if known.state != "failed" or known.tried_at is None:
        return None
    return f"{counted(known.attempts, 'request')} for it, until {moment(known.tried_at)}"
