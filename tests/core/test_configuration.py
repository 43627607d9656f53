from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import click
import pytest

from eros.cli.commands import Command
from eros.core.configuration import build, declarations, read
from eros.core.errors import UsageError
from eros.core.limits import MIB
from eros.core.option_types import Group, Option, flag, scaled, seconds
from eros.robot.options import CrawlOptions, DaemonOptions, RobotOptions
from eros.server.options import ServerOptions
from eros.store.location import Location
from tests.support.robot import parse


@dataclass(frozen=True)
class Brewing:
    steep: Annotated[float, seconds("How long.", 600, name="steep_for")] = 180.0
    milk: Annotated[bool, flag("With milk.", negatable=True)] = False


@dataclass(frozen=True)
class Tea:
    kind: Annotated[str, Option("Which tea.", "NAME")]
    brewing: Brewing
    given: Annotated[dict, Group(Brewing, without=["milk"], only_given=True)]
    size: Annotated[int, scaled("Mebibytes of it.", 8)] = 2 * MIB
    spices: Annotated[tuple, Option("What to add.", "NAME", repeats=True)] = ()


def saved(folder, text):
    (path := folder / "options.toml").write_text(text)
    return path


def test_one_declaration_serves_the_command_line_a_file_and_keywords(tmp_path):
    wanted = Tea("green", Brewing(90, True), {"steep_for": 90}, 3 * MIB, ("mint", "lime"))
    words = "--kind green --steep-for 90 --milk --size 3 --spices mint --spices lime".split()  # noqa: SIM905
    assert parse(*words, kind=Tea) == wanted
    config = saved(
        tmp_path, 'kind = "green"\nsteep-for = 90\nmilk = true\nsize = 3\nspices = ["mint", "lime"]'
    )
    assert parse("--config", config, kind=Tea) == wanted
    keywords = {"kind": "green", "steep_for": 90, "milk": True, "size": 3, "spices": ["mint", "lime"]}
    assert build(Tea, read(Tea, keywords)) == wanted


def test_the_help_shows_defaults_in_the_users_units():
    command = Command("tea", Tea)
    told = " ".join(command.get_help(click.Context(command)).split())
    assert "--kind NAME Which tea. [required] --steep-for SECONDS How long. [default: 180]" in told
    assert "Mebibytes of it. [default: 2] --spices NAME What to add. --help" in told


def test_what_is_typed_overrules_the_file_even_to_turn_a_flag_off(tmp_path):
    config = saved(tmp_path, 'kind = "green"\nmilk = true\nspices = "mint"')
    assert parse("--config", config, "--no-milk", "--kind", "black", kind=Tea) == Tea(
        "black", Brewing(), {}, spices=("mint",)
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Missing option '--kind'"),
        ('kind = "a"\nsteep_for = 601', "'--steep-for': '601' is not a number from 0 to 600"),
        ('kind = "a"\nmilk = "some"', "'some' is neither true nor false"),
        ('kind = "a\\u0000"', "'--kind': it holds a NUL"),
        ("kind = [[1]]", "kind takes a plain value"),
        ("steepfor = 1", "no option 'steepfor' (did you mean steep-for?)"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, text, cause):
    with pytest.raises((UsageError, click.UsageError)) as caught:
        parse("--config", saved(tmp_path, text), kind=Tea)
    assert cause in getattr(caught.value, "format_message", caught.value.__str__)()


def test_a_typed_state_overrules_a_database_from_the_environment_or_a_file(tmp_path, monkeypatch):
    config = saved(tmp_path, 'database = "postgresql:///saved"')
    assert parse("--config", config, kind=Location).database == "postgresql:///saved"
    monkeypatch.setenv("EROS_DATABASE", "postgresql:///ambient")
    assert parse("--config", config, kind=Location).database == "postgresql:///ambient"
    assert parse("--config", config, "--state", "here", kind=Location) == Location(Path("here"))
    assert (
        parse("--state", "here", "--database", "postgresql:///a", kind=Location).database == "postgresql:///a"
    )


def test_a_robot_that_is_given_no_option_has_the_defaults_of_its_class():
    robot, usual = parse(kind=CrawlOptions).robot, RobotOptions()
    assert vars(robot) | {"plan": robot.plan.rules} == vars(usual) | {"plan": usual.plan.rules}


@pytest.mark.parametrize("daemon", [DaemonOptions, ServerOptions])
def test_each_default_that_the_help_shows_can_be_typed(daemon):
    for name, (option, default) in declarations(daemon).items():
        if option.metavar and isinstance(default, int | float | str):
            assert option.parse(str(option.show(default))) == default, name
