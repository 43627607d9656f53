"""`eros status`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from eros.cli import robot_status, server_status
from eros.cli.store_options import read_location, store_options
from eros.cli.terminal import print_json
from eros.core.errors import UsageError
from eros.server.status import is_server_state, read_status

if TYPE_CHECKING:
    from prometheus_client import Metric


@click.command("status")
@store_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--prometheus", is_flag=True, help="Print metrics in Prometheus's text format.")
def command(as_json: bool, prometheus: bool, **params: Any) -> None:
    """Shows how the robot or the server that keeps this state is doing, whether or not it runs."""
    if as_json and prometheus:
        raise UsageError("--json and --prometheus contradict each other")
    location = read_location(params)
    is_server = not location.database and is_server_state(location.state)
    status: Any = read_status(location.state) if is_server else robot_status.read(location)
    wording = server_status if is_server else robot_status
    if as_json:
        print_json(status)
    elif prometheus:
        click.echo(_exposition(wording.families(status)), nl=False)
    else:
        click.echo(wording.describe(status))


def _exposition(families: "Iterable[Metric]") -> bytes:
    from prometheus_client import generate_latest
    from prometheus_client.registry import Collector

    class Once(Collector):
        def collect(self) -> "Iterable[Metric]":
            return families

    return generate_latest(Once())
