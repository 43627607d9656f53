"""A click command in the place of twistd's options, so that each option is defined once."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

import click
from twisted.python import usage

from eros.cli.errors import explain
from eros.core.errors import ErosError


class ClickOptions(usage.Options):
    """After parsing, it is a dict of the command's parameters; `context` tells where each came from."""

    command: ClassVar[click.Command]

    def parseOptions(self, options: Sequence[str] | None = None) -> None:
        with one_line_errors():
            try:
                self.context = self.command.make_context(f"twistd -n {self.command.name}", [*(options or ())])
            except click.exceptions.Exit as helped:
                sys.exit(helped.exit_code)
        self.update(self.context.params)
        twistd: dict[str, object] = self.parent or {}
        if twistd.get("nodaemon") and not any(map(twistd.get, ("logger", "logfile", "syslog"))):
            twistd["logger"] = "eros.runtime.daemon.LineLog"


@contextmanager
def one_line_errors() -> Iterator[None]:
    """For `makeService` too: twistd would print its whole help, or a traceback."""
    try:
        yield
    except (ErosError, click.ClickException) as error:
        sys.exit(explain(error))
