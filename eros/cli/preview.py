"""`eros preview`."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Annotated

import click
from msgspec import json

from eros.apps.preview import Interrupted, Line, WalkProgress, preview
from eros.cli.commands import AsJson, command_of
from eros.cli.running import run
from eros.cli.terminal import is_live, redraw, say
from eros.core.option_types import Group, Option
from eros.core.robots import ROBOT
from eros.core.text import counted, printable
from eros.policy.maze_options import MAZE
from eros.runtime.tasks import Reactor
from eros.server.options import ServerOptions
from eros.server.publication import PublisherOptions

_BETWEEN_LINES = 5


@command_of("preview", others=lambda: [ServerOptions])
def command(
    options: Annotated[
        PublisherOptions, Group(PublisherOptions, without=["rescan", "rescan_max", "max_age"])
    ],
    robot: Annotated[str, Option("The name to ask under.", "NAME")] = ROBOT,
    as_json: AsJson = False,
) -> None:
    """Lists what a server would give robots, what it would withhold and why, and the mazes."""
    try:
        lines = run(lambda reactor: preview(reactor, options, robot, _watcher(reactor)))
    except Interrupted as stop:
        _show(stop.lines, options, as_json)
        say("The walk was interrupted, so this is only a part of the site.")
        raise KeyboardInterrupt from None
    _show(lines, options, as_json)


def _watcher(reactor: Reactor) -> Callable[[WalkProgress], None]:
    """Where no line can be redrawn, one is printed now and then."""
    said_at = reactor.seconds()

    def watch(progress: WalkProgress) -> None:
        nonlocal said_at
        news = f"{counted(progress.found - progress.waiting, 'URL')} done, {progress.waiting:,} waiting"
        redraw(news)
        if not is_live() and reactor.seconds() >= said_at + _BETWEEN_LINES:
            said_at = reactor.seconds()
            say(news)

    return watch


def _show(lines: list[Line], options: PublisherOptions, as_json: bool) -> None:
    redraw("")
    for line in lines:
        if as_json:
            click.echo(json.encode(line))
        elif not line.avoided:
            click.echo(printable(_describe(line)))
    for text in _mazes([line for line in lines if line.avoided]):
        click.echo(printable(text), err=as_json)
    kinds = Counter(map(_kind, lines))
    given, notices = counted(kinds["given"], "page"), counted(kinds["notice"], "notice")
    avoided = f", {kinds['avoided']:,} avoided" * bool(kinds["avoided"])
    say(f"{given} given, {notices}, {kinds['withheld']:,} withheld{avoided}")
    for name, count in Counter(name for line in lines for name in line.unmatched or ()).items():
        say(f"--{name} matches nothing on {counted(count, 'page')}")
    # Edit forms and the like say nofollow too, but hide nothing.
    barred = next((line for line in lines if line.nofollow and not (line.notice and kinds["given"])), None)
    if barred and not options.ignore_nofollow:
        say(f"{barred.url} says nofollow, so its links were not followed. --ignore-nofollow overrules that.")


def _mazes(avoided: list[Line]) -> Iterator[str]:
    if not avoided:
        return
    yield from ("", "Mazes, with the number of URLs that were avoided in each:")
    for reason, count in Counter(line.withheld or "" for line in avoided).most_common():
        yield f"{count:>9,}  {reason.removeprefix(MAZE)}"
    if rules := sorted({line.disallow for line in avoided if line.disallow}):
        yield from ("", "These lines in robots.txt would close them to every polite robot:", "User-agent: *")
        yield from (f"Disallow: {rule}" for rule in rules)
        if left := sum(not line.disallow for line in avoided):
            yield f"# They leave {counted(left, 'URL')} open, for which no safe rule was found."


def _kind(line: Line) -> str:
    return (
        "avoided" if line.avoided else "withheld" if line.withheld else "notice" if line.notice else "given"
    )


def _describe(line: Line) -> str:
    return f"{_kind(line):<8}  {line.url}  {line.withheld or line.notice or line.title or ''}".rstrip()
