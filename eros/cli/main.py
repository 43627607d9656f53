"""The `eros` command. Each subcommand is a module with a `command`, imported only when it is run."""

import gc
import http
import os
import signal
import sys
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import Any

import click

from eros import __version__
from eros.cli.errors import explain
from eros.core.errors import ErosError
from eros.core.limits import GC_THRESHOLD

_COMMANDS = {
    "demo": "Serve a site on loopback, crawl it both ways, show the difference.",
    "crawl": "Crawl until nothing is left; run it again to resume.",
    "add": "Give a running or stopped robot more URLs.",
    "get": "Print the records of some pages, keeping no state.",
    "ask": "Print what an EROS server says of some pages.",
    "status": "Show how a robot or a server is doing.",
    "why": "Tell how a URL was found, and what became of it.",
    "export": "Write out a crawl's pages.",
    "search": "Search a crawl.",
    "serve": "Search and watch a crawl in a browser.",
    "mcp": "Let an agent search and read a crawl.",
    "check": "Find broken links on a site, or in HTML and Markdown files.",
    "stats": "Describe a crawl in figures.",
    "graph": "Rank, export and replay a crawl's link graph.",
    "notify": "Tell a server that some of its pages have changed.",
    "doctor": "Check a site's EROS deployment from outside.",
    "publish": "Write the feed of a built site as files, for any static host.",
    "preview": "List what a server would give to robots, and what it would withhold.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"eros.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:
            raise click.UsageError(f"there is no command {args[0]!r}{_hint(args[0])}") from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


def _hint(typed: str) -> str:
    from difflib import get_close_matches

    if (daemon := typed.removeprefix("eros-")) in ("server", "robot"):
        return f": the daemon is `twistd -n eros-{daemon}`"
    near = get_close_matches(typed, _COMMANDS, 1)
    return f" (did you mean {near[0]}?)" if near else ": `eros --help` lists them"


@click.group(
    "eros",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="The daemons are `twistd -n eros-server` and `twistd -n eros-robot`; each takes --help.",
)
@click.version_option(__version__, prog_name="eros")
def command() -> None:
    """A polite crawler that uses EROS where a site offers it, and HTTP elsewhere."""
    gc.freeze()  # The command has been imported. What that made stays, and need not be searched for cycles.
    gc.enable()


def _defer_cookiejar() -> None:
    """Twisted imports it, and half of urllib with it, only to offer it under an old name."""
    if "http.cookiejar" not in sys.modules and (spec := find_spec("http.cookiejar")) and spec.loader:
        spec.loader = LazyLoader(spec.loader)
        sys.modules[spec.name] = vars(http)["cookiejar"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    gc.disable()
    _defer_cookiejar()
    try:
        status = command.main(standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = 2
    except (ErosError, click.ClickException) as error:
        status = explain(error)
    except click.Abort:
        status = 128 + signal.SIGINT
    except OSError as error:  # The output has nowhere to go: `head` has left, or the disk is full.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        quiet = isinstance(error, BrokenPipeError)
        status = 1 if quiet else explain(ErosError(f"{error.filename or 'output'}: {error.strerror}"))
    gc.freeze()  # Spares the collections with which Python ends.
    sys.exit(status)
