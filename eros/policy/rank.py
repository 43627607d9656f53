"""What the link graph says of each page. Pages are the numbers below `size`; a repeated edge counts once."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import repeat
from operator import itemgetter
from typing import TYPE_CHECKING, TypeVar

from eros.core.extras import require

if TYPE_CHECKING:
    import numpy
    from numpy.typing import ArrayLike, NDArray

    Pages = NDArray[numpy.int64]
    Scores = NDArray[numpy.float64]

Name = TypeVar("Name")

# Scores are at rest when a step moves them by less than this, all told.
_AT_REST = 1e-10
# Undamped ranks can circle for ever. The usual damping is at rest within 150 steps.
_MOST_STEPS = 1000


def pagerank(
    sources: ArrayLike,
    targets: ArrayLike,
    size: int,
    *,
    damping: float = 0.85,
    iterations: int | None = None,
) -> Scores:
    """Ranks that sum to 1, after exactly so many `iterations` or else at rest.

    `damping` is the chance of following a link. Ranks start equal.
    """
    tails, heads = _edges(sources, targets, size)
    import numpy

    if not size:
        return numpy.zeros(0)
    ranks = _shares(numpy.ones(size))
    passed_on = damping / numpy.bincount(tails, minlength=size).clip(min=1)
    for _ in range(_MOST_STEPS if iterations is None else iterations):
        linked = _gather(ranks * passed_on, tails, heads)
        # What no link carried, from jumps and dead ends alike, is spread over all pages.
        before, ranks = ranks, linked + (1 - linked.sum()) / size
        if iterations is None and abs(ranks - before).sum() < _AT_REST:
            break
    return ranks


def hits(sources: ArrayLike, targets: ArrayLike, size: int) -> tuple[Scores, Scores]:
    """Each page's worth as an authority, and as a hub. Both sum to 1."""
    tails, heads = _edges(sources, targets, size)
    import numpy

    if not size:
        return numpy.zeros(0), numpy.zeros(0)
    hubs = _shares(numpy.ones(size))
    for _ in range(_MOST_STEPS):
        authorities = _shares(_gather(hubs, tails, heads))
        before, hubs = hubs, _shares(_gather(authorities, heads, tails))
        if abs(hubs - before).sum() < _AT_REST:
            break
    return authorities, hubs


def blend(scores: Mapping[Name, float], ranks: Mapping[Name, float], alpha: float) -> dict[Name, float]:
    """`(1 - alpha) * score + alpha * rank`, best first, each as a share of the largest among those scored."""
    top_score = max(map(abs, scores.values()), default=0.0) or 1.0
    top_rank = max(map(ranks.get, scores, repeat(0.0)), default=0.0) or 1.0
    blended = {
        name: (1 - alpha) * score / top_score + alpha * ranks.get(name, 0.0) / top_rank
        for name, score in scores.items()
    }
    return dict(sorted(blended.items(), key=itemgetter(1), reverse=True))


def _edges(sources: ArrayLike, targets: ArrayLike, size: int) -> tuple[Pages, Pages]:
    require("graph", "numpy")
    import numpy

    edges = numpy.sort(numpy.asarray(sources, numpy.int64) * size + numpy.asarray(targets, numpy.int64))
    return numpy.divmod(edges[numpy.diff(edges, prepend=-1) > 0], size)


def _gather(scores: Scores, tails: Pages, heads: Pages) -> Scores:
    """For each page, the sum of the scores at the tails of the edges that lead to it."""
    import numpy

    return numpy.bincount(heads, scores[tails], len(scores)).astype(float, copy=False)


def _shares(scores: Scores) -> Scores:
    total = float(scores.sum())
    return scores / total if total else scores + 1 / len(scores)
