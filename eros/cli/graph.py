"""`eros graph`."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from math import ceil
from pathlib import Path
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import asdict

from eros.apps.graph import formats, lists, ranking, simulation
from eros.apps.graph.plot import PICTURES, plot
from eros.apps.graph.webs import ListedWeb, StoredWeb, Web
from eros.cli.config import STANDARD_STREAM, Parsed, number, option, options, read_saved, whole
from eros.cli.store_options import json_option, read_location, store_options
from eros.cli.strategy_options import choose
from eros.cli.terminal import print_json, say
from eros.core.errors import ErosError, UsageError
from eros.core.extras import require
from eros.core.text import counted, printable
from eros.policy.graph import Graph
from eros.policy.strategies import STRATEGIES, Strategy
from eros.store.graph import link_graph
from eros.store.reader import reading

_FILE = click.Path(path_type=Path)
_MILESTONES = 0.1, 0.25, 0.5, 0.75
_ENDINGS = {".dot": "dot", ".gv": "dot", ".graphml": "graphml"}


def _percentage(text: str) -> float:
    try:
        if text.endswith("%") and 0 < (share := float(text[:-1]) / 100) <= 1:
            return share
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a share of the pages, such as 50%")


_source = options(
    store_options,
    option("--edges", "Read two names a line from here, in place of a crawl.", type=_FILE, metavar="FILE"),
)
_damping = option("--damping", "The chance of following a link.", type=number(1), default="0.85")


@click.group("graph")
def command() -> None:
    """Ranks, exports and replays a crawl's link graph, or an edge list."""


@command.command(short_help="Print each page's PageRank, authority and hub score.")
@_source
@_damping
@option("--iterations", "Give PageRank after exactly so many.", type=whole(100_000, 0))
@option("--scores", "Re-rank these: a name and a score a line.", type=_FILE, metavar="FILE")
@option("--alpha", "With --scores, the weight of PageRank.  [default: 0.5]", type=number(1))
@option("--limit", "Print only the best.", type=whole())
@json_option
def rank(
    damping: float, iterations: int | None, scores: Path | None, alpha: float | None, **params: Any
) -> None:
    """Prints each page's PageRank, and its worth as an authority and as a hub (HITS)."""
    require("graph", "numpy")
    if alpha is not None and not scores:
        raise UsageError("--alpha needs --scores")
    given = scores and lists.read_scores(read_saved(scores, lists.LIST_BYTES), str(scores))
    graph = _graph(params)
    rows: Sequence[Struct]
    if given:
        if strangers := [name for name in given if name not in graph.numbers]:
            say(f"No PageRank for {counted(len(strangers), 'name')} not in the graph, such as {strangers[0]}")
        rows = ranking.blended(graph, given, 0.5 if alpha is None else alpha, damping, iterations)
    else:
        rows = ranking.ranked(graph, damping, iterations)
    if params["as_json"]:
        for row in rows[: params["limit"]]:
            print_json(row)
    else:
        _write(_rank_table(rows[: params["limit"]]))


@command.command(short_help="Write the graph as edges, or for Graphviz or Gephi.")
@_source
@option("--format", "[default: edges, or as --out ends]", type=click.Choice(list(formats.FORMATS)))
@option("--by", "What a node is.", type=click.Choice(["page", "host"]), default="page")
@option("--collected", "Leave out links to URLs that are no page of the crawl.", is_flag=True)
@option("--out", "Write here, not to the standard output.", type=_FILE, metavar="FILE")
def export(format: str | None, by: str, collected: bool, out: Path | None, **params: Any) -> None:
    """Writes the graph, with each link marked as internal or external to its host."""
    graph = _graph(params, beyond=not collected)
    drawing = formats.by_host(graph) if by == "host" else formats.by_page(graph)
    _write(formats.FORMATS[format or _ENDINGS.get(out.suffix.lower() if out else "", "edges")](drawing), out)


@command.command(short_help="Replay the strategies, and plot how soon each finds what matters.")
@_source
@option(
    "--strategy", "A name or a dotted path; may be repeated.  [default: all]", multiple=True, metavar="NAME"
)
@option("--topic", "What the focused strategy looks for.", metavar="WORDS")
@option("--start", "Where to begin.  [default: where the crawl or list does]", multiple=True, metavar="URL")
@option("--max-pages", "Stop each replay after so many.", type=whole())
@option("--top", "The pages that count as top authorities.", type=Parsed("N%", _percentage), default="50%")
@_damping
@option(
    "--out", "The plot: SVG, PNG or PDF.  [default: order.svg; none with --json]", type=_FILE, metavar="FILE"
)
@json_option
def simulate(strategy: Sequence[str], topic: str | None, top: float, out: Path | None, **params: Any) -> None:
    """Replays the robot's strategies beside two ideal orders, and plots how soon each finds what matters."""
    out = out or (None if params["as_json"] else Path("order.svg"))
    require("graph", "numpy", *["matplotlib"] * bool(out))
    if (picture := out.suffix[1:].lower() if out else "svg") not in PICTURES:
        raise UsageError(f"cannot draw {out}: its name must end in .svg, .png or .pdf")
    strategies = _strategies(strategy, topic)
    with _web(params) as web:
        runs = list(simulation.simulate(web, strategies, top, params["damping"], params["max_pages"]))
    if params["as_json"]:
        for run in runs:
            print_json(run)
    else:
        _write(_milestones(runs, top))
    if not params["max_pages"] and max(len(run.pages) for run in runs[: len(strategies)]) < len(web.graph):
        say(f"No replay reached all {len(web.graph):,} pages: --start says where they begin.")
    if out:
        out.write_bytes(plot(runs, top, picture))
        say(f"The plot is in {out}")


def _strategies(given: Sequence[str], topic: str | None) -> dict[str, Strategy]:
    """The topic goes to the user's own strategies, unless there are none or `focused` is named."""
    names = given or [name for name in STRATEGIES if name != "focused"]
    own = [name for name in names if name not in STRATEGIES]
    topical = [] if topic is None else own if own and "focused" not in names else ["focused"]
    return {name: choose(name, topic if name in topical else None) for name in [*names, *topical]}


def _listed(path: Path) -> Graph:
    return lists.read_edges(read_saved(path, lists.LIST_BYTES), str(path))


def _graph(params: Mapping[str, Any], *, beyond: bool = False) -> Graph:
    if params["edges"]:
        return _listed(params["edges"])
    with reading(read_location(params)) as reader:
        return _with_pages(link_graph(reader, beyond=beyond), params)


@contextmanager
def _web(params: Mapping[str, Any]) -> Iterator[Web]:
    if params["edges"]:
        yield ListedWeb(_listed(params["edges"]), params["start"])
    else:
        with reading(read_location(params)) as reader:
            web = StoredWeb(reader, params["start"])
            _with_pages(web.graph, params)
            yield web


def _with_pages(graph: Graph, params: Mapping[str, Any]) -> Graph:
    if not graph:
        raise ErosError(f"the crawl in {read_location(params)} has no pages yet")
    return graph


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
        yield line(
            run.strategy, *([f"{simulation.after(curve, mark):.1%}" for mark in marks] for curve in curves)
        )


def _write(lines: Iterable[str], out: Path | None = None) -> None:
    with out.open("wb") if out and out != STANDARD_STREAM else nullcontext(sys.stdout.buffer) as file:
        file.writelines(f"{line}\n".encode() for line in lines)
        file.flush()
