"""`eros status`."""

from typing import Annotated, Any

import click

from eros.cli import robot_status, server_status
from eros.cli.commands import AsJsonObject, command_of
from eros.cli.terminal import print_json
from eros.core.errors import ErosError, UsageError
from eros.core.option_types import flag
from eros.server.status import is_server_state, read_status
from eros.store.location import Location


@command_of("status")
def command(
    location: Location,
    as_json: AsJsonObject = False,
    prometheus: Annotated[bool, flag("Print metrics in Prometheus's text format.")] = False,
    check: Annotated[bool, flag("Exit with status 1 if it is stopped, or if a server is ailing.")] = False,
) -> None:
    """Shows how the robot or the server that keeps this state is doing, whether or not it runs."""
    if as_json and prometheus:
        raise UsageError("--json and --prometheus contradict each other")
    is_server = not location.database and is_server_state(location.state)
    status: Any = read_status(location.state) if is_server else robot_status.read(location)
    wording = server_status if is_server else robot_status
    if as_json:
        print_json(status)
    elif prometheus:
        click.echo(wording.metrics(status), nl=False)
    else:
        click.echo(wording.describe(status))
    problems = status.problems if is_server else ["the robot is stopped"] * (not status.running)
    if check and problems:
        raise ErosError("; ".join(problems))
