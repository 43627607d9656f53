"""The options that say where a crawl is kept."""

from collections.abc import Mapping
from typing import Any

import click
from click.core import ParameterSource

from eros.cli.config import PATH, config_option, option, options
from eros.runtime.state import DEFAULT_STATE
from eros.store.location import Location


def _robot_command() -> click.Command:
    from eros.cli.robot_options import robot_command

    return robot_command


def _server_command() -> click.Command:
    from eros.cli.server_options import server_command

    return server_command


# The robot's file serves every command that reads its crawl, and the server's serves `eros status`.
shared_config = config_option(_robot_command, _server_command)


def _unless_overruled(context: click.Context, parameter: click.Parameter, url: str | None) -> str | None:
    """A --state that is typed overrules a database that the environment or a file names."""
    state, database = (
        context.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in ("state", "database")
    )
    return None if state and not database else url


location_options = options(
    option(
        "--state",
        "Where the crawl is kept.",
        type=PATH,
        metavar="DIR",
        default=DEFAULT_STATE,
    ),
    click.option(
        "--database",
        metavar="URL",
        envvar="EROS_DATABASE",
        show_envvar=True,
        callback=_unless_overruled,
        help="Keep it in PostgreSQL instead, where many robots can share it: postgresql://USER@HOST/NAME.",
    ),
)

store_options = options(shared_config, location_options)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")


def read_location(params: Mapping[str, Any]) -> Location:
    return Location(params["state"], params["database"])


def given_location(context: click.Context) -> Location | None:
    """EROS_DATABASE does not count: a passing crawl must not stray into one that others share."""
    sources = {context.get_parameter_source(name) for name in ("state", "database")}
    is_given = sources & {ParameterSource.COMMANDLINE, ParameterSource.DEFAULT_MAP}
    return read_location(context.params) if is_given else None
