"""The options that say where a crawl is kept."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from eros.cli.config import config_option, option, options
from eros.store.location import Location


def _robot_command() -> click.Command:
    from eros.cli.robot_options import robot_command

    return robot_command


def _server_command() -> click.Command:
    from eros.cli.server_options import server_command

    return server_command


# The robot's file serves every command that reads its crawl, and the server's serves `eros status`.
shared_config = config_option(_robot_command, _server_command)

location_options = option(
    "--state",
    "Where the crawl is kept.",
    type=click.Path(path_type=Path),
    metavar="DIR",
    default="eros-state",
)

store_options = options(shared_config, location_options)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")


def read_location(params: Mapping[str, Any]) -> Location:
    return Location(params["state"])
