"""`eros search`."""

import shutil
import textwrap
from functools import partial
from typing import Annotated

import click

from eros.apps.search.index import NoIndex, reading_index, update
from eros.apps.search.ranking import ALPHA, MOST_HITS, Hit, Results, search
from eros.apps.search.snippets import pieces
from eros.cli.commands import AsJson, Command
from eros.cli.terminal import print_json, redraw, say
from eros.core.extras import require
from eros.core.option_types import Group, argument, number, whole
from eros.core.text import counted, printable
from eros.store.location import Location

_MARK, _END_MARK = "\x01", "\x02"  # No printable text has them.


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
    as_json: AsJson = False,
) -> None:
    """Finds the pages that have all the words of QUERY, best first.

    "A phrase" must occur as written, -word drops the pages that have it, and site:example.org/docs/ keeps
    to one place. Case and accents do not matter.
    """

    def answer() -> Results:
        update(location, lambda entered: redraw(f"indexing: {counted(entered, 'page')}"))
        redraw("")
        with reading_index(location) as index:
            return search(index, " ".join(query), page=page, limit=limit, alpha=alpha)

    try:
        results = answer()
    except NoIndex:  # The query came upon damage.
        results = answer()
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
    below = [click.style(printable(hit.section), fg="cyan"), *lines]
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
