"""How a mistake or a failure reaches the user."""

import re

import click

from eros.core.errors import ErosError, UsageError
from eros.core.text import hide_password, printable

_ARGUMENT = re.compile(r"""'[^']*'|"[^"]*"|\(.*\)|\S+""")


def explain(error: ErosError | click.ClickException) -> int:
    """Prints the one line, and returns the exit status."""
    message = str(error)
    if isinstance(error, click.ClickException):  # It may quote an argument.
        message = _ARGUMENT.sub(lambda word: hide_password(word[0]), error.format_message())
    click.echo(f"eros: {printable(message)}", err=True)
    return 2 if isinstance(error, UsageError | click.UsageError) else 1
