"""How a mistake or a failure reaches the user."""

import re

import click

from eros.core.errors import ErosError, UsageError
from eros.core.text import printable

_PASSWORD = re.compile(r"(://[^\s:/@]*):\S*@")


def explain(error: ErosError | click.ClickException) -> int:
    """Prints the one line, and returns the exit status."""
    message = str(error)
    if isinstance(error, click.ClickException):  # It may quote an argument.
        message = _PASSWORD.sub(r"\1@", error.format_message())
    click.echo(f"eros: {printable(message)}", err=True)
    return 2 if isinstance(error, UsageError | click.UsageError) else 1
