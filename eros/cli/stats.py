"""`eros stats`."""

from collections.abc import Iterator, Mapping
from typing import Annotated

import click

from eros.apps.stats import Stats, compute
from eros.cli.commands import AsJsonObject, command_of
from eros.cli.terminal import print_json
from eros.core.option_types import whole
from eros.core.text import amount, counted, printable
from eros.store.location import Location
from eros.store.reader import reading

_ROWS = 20


@command_of("stats")
def command(
    location: Location,
    hosts: Annotated[int, whole("How many of the largest hosts to name.", least=0)] = _ROWS,
    as_json: AsJsonObject = False,
) -> None:
    """Counts a crawl's pages by size, type, status, language, depth and host."""
    with reading(location) as reader:
        stats = compute(reader, hosts)
    if as_json:
        print_json(stats)
    else:
        click.echo("\n".join(map(printable, _describe(stats))))


def _describe(stats: Stats) -> Iterator[str]:
    sizes, pages = stats.sizes, stats.pages
    total = f", {amount(sizes.total)} in all" * ("unknown" not in sizes.bands)
    yield f"{counted(pages, 'page')} from {counted(stats.hosts, 'host')}{total}"
    spread = f"median {amount(sizes.median)}, mean {amount(sizes.mean)}, largest {amount(sizes.largest)}"
    yield from _section(f"sizes ({spread})" if sizes.total else "sizes", sizes.bands, pages)
    yield from _section("types", stats.types, pages)
    yield from _section("status codes", stats.statuses, sum(stats.statuses.values()))
    yield from _section("languages", stats.languages, pages)
    yield from _section("depth", stats.depths, pages)
    yield from _section("static and dynamic", {"static": stats.static, "dynamic": stats.dynamic}, pages)
    yield from _section("avoided", stats.mazes, sum(stats.mazes.values()))
    hosts = {}
    for host in stats.top_hosts:
        others = ", ".join(seen.address for seen in host.addresses if seen.address != host.host)
        hosts[f"{host.host} ({others})" if others else host.host] = host.pages
    yield from _section("hosts", hosts, pages, len(hosts))


def _section(title: str, counts: Mapping[str, int], total: int, most: int = _ROWS) -> Iterator[str]:
    rows = list(counts.items())[:most]
    if rest := total - sum(count for _, count in rows):
        rows.append(("others", rest))
    if total:
        yield from ("", title)
        yield from (f"{count:>11,} {count / total:>7.1%}  {label}" for label, count in rows)
