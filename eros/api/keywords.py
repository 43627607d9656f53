"""Keyword arguments, checked by the options that they are named after."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike, fsdecode
from typing import TypeAlias

import click

from eros.core import urls
from eros.core.errors import UsageError
from eros.core.text import printable

FilePath: TypeAlias = str | PathLike[str]


def parse(command: click.Command, keywords: Mapping[str, object]) -> click.Context:
    """Reads them as the command would its options. None is an option left out. Raises UsageError."""
    return parse_arguments(command, arguments(command, keywords))


def arguments(command: click.Command, keywords: Mapping[str, object]) -> list[str]:
    options = {_keyword(each): each for each in command.params if isinstance(each, click.Option)}
    given = {name: value for name, value in keywords.items() if value is not None}
    return [word for name, value in given.items() for word in _words(options[name], value)]


def parse_arguments(command: click.Command, words: list[str]) -> click.Context:
    try:
        return command.make_context(command.name, list(words))
    except click.BadParameter as error:
        name = f"{_keyword(error.param)}: " if error.param else ""
        raise UsageError(printable(name + error.message)) from None


def typed_urls(given: Iterable[str | Iterable[str]], read: Callable[[str], str] = urls.typed) -> list[str]:
    """Each is a URL, or several. Unlike on the command line, none is ever taken for the name of a file."""
    return [typed_url(url, read) for each in given for url in _several(each)]


def typed_url(url: object, read: Callable[[str], str] = urls.typed) -> str:
    if not isinstance(url, str):
        raise UsageError(f"a URL is a str, not {type(url).__name__}")
    return read(url)


def _keyword(option: click.Parameter) -> str:
    return option.opts[0].removeprefix("--").replace("-", "_")


def _words(option: click.Option, value: object) -> Iterator[str]:
    if option.is_flag:
        if not isinstance(value, bool):
            raise UsageError(f"{_keyword(option)}: {value!r} is neither True nor False")
        yield from option.opts[:1] if value else option.secondary_opts
        return
    texts = [fsdecode(each) if isinstance(each, bytes | PathLike) else str(each) for each in _several(value)]
    if any("\0" in text for text in texts):
        raise UsageError(f"{_keyword(option)}: it holds a NUL character")
    for text in texts if option.multiple else [",".join(texts)]:
        yield f"{option.opts[0]}={text}"


def _several(value: object) -> Iterable[object]:
    return value if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
