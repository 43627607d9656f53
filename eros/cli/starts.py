"""Start URLs as people give them: typed, in a file, or on the standard input."""

import os
import re
import sys
import zlib
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Annotated

from eros.cli.terminal import say
from eros.core import urls
from eros.core.errors import UsageError
from eros.core.option_types import argument
from eros.core.url_lists import LIST_BYTES, TOO_LARGE, read_urls
from eros.policy.scope import ScopeName, Start

_BLOCK = 4096
_MEANT_AS_FILE = re.compile(r"(\.{0,2}|~)/(?!/).*|[^:]*\.(csv|tsv|list|lst)|[^.:]*\.txt", re.IGNORECASE)
_LIKE_A_HOST = re.compile(r"localhost|[^./][^/]*[.:]")

Pages = Annotated[tuple[str, ...], argument("URL|FILE|-...", repeats=True)]


def read_starts(arguments: Iterable[str], scope: ScopeName = "prefix") -> "Starts":
    """All are checked before any is used."""
    return Starts(read_arguments(arguments), scope)


def read_arguments(arguments: Iterable[str]) -> Iterator[str]:
    """The URLs that were typed, or are in the files that were named, each as `urls.as_typed` gives it."""
    return (url for argument in arguments for url in _urls(argument))


class Starts(Collection[Start]):
    """Kept compressed: as objects, a million would take more memory than all the rest of a robot."""

    def __init__(self, given: Iterator[str], scope: ScopeName) -> None:
        self._scope, self._count, self._blocks = scope, 0, list[bytes]()
        while block := list(islice(given, _BLOCK)):
            self._count += len(block)
            self._blocks.append(zlib.compress("\n".join(block).encode(), 1))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Start]:
        for block in self._blocks:
            yield from (Start.of(url, self._scope) for url in zlib.decompress(block).decode().split("\n"))

    def __contains__(self, start: object) -> bool:
        return any(start == each for each in self)


def _urls(argument: str) -> Iterator[str]:
    if argument == "-":
        yield from read_urls(sys.stdin.buffer, "the standard input", urls.as_typed, _warn)
    elif os.path.isdir(argument) and not _LIKE_A_HOST.match(argument):  # `example.org` may be a site's copy.
        raise UsageError(f"{argument} is a folder: give the URL at which a web server has it")
    elif os.path.isfile(argument) or _MEANT_AS_FILE.fullmatch(argument):
        try:
            if os.path.getsize(argument) > LIST_BYTES:
                raise UsageError(f"{argument} {TOO_LARGE}")
            with open(argument, "rb") as file:
                yield from read_urls(file, argument, urls.as_typed, _warn)
        except OSError as error:
            raise UsageError(f"cannot read {argument}: {error.strerror}") from None
    else:
        yield urls.as_typed(argument)


def _warn(message: str) -> None:
    say(f"eros: {message}")
