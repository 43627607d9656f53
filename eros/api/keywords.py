"""Keyword arguments, checked by the options that they are named after."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import TypeAlias

from eros.core import configuration, urls
from eros.core.configuration import BadOption, Choices, T, Target
from eros.core.errors import UsageError

FilePath: TypeAlias = str | PathLike[str]


def read_keywords(target: Target, keywords: Mapping[str, object], *others: Target) -> Choices:
    """None is an option left out. Raises UsageError."""
    for name, (option, _) in configuration.declarations(target).items():
        if not option.metavar and not isinstance(keywords.get(name), bool | None):
            raise BadOption(name, f"{keywords[name]!r} is neither True nor False")
    if isinstance(fields := keywords.get("field"), Mapping):
        keywords = {**keywords, "field": [f"{name}={source}" for name, source in fields.items()]}
    # A value in a dict or a pair may be a stranger's, and must not name a file to send.
    if isinstance(typed := keywords.get("login_field"), Mapping):
        keywords = {**keywords, "login_field": [f"{name}=text:{value}" for name, value in typed.items()]}
    if isinstance(header := keywords.get("header"), Mapping):
        keywords = {**keywords, "header": [f"{name}=text:{value}" for name, value in header.items()]}
    if isinstance(auth := keywords.get("auth"), tuple | list):
        keywords = {**keywords, "auth": "=text:".join(map(str, auth))}
    return configuration.read(target, keywords, lambda: others)


def call(target: Callable[..., T], keywords: Mapping[str, object]) -> T:
    """Keywords that are no options of the target are passed over."""
    return configuration.build(target, read_keywords(target, keywords))


def typed_urls(given: Iterable[str | Iterable[str]], read: Callable[[str], str] = urls.typed) -> list[str]:
    """Each is a URL, or several. Unlike on the command line, none is ever taken for the name of a file."""
    return [typed_url(url, read) for each in given for url in configuration.several(each)]


def typed_url(url: object, read: Callable[[str], str] = urls.typed) -> str:
    if not isinstance(url, str):
        raise UsageError(f"a URL is a str, not {type(url).__name__}")
    return read(url)
