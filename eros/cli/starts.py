"""Start URLs as people give them: typed, in a file, or on the standard input."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

import click

from eros.cli.config import option, read_saved
from eros.core import urls
from eros.core.url_lists import LIST_BYTES, read_urls
from eros.policy.scope import ScopeName, Start

_MEANT_AS_FILE = re.compile(r"(\.{0,2}|~)/(?!/).*|[^:]*\.(csv|tsv|list|lst)|[^.:]*\.txt", re.IGNORECASE)

scope_option = option(
    "--scope",
    "How far links are followed: the start URL's folder, site or domain, or anywhere.",
    type=click.Choice(get_args(ScopeName)),
    default="prefix",
)


def read_starts(arguments: Iterable[str], scope: ScopeName = "prefix") -> list[Start]:
    return [Start(url, scope) for argument in arguments for url in _urls(argument)]


def _urls(argument: str) -> list[str]:
    if argument == "-":
        return read_urls(sys.stdin.buffer.read(LIST_BYTES + 1), "the standard input")
    if os.path.isfile(argument) or _MEANT_AS_FILE.fullmatch(argument):
        return read_urls(read_saved(Path(argument), LIST_BYTES), argument)
    return [urls.typed(argument)]
