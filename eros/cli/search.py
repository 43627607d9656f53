"""`eros search`."""

import shutil
import textwrap
from functools import partial
from typing import Annotated

import click

from eros.apps.search.ranking import ALPHA, MOST_HITS, Hit, Results
from eros.apps.search.searching import MODEL, search_crawl
from eros.apps.search.snippets import pieces
from eros.cli.commands import AsJson, Command
from eros.cli.terminal import is_live, print_json, redraw, say
from eros.core.errors import UsageError
from eros.core.extras import require
from eros.core.option_types import Group, Option, argument, flag, number, whole
from eros.core.text import counted, printable
from eros.store.location import Location

_MARK, _END_MARK = "\x01", "\x02"  # No printable text has them.
_BAR = 30  # characters
_MODEL_HELP = "The model for --semantic: its name on the Hugging Face hub, or a folder."


def _alpha(
    alpha: Annotated[float, number("The weight of PageRank against the words, from 0 to 1.", 1)] = ALPHA,
) -> float:
    if alpha not in (0, ALPHA):
        require("graph", "numpy")
    return alpha


Alpha = Annotated[float, Group(_alpha)]


class _TakesExclusions(Command):
    """`-word` is a part of the query, which a space before it keeps from being read as options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spaced = [f" {word}" if word[:1] == "-" != word[1:2] and word != "-h" else word for word in args]
        return super().parse_args(ctx, spaced)


@partial(_TakesExclusions, "search")
def command(
    *,
    query: Annotated[tuple[str, ...], argument("QUERY...", repeats=True)],
    location: Location,
    limit: Annotated[int, whole("Hits on a page of results.", MOST_HITS)] = 10,
    page: Annotated[int, whole("Which page of results.")] = 1,
    alpha: Alpha,
    semantic: Annotated[
        bool, flag("Also find pages by their meaning, with a small model on the CPU.")
    ] = False,
    model: Annotated[str, Option(_MODEL_HELP, "NAME", str)] = MODEL,
    as_json: AsJson = False,
) -> None:
    """Finds the pages that answer QUERY, best first: a question, some words, or a URL.

    "A phrase" must occur as written, -word drops the pages that have it, and site:example.org/docs/ keeps
    to one place. Case, accents and word endings do not matter.
    """
    if model != MODEL and not semantic:
        raise UsageError("--model needs --semantic")
    results = search_crawl(
        location,
        " ".join(query),
        page=page,
        limit=limit,
        alpha=alpha,
        model=model if semantic else None,
        on_indexed=lambda entered: redraw(f"indexing: {counted(entered, 'page')}"),
        on_embedded=_draw_bar,
    )
    redraw("")
    for note in results.notes:
        say(note)
    first = (page - 1) * limit + 1
    for place, hit in enumerate(results.hits, first):
        if as_json:
            print_json(hit)
        else:
            click.echo(_described(place, hit))
    if not as_json:
        say(_count_line(results, first, page))


def _draw_bar(done: int, total: int) -> None:
    if not done and not is_live():
        say(f"embedding {counted(total, 'passage')}")
    redraw(f"embedding [{'#' * (_BAR * done // total):{_BAR}}] {done:,} of {counted(total, 'passage')}")


def _described(place: int, hit: Hit) -> str:
    title = click.style(printable(hit.title or hit.url), bold=True)
    heading = "".join(f" > {printable(last)}" for last in hit.headings[-1:] if last not in hit.title)
    marked = "".join(
        f"{_MARK}{printable(piece)}{_END_MARK}" if found else printable(piece)
        for piece, found in pieces(hit.snippet, hit.highlights)
    )
    indent = " " * len(f"{place}. ")
    lines = textwrap.wrap(marked, min(shutil.get_terminal_size().columns, 110) - len(indent) - 1)
    on, off = click.style(_MARK, fg="yellow", bold=True).split(_MARK)
    below = [click.style(printable(hit.link), fg="cyan"), *lines]
    text = "".join(f"{indent}{line}\n" for line in below).replace(_MARK, on).replace(_END_MARK, off)
    return f"{place}. {title}{heading}\n{text}"


def _count_line(results: Results, first: int, page: int) -> str:
    if not results.total:
        return "no page found"
    if not results.hits:
        return f"{counted(results.total, 'page')} found, none this far down"
    last = first + len(results.hits) - 1
    more = f"; --page {page + 1} has more" * (last < min(results.total, MOST_HITS))
    return f"{first} to {last} of {counted(results.total, 'page')}{more}"
