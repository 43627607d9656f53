"""`eros demo`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import click
from msgspec import json, to_builtins

from eros.apps.demo import BY_HTTP, Cost, compare
from eros.cli.commands import command_of
from eros.cli.running import run
from eros.cli.terminal import say
from eros.core.option_types import argument
from eros.core.text import amount, printable
from eros.runtime.daemon import die

_SAMPLE_WIDTH = 160
_ROWS: dict[str, Callable[[Cost], str]] = {
    "new or changed pages": lambda cost: f"{cost.news:,}",
    "web server requests": lambda cost: f"{cost.requests:,}",
    "seconds": lambda cost: f"{cost.seconds:.1f}",
    "bytes": lambda cost: amount(cost.bytes),
}


@command_of("demo", others=None)
def command(folder: Annotated[Path | None, argument("[DIR]", Path)] = None) -> None:
    """Serves a copy of DIR on loopback, crawls it by each door, and shows the difference.

    Without DIR, the site is what pydoc renders for some standard modules.
    """
    found = run(lambda reactor: compare(reactor, folder, say, partial(die, reactor)))
    click.echo("\nOne page's summary:")
    for name, value in to_builtins(found.sample).items():
        text = json.encode(value).decode()
        click.echo(printable(f"  {name:<14}{text[:_SAMPLE_WIDTH]}{'...' * (len(text) > _SAMPLE_WIDTH)}"))
    click.echo(f"\n{_table('First crawl', found.first)}\n\n{_table('After a rebuild', found.again)}\n")
    click.echo("HTTP has gzip, keep-alive and conditional GETs. No robot paused between requests.")
    click.echo("A summary is the title, links, 20 keywords and 50 words.")
    click.echo("The files are what `eros publish` writes. Their figures include the audit of three pages.")
    click.echo("The rebuild wrote every file again, and changed one.")


def _table(title: str, costs: dict[str, Cost]) -> str:
    rows = {title: list(costs)} | {
        f"  {label}": [*map(show, costs.values())] for label, show in _ROWS.items()
    }
    ratios = (costs[BY_HTTP].bytes / cost.bytes for cost in costs.values())
    rows["  against HTTP"] = [_saving(ratio) for ratio in ratios]
    return "\n".join(
        f"{label:<24}" + "".join(f"{cell:>18}" for cell in cells) for label, cells in rows.items()
    )


def _saving(ratio: float) -> str:
    return "" if ratio == 1 else f"{ratio:,.1f}x fewer" if ratio > 1 else f"{1 / ratio:,.1f}x more"
