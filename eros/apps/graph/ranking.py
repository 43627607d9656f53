"""The rows of `eros graph rank`, best first."""

from collections.abc import Mapping

from msgspec import Struct

from eros.policy import rank
from eros.policy.graph import Graph


class Ranked(Struct, frozen=True, gc=False):
    url: str
    pagerank: float
    authority: float
    hub: float


class Blended(Struct, frozen=True, gc=False):
    """`score` is the blend of the `given` score and PageRank."""

    url: str
    score: float
    given: float
    pagerank: float


def ranked(graph: Graph, damping: float, iterations: int | None = None) -> list[Ranked]:
    authorities, hubs = rank.hits(graph.sources, graph.targets, len(graph))
    columns = graph.names, _pagerank(graph, damping, iterations), authorities.tolist(), hubs.tolist()
    return sorted(map(Ranked, *columns), key=lambda row: (-row.pagerank, len(row.url), row.url))


def blended(
    graph: Graph, scores: Mapping[str, float], alpha: float, damping: float, iterations: int | None
) -> list[Blended]:
    """A name that is not in the graph has no rank."""
    ranks = dict(zip(graph.names, _pagerank(graph, damping, iterations), strict=True))
    return [
        Blended(name, score, scores[name], ranks.get(name, 0.0))
        for name, score in rank.blend(scores, ranks, alpha).items()
    ]


def _pagerank(graph: Graph, damping: float, iterations: int | None) -> list[float]:
    ranks = rank.pagerank(graph.sources, graph.targets, len(graph), damping=damping, iterations=iterations)
    return list(ranks.tolist())
