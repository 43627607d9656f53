"""A value as a page, or as JSON. Templates escape everything, and link elsewhere only through `outward`."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlencode

from msgspec import json

from eros.apps.search.snippets import pieces
from eros.core.text import amount, counted, moment, printable

if TYPE_CHECKING:
    from jinja2 import Environment
    from markupsafe import Markup

# With one of these, a page could have its title drawn backwards, and ours after it.
_OVERRIDES = dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A)])
_HOST = re.compile(r"(\w+://)?([^/?]*?)([^/?]{0,15})(?=[/?]|$)")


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
        finalize=_in_reading_order,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"address": _address, "pieces": pieces}
    templates.filters |= {
        "amount": amount,
        "as_address": _as_address,
        "counted": counted,
        "figure": "{:,}".format,
        "moment": moment,
        "readable": _readable,
    }
    return templates


def _address(path: str, **parameters: object) -> str:
    """One of our own. It is relative, so that a proxy may serve the UI from any folder."""
    return f"./{path}?{urlencode({name: value for name, value in parameters.items() if value is not None})}"


def _in_reading_order(value: object) -> object:
    return value.translate(_OVERRIDES) if isinstance(value, str) else value


def _as_address(text: str) -> "Markup":
    """A narrow screen may break it anywhere but in the end of its host, which holds the port."""
    from markupsafe import Markup

    host = _HOST.match(text)
    assert host
    return Markup('{}<span class="host">{}</span>{}').format(
        text[: host.start(3)], host[3], text[host.end() :]
    )


def _readable(url: str, with_scheme: bool = False) -> str:
    return printable(unquote(url if with_scheme else url.removeprefix("https://").removeprefix("http://")))
