"""`eros graph`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Annotated

import click
from msgspec import Struct
from msgspec.structs import asdict

from eros.apps.graph import formats, lists, ranking, simulation
from eros.apps.graph.plot import PICTURES, plot
from eros.apps.graph.sources import ListedWeb, StoredWeb, Web
from eros.cli.commands import AsJson, command_of
from eros.cli.terminal import print_json, say
from eros.core.configuration import STANDARD_STREAM, read_saved
from eros.core.errors import ErosError, UsageError
from eros.core.extras import require
from eros.core.option_types import Option, choice, flag, number, path, whole
from eros.core.text import counted, printable
from eros.policy.graph import Graph
from eros.policy.strategies import STRATEGIES, Strategy
from eros.robot.strategies import choose
from eros.store.location import Location
from eros.store.reader import reading

_MILESTONES = 0.1, 0.25, 0.5, 0.75
_ENDINGS = {".dot": "dot", ".gv": "dot", ".graphml": "graphml"}


def _percentage(text: str) -> float:
    with suppress(ValueError):
        if text.endswith("%") and 0 < (share := float(text[:-1]) / 100) <= 1:
            return share
    raise ValueError(f"{text!r} is not a share of the pages, such as 50%")


@dataclass(frozen=True)
class _GraphSource:
    location: Location
    edges: Annotated[Path | None, path("Read two names a line from here, in place of a crawl.")] = None

    def graph(self, *, beyond: bool = False) -> Graph:
        if self.edges:
            return lists.read_edges(read_saved(self.edges, lists.LIST_BYTES), str(self.edges))
        with reading(self.location) as reader:
            return self._with_pages(reader.graph.pages(beyond=beyond))

    @contextmanager
    def web(self, starts: Sequence[str]) -> Iterator[Web]:
        with nullcontext() if self.edges else reading(self.location) as reader:
            web = StoredWeb(reader, starts) if reader else ListedWeb(self.graph(), starts)
            self._with_pages(web.graph)
            yield web

    def _with_pages(self, graph: Graph) -> Graph:
        if not graph:
            raise ErosError(f"the crawl in {self.location} has no pages yet")
        return graph


_Damping = Annotated[float, number("The chance of following a link.", 1)]
_DAMPING = 0.85


@command_of("rank", short_help="Print each page's PageRank, authority and hub score.")
def rank(
    source: _GraphSource,
    damping: _Damping = _DAMPING,
    iterations: Annotated[int | None, whole("Give PageRank after exactly so many.", 100_000, 0)] = None,
    scores: Annotated[Path | None, path("Re-rank these: a name and a score a line.")] = None,
    alpha: Annotated[
        float | None, number("With --scores, the weight of PageRank.  [default: 0.5]", 1)
    ] = None,
    limit: Annotated[int | None, whole("Print only the best.")] = None,
    as_json: AsJson = False,
) -> None:
    """Prints each page's PageRank, and its worth as an authority and as a hub (HITS)."""
    require("graph", "numpy")
    if alpha is not None and not scores:
        raise UsageError("--alpha needs --scores")
    given = scores and lists.read_scores(read_saved(scores, lists.LIST_BYTES), str(scores))
    graph = source.graph()
    rows: Sequence[Struct]
    if given:
        if unknown := [name for name in given if name not in graph.numbers]:
            say(f"No PageRank for {counted(len(unknown), 'name')} not in the graph, such as {unknown[0]}")
        rows = ranking.blended(graph, given, 0.5 if alpha is None else alpha, damping, iterations)
    else:
        rows = ranking.ranked(graph, damping, iterations)
    if as_json:
        for row in rows[:limit]:
            print_json(row)
    else:
        _write(_rank_table(rows[:limit]))


@command_of("export", short_help="Write the graph as edges, or for Graphviz or Gephi.")
def export(
    source: _GraphSource,
    format: Annotated[str | None, choice("[default: edges, or as --out ends]", formats.FORMATS)] = None,
    by: Annotated[str, choice("What a node is.", ["page", "host"])] = "page",
    collected: Annotated[bool, flag("Leave out links to URLs that are no page of the crawl.")] = False,
    out: Annotated[Path | None, path("Write here, not to the standard output.")] = None,
) -> None:
    """Writes the graph, with each link marked as internal or external to its host."""
    graph = source.graph(beyond=not collected)
    drawing = formats.by_host(graph) if by == "host" else formats.by_page(graph)
    _write(formats.FORMATS[format or _ENDINGS.get(out.suffix.lower() if out else "", "edges")](drawing), out)


