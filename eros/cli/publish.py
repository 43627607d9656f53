"""`eros publish`."""

from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Annotated

import click

from eros.apps.publish import Publication, publish
from eros.cli.commands import command_of
from eros.cli.running import run
from eros.cli.terminal import say
from eros.core import urls
from eros.core.option_types import Group, flag, path
from eros.core.text import amount, counted, printable
from eros.server.publication import PublisherOptions

_NAMED = 10
_SERVERS_OWN = [
    "root",
    "origin",
    "ca_file",
    "rescan",
    "max_age",
    "delay_factor",
    "catalog_bytes",
    "mazes",
    "rescan_max",
]


@command_of("publish")
def command(
    root: Annotated[Path, replace(path("", "DIR"), positional=True, name="dir")],
    options: Annotated[PublisherOptions, Group(PublisherOptions, without=_SERVERS_OWN)],
    out: Annotated[Path | None, path("Write the feed here, in place of DIR/eros.", "DIR")] = None,
    markdown: Annotated[bool, flag("Also publish each page as Markdown.")] = False,
) -> None:
    """Writes the feed of the built site in DIR as files for any host. --site may name a folder."""
    done = run(lambda reactor: publish(reactor, replace(options, root=root), out, markdown))
    for line in _describe(done, urls.path(options.site) == "/"):
        click.echo(printable(line))
    say("eros: The feed is public, and your host's access rules cannot be seen here: --exclude guarded pages")


def _describe(done: Publication, owns_robots_txt: bool) -> list[str]:
    lines = [f"Wrote the feed of {counted(done.pages, 'page')} to {done.out}"]
    lines += [
        f"  {name}: {counted(each.files, 'file')}, {amount(each.size)}" for name, each in done.layers.items()
    ]
    for reason, named in done.withheld.items():
        lines += [f"Withheld {counted(len(named), 'URL')}: {reason}", *(f"  {url}" for url in named[:_NAMED])]
        lines += [f"  and {len(named) - _NAMED:,} more"] * (len(named) > _NAMED)
    if done.is_offered and owns_robots_txt:
        return [*lines, f"robots.txt offers the feed as {done.index_url}"]
    if owns_robots_txt:
        return [*lines, "To offer the feed, add this line to robots.txt:", f"  # Eros: {done.index_url}"]
    link = f'<link rel="eros" href="{escape(urls.path(done.index_url))}">'
    return [
        *lines,
        "To offer the feed, have this line in the <head> of the front page, or of every page:",
        f"  {link}",
    ]
