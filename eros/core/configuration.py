"""From what a user typed, saved in TOML or set in the environment, to typed and frozen options.

A target is a class or a function whose parameters are options, as `option_types` describes.
"""

import inspect
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import is_dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from eros.core.errors import ErosError, UsageError
from eros.core.limits import MIB
from eros.core.option_types import Group, Option, path
from eros.core.text import decode_saved, printable

T = TypeVar("T")
Target = Callable[..., Any]

STANDARD_STREAM = Path("-")
REQUIRED = inspect.Parameter.empty
CONFIG = path("A TOML file of these options, without their dashes. The command line overrules it.")
_CONFIG_BYTES = 1 * MIB

_signature = lru_cache(maxsize=128)(inspect.signature)


class Declaration(NamedTuple):
    option: Option
    default: Any


class Choices(NamedTuple):
    """Checked values, by the names of their options. Those not `given` came from the environment."""

    values: Mapping[str, Any]
    given: Collection[str]


class BadOption(UsageError):
    """A command words it in its own way. Without a `reason`, the option is missing."""

    def __init__(self, name: str, reason: str | None = None) -> None:
        super().__init__(printable(f"{name}: {reason or 'it must be given'}"))
        self.name, self.reason = name, reason


def declarations(target: Target, without: Collection[str] = ()) -> dict[str, Declaration]:
    """All of its options, those of its groups too, by name and in order."""
    found = {}
    for parameter, mark in _marked(target, without):
        if isinstance(mark, Option):
            found[mark.name or parameter.name] = Declaration(mark, parameter.default)
        else:
            found |= declarations(mark.source, (*without, *mark.without))
    return found


def read(
    target: Target, typed: Mapping[str, object], others: Callable[[], Iterable[Target]] = tuple
) -> Choices:
    """What is `typed` overrules the environment, which overrules the file that is typed as `config`.

    None is an option left out. The file may also hold options of the `others`, so that it can serve several.
    """
    known = declarations(target)
    typed = {name: value for name, value in typed.items() if value is not None}
    file = typed.pop("config", None)
    saved = {} if file is None else _read_file(_parse("config", CONFIG, file), known, others)
    ambient = {name: text for name, (each, _) in known.items() if (text := os.environ.get(each.variable))}
    merged = saved | ambient | typed
    values = {}
    for name, (option, default) in known.items():
        if name in typed or (name in merged and option.yields_to not in typed):
            values[name] = _parse(name, option, merged[name])
        if default is REQUIRED and values.get(name, ()) == ():
            raise BadOption(name)
    return Choices(values, {name for name in values if name in typed or name not in ambient})


def build(target: Callable[..., T], choices: Choices, without: Collection[str] = ()) -> T:
    """Calls the target with its groups, and with those of its options that have a value."""
    arguments = {}
    for parameter, mark in _marked(target, without):
        if isinstance(mark, Option):
            if (name := mark.name or parameter.name) in choices.values:
                arguments[parameter.name] = choices.values[name]
        elif mark.only_given:
            names = declarations(mark.source, (*without, *mark.without))
            arguments[parameter.name] = {
                each: choices.values[each] for each in names if each in choices.given
            }
        else:
            arguments[parameter.name] = build(mark.source, choices, (*without, *mark.without))
    return target(**arguments)


def several(value: object) -> list[Any]:
    return [*value] if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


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


def _marked(target: Target, without: Collection[str]) -> Iterator[tuple[inspect.Parameter, Option | Group]]:
    for name, parameter in _signature(target).parameters.items():
        kind = parameter.annotation
        is_group = is_dataclass(kind) or hasattr(kind, "__struct_fields__")
        for mark in getattr(kind, "__metadata__", [Group(kind)] * is_group):
            if isinstance(mark, Option | Group) and name not in without:
                yield parameter, mark


def _parse(name: str, option: Option, value: object) -> Any:
    """A number, a path or a list is read as if it had been typed, so that one parser checks them all."""
    texts = [os.fsdecode(v) if isinstance(v, bytes | os.PathLike) else str(v) for v in several(value)]
    try:
        if any("\0" in text for text in texts):
            raise ValueError("it holds a NUL character")
        if not option.repeats:
            return option.parse(",".join(texts))
        values = tuple(map(option.parse, texts))
        return sum(values, ()) if option.joins else values
    except (ErosError, ValueError) as error:
        raise BadOption(name, str(error)) from None


def _read_file(
    file: Path, known: Mapping[str, Declaration], others: Callable[[], Iterable[Target]]
) -> dict[str, object]:
    import difflib
    import tomllib

    try:
        # TOML knows no bare CR, and editors on old Macs do.
        table = tomllib.loads("\n".join(decode_saved(read_saved(file, _CONFIG_BYTES)).splitlines()))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from None
    saved = {}
    for key, value in table.items():
        if (name := key.replace("-", "_")) in known:
            if any(isinstance(each, dict | list) for each in (value if isinstance(value, list) else [value])):
                raise UsageError(f"{file}: {key} takes a plain value")
            saved[name] = known[name].option.in_files.get(str(value), value)
        elif not any(name in declarations(other) for other in others()):
            near = difflib.get_close_matches(name, known, 1)
            hint = f" (did you mean {near[0].replace('_', '-')}?)" if near else ""
            raise UsageError(f"{file}: there is no option {key!r}{hint}")
    return saved
