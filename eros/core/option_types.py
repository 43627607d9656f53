"""Declaring an option.

An option is an annotated parameter: a field of the frozen class that is handed to the code which obeys it,
or a parameter of a command's function.

    per_site: Annotated[int, whole("Requests at once to one site.", 64)] = 1

That gives `--per-site` in commands and daemons, `per-site` in TOML, and the check of the Python keyword.
"""

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from eros.core.limits import MIB

_TEN_YEARS = 3650 * 86400
_TRUTHS = dict.fromkeys(("1", "true", "t", "yes", "y", "on"), True)
_TRUTHS |= dict.fromkeys(("0", "false", "f", "no", "n", "off", ""), False)


@dataclass(frozen=True, eq=False)
class Option:
    """`parse` reads one value from text, and raises ErosError or ValueError. A flag has no `metavar`."""

    help: str
    metavar: str | None
    parse: Callable[[str], Any] = str
    name: str = ""  # If it differs from the parameter's.
    show: Callable[[Any], object] = str  # Words the default for the help.
    repeats: bool = False  # Its values are gathered in a tuple.
    joins: bool = False  # Each of those values is a tuple, and they are joined.
    positional: bool = False
    negatable: bool = False  # The flag also has a --no- form.
    variable: str = ""  # The environment variable that it can come from.
    yields_to: str = ""  # If only that option is typed, this one is not taken from the environment or a file.
    in_files: Mapping[str, str] = field(default_factory=dict)  # What other values mean in a shared file.


@dataclass(frozen=True, eq=False)
class Group:
    """The options of `source` fill the annotated parameter, but for the parameters that it is `without`.

    The parameter gets what `source` returns, or with `only_given` a dict of the options that the user gave.
    A parameter whose type is a dataclass or a Struct is a group without being annotated.
    """

    source: Callable[..., Any]
    without: Collection[str] = ()
    only_given: bool = False


def argument(metavar: str, parse: Callable[[str], Any] = str, **more: Any) -> Option:
    return Option("", metavar, parse, positional=True, **more)


def flag(help: str, **more: Any) -> Option:
    def parse(text: str) -> bool:
        if (truth := _TRUTHS.get(text.strip().lower())) is None:
            raise ValueError(f"{text!r} is neither true nor false")
        return truth

    return Option(help, None, parse, **more)


def choice(help: str, choices: Collection[str], **more: Any) -> Option:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"{text!r} is not one of {', '.join(map(repr, choices))}.")
        return text

    return Option(help, f"[{'|'.join(choices)}]", parse, **more)


def whole(help: str, most: int = 10**12, least: int = 1, metavar: str = "N", **more: Any) -> Option:
    return Option(help, metavar, _within(int, "a whole number", least, most), **more)


def number(help: str, most: float, least: float = 0, metavar: str = "NUMBER", **more: Any) -> Option:
    return Option(help, metavar, _within(float, "a number", least, most), show=_plain, **more)


def seconds(help: str, most: float = _TEN_YEARS, least: float = 0, **more: Any) -> Option:
    return number(help, most, least, "SECONDS", **more)


def scaled(help: str, most: int, least: int = 1, *, unit: float = MIB, **more: Any) -> Option:
    """Users count in whole units, such as mebibytes or days, where the code counts bytes or seconds."""
    count = whole(help, most, least).parse
    return Option(help, "N", lambda text: count(text) * unit, show=lambda value: int(value // unit), **more)


def path(help: str, metavar: str = "FILE") -> Option:
    return Option(help, metavar, _path)


def _within(kind: Callable[[str], float], noun: str, least: float, most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        with suppress(ValueError):
            if least <= (value := kind(text)) <= most:  # Never so for `nan`.
                return value
        raise ValueError(f"{text!r} is not {noun} from {least:,} to {most:,.0f}")

    return parse


def _plain(value: float | None) -> str | None:
    return None if value is None else f"{value:.10g}"


def _path(text: str) -> Path:
    """An unset shell variable must not stand for the current folder, and no shell expands a file's `~`."""
    if not text:
        raise ValueError(f"{text!r} is not a path")
    return Path(os.path.expanduser(text))


PORT = whole("The UDP port.", 65535, 0, "PORT")
INTERFACE = Option("Listen on this address alone.", "ADDR", lambda text: str(ip_address(text)))
