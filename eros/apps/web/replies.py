"""A value as a page, or as JSON. Templates escape everything, and link elsewhere only through `outward`."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlencode

from msgspec import json

from eros.apps.search.snippets import pieces
from eros.core.text import amount, counted, moment, printable

if TYPE_CHECKING:
    from jinja2 import Environment


class UiResponse(NamedTuple):
    status: int
    type: str
    body: bytes


def as_json(status: int, value: object) -> UiResponse:
    return UiResponse(status, "application/json", json.encode(value) + b"\n")


def as_page(status: int, template: str, **values: object) -> UiResponse:
    return UiResponse(status, "text/html", _templates().get_template(template).render(values).encode())


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"address": _address, "pieces": pieces}
    templates.filters |= {
        "amount": amount,
        "counted": counted,
        "figure": "{:,}".format,
        "moment": moment,
        "readable": _readable,
    }
    return templates


def _address(path: str, **parameters: object) -> str:
    """One of our own. It is relative, so that a proxy may serve the UI from any folder."""
    return f"./{path}?{urlencode({name: value for name, value in parameters.items() if value is not None})}"


def _readable(url: str) -> str:
    return printable(unquote(url.removeprefix("https://").removeprefix("http://")))