@command_of("simulate", short_help="Replay the strategies, and plot how soon each finds what matters.")
def simulate(
    source: _GraphSource,
    strategy: Annotated[
        Sequence[str],
        Option("A name or a dotted path; may be repeated.  [default: all]", "NAME", repeats=True),
    ] = (),
    topic: Annotated[str | None, Option("What the focused strategy looks for.", "WORDS")] = None,
    start: Annotated[
        Sequence[str], Option("Where to begin.  [default: where the crawl or list does]", "URL", repeats=True)
    ] = (),
    max_pages: Annotated[int | None, whole("Stop each replay after so many.")] = None,
    top: Annotated[
        float, Option("The pages that count as top authorities.", "N%", _percentage, show="{:.0%}".format)
    ] = 0.5,
    damping: _Damping = _DAMPING,
    out: Annotated[
        Path | None, path("The plot: SVG, PNG or PDF.  [default: order.svg; none with --json]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Replays the robot's strategies beside two ideal orders, and plots how soon each finds what matters."""
    out = out or (None if as_json else Path("order.svg"))
    require("graph", "numpy", *["matplotlib"] * bool(out))
    if (picture := out.suffix[1:].lower() if out else "svg") not in PICTURES:
        raise UsageError(f"cannot draw {out}: its name must end in .svg, .png or .pdf")
    strategies = _strategies(strategy, topic)
    with source.web(start) as web:
        runs = list(simulation.simulate(web, strategies, top, damping, max_pages))
    if as_json:
        for run in runs:
            print_json(run)
    else:
        _write(_milestones(runs, top))
    if not max_pages and max(len(run.pages) for run in runs[: len(strategies)]) < len(web.graph):
        say(f"No replay reached all {len(web.graph):,} pages: --start says where they begin.")
    if out:
        out.write_bytes(plot(runs, top, picture))
        say(f"The plot is in {out}")


_HELP = "Ranks, exports and replays a crawl's link graph, or an edge list."
command = click.Group("graph", [rank, export, simulate], help=_HELP)


def _strategies(given: Sequence[str], topic: str | None) -> dict[str, Strategy]:
    """The topic goes to the user's own strategies, unless there are none or `focused` is named."""
    names = given or [name for name in STRATEGIES if name != "focused"]
    own = [name for name in names if name not in STRATEGIES]
    topical = [] if topic is None else own if own and "focused" not in names else ["focused"]
    return {name: choose(name, topic if name in topical else None) for name in [*names, *topical]}


def _rank_table(rows: Sequence[Struct]) -> Iterator[str]:
    yield "".join(f"{heading:<13}" for heading in rows[0].__struct_fields__[1:]) + "url"
    for row in rows:
        url, *figures = asdict(row).values()
        yield "".join(f"{figure:<12.6g} " for figure in figures) + printable(url)


def _milestones(runs: Sequence[simulation.Run], top: float) -> Iterator[str]:
    marks = [ceil(share * len(runs[-1].pages)) for share in _MILESTONES]
    width = max(len(run.strategy) for run in runs) + 2

    def line(label: str, left: Iterable[str], right: Iterable[str]) -> str:
        halves = ("".join(f"{cell:>9}" for cell in half) for half in (left, right))
        return f"{printable(label):<{width}}{'   '.join(halves)}"

    yield f"{'':<{width}}{'share of all PageRank':>36}   {f'share of the top {100 * top:g}% authorities':>36}"
    yield line("after pages", *[[f"{mark:,}" for mark in marks]] * 2)
    for run in runs:
        curves = run.pagerank, run.overlap
        shares = ([f"{simulation.after(curve, mark):.1%}" for mark in marks] for curve in curves)
        yield line(run.strategy, *shares)


def _write(lines: Iterable[str], out: Path | None = None) -> None:
    with out.open("wb") if out and out != STANDARD_STREAM else nullcontext(sys.stdout.buffer) as file:
        file.writelines(f"{line}\n".encode() for line in lines)
        file.flush()
