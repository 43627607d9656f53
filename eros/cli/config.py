"""What all commands share: `--config`, and parameters that our own parsers read."""

import difflib
import os
import sys
import tomllib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from eros.core.errors import ErosError, UsageError
from eros.core.limits import MIB
from eros.core.text import decode_saved

Command = TypeVar("Command", bound=Callable[..., Any])

_CONFIG_BYTES = 1 * MIB
STANDARD_STREAM = Path("-")


class Parsed(click.ParamType[Any]):
    """A parameter that a function reads from text, raising ErosError or ValueError."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name = name
        self._parse = parse

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name  # Click would put it in capitals, `udp://` and `all` too.

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except (ErosError, ValueError) as error:
            self.fail(str(error), param, ctx)


def _path(text: str) -> Path:
    """An unset shell variable must not stand for the current folder, and no shell expands a file's `~`."""
    if not text or "\0" in text:
        raise ValueError(f"{text!r} is not a path")
    return Path(os.path.expanduser(text))


PATH = Parsed("PATH", _path)


def number(most: float, least: float = 0) -> Parsed:
    """Unlike click's FloatRange, it refuses `nan`."""

    def parse(text: str) -> float:
        with suppress(ValueError):
            if least <= (value := float(text)) <= most:
                return value
        raise ValueError(f"{text!r} is not a number from {least:,} to {most:,.0f}")

    return Parsed("NUMBER", parse)


def whole(most: int = 10**12, least: int = 1) -> Parsed:
    """Unlike click's IntRange, it keeps its bounds out of the help, and says what it wants."""

    def parse(text: str) -> int:
        with suppress(ValueError):
            if least <= (value := int(text)) <= most:
                return value
        raise ValueError(f"{text!r} is not a whole number from {least:,} to {most:,}")

    return Parsed("N", parse)


PORT = whole(65535, 0)


def option(name: str, help: str, **details: Any) -> Callable[[Any], Any]:
    return click.option(name, help=help, show_default=True, **details)


def options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator, for commands that share them."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def config_option(*others: Callable[[], click.Command]) -> Callable[[Command], Command]:
    """`--config FILE`. Keys that only the `others` know are let by, so that one file can serve several."""

    def load(context: click.Context, _: click.Parameter, path: Path | None) -> None:
        if path:
            context.default_map = _defaults(path, context.command, others)

    return click.option(
        "--config",
        type=click.Path(path_type=Path),
        metavar="FILE",
        is_eager=True,
        expose_value=False,
        callback=load,
        help="A TOML file of these options, without their dashes. The command line overrules it.",
    )


def read_saved(path: Path, limit: int) -> bytes:
    """A file that the user named, or for `-` the standard input."""
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_STREAM else path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise UsageError(f"{path} is larger than the {limit // MIB} MiB allowed")
    return data


def _defaults(
    path: Path, command: click.Command, others: tuple[Callable[[], click.Command], ...]
) -> dict[str, Any]:
    try:
        # TOML knows no bare CR, and editors on old Macs do.
        table = tomllib.loads("\n".join(decode_saved(read_saved(path, _CONFIG_BYTES)).splitlines()))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    known, defaults = _keys(command), {}
    for written, value in table.items():
        key = written.replace("_", "-")
        if parameter := known.get(key):
            defaults[str(parameter.name)] = _as_typed(parameter, value, f"{path}: {written}")
        elif not any(key in _keys(other()) for other in others):
            hint = "".join(f" (did you mean {near}?)" for near in difflib.get_close_matches(key, known, 1))
            raise UsageError(f"{path}: there is no option {written!r}{hint}")
    return defaults


def _keys(command: click.Command) -> dict[str, click.Parameter]:
    return {
        name.removeprefix("--").replace("_", "-"): parameter
        for parameter in command.params
        for name in parameter.opts
        if parameter.expose_value
    }


def _as_typed(parameter: click.Parameter, value: object, where: str) -> str | list[str]:
    """The value as the command line would give it, so that one parser checks both."""
    values = value if isinstance(value, list) else [value]
    if any(isinstance(each, dict | list) for each in values):
        raise UsageError(f"{where} takes a plain value")
    texts = [str(each) for each in values]
    return texts if parameter.multiple or parameter.nargs == -1 else ",".join(texts)
