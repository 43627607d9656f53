"""How a mistake or a failure reaches the user."""

import click

from eros.core.errors import ErosError, UsageError
from eros.core.text import printable


def explain(error: ErosError | click.ClickException) -> int:
    """Prints the one line, and returns the exit status."""
    message = error.format_message() if isinstance(error, click.ClickException) else str(error)
    click.echo(f"eros: {printable(message)}", err=True)
    return 2 if isinstance(error, UsageError | click.UsageError) else 1
