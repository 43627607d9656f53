"""The options that say what is kept of each page."""

from typing import Any

import click
from click.core import ParameterSource

from eros.cli.config import Parsed, option, options, whole
from eros.core import options as summary
from eros.core.limits import KEYWORDS
from eros.core.options import Selectors
from eros.summary import check_selectors

_NAMES = ("type", "keywords", "words", "parts", "markdown", "date", "select", "drop", "assets")

summary_options = options(
    option(
        "--type",
        "L links, C content, A both, T also the document byte for byte.",
        type=Parsed("L|C|A|T", summary.parse_type),
        default="A",
    ),
    option("--keywords", f"How many keywords, up to {KEYWORDS}.", type=whole(KEYWORDS, 0), default=20),
    option("--words", "How many opening words.", type=Parsed("N|all", summary.parse_words), default="all"),
    option(
        "--parts",
        f"Any of {', '.join(summary.PARTS)}.",
        type=Parsed("LIST", summary.parse_parts),
        default=",".join(summary.DEFAULT_PARTS),
    ),
    option("--markdown/--no-markdown", "Also the main content as Markdown."),
    option("--select", "The main content of a page.", metavar="CSS"),
    option("--drop", "Parts to leave out of the main content.", metavar="CSS"),
)

date_option = option(
    "--date", "Only say so if a page has not changed since.", type=Parsed("ISO8601", summary.parse_date)
)


def given_summary(context: click.Context) -> dict[str, Any]:
    """The summary options that the user gave, as opposed to defaults."""
    unsaid = None, ParameterSource.DEFAULT
    given = {
        name: context.params[name] for name in _NAMES if context.get_parameter_source(name) not in unsaid
    }
    given |= {name: None for name in ("select", "drop") if given.get(name) == ""}
    if selectors := Selectors(given.get("select"), given.get("drop")):
        check_selectors(selectors)
    return given
