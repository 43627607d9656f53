"""Finds the strategy that a user names, which may be a class of their own."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import isfinite
from pkgutil import resolve_name
from typing import Any

from eros.core.errors import ErosError, UsageError
from eros.core.options import parse_parts
from eros.policy.graph import Graph
from eros.policy.strategies import STRATEGIES, Strategy


def choose(name: str | None, topic: str | None = None) -> Strategy:
    """One of ours, or a subclass of Strategy by its dotted path. A topic alone means `focused`."""
    name = name or ("opic" if topic is None else "focused")
    if name in STRATEGIES:
        return STRATEGIES[name](topic)
    if "." not in name and ":" not in name:
        raise UsageError(f"{name!r} is no strategy (there are {', '.join(STRATEGIES)}, or a dotted path)")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # Last, so that no file there takes the place of a library.
    with _blaming(UsageError, f"cannot load the strategy {name}"):
        found = resolve_name(name)
        if not (isinstance(found, type) and issubclass(found, Strategy)):
            raise UsageError(f"{name} is not a subclass of eros.policy.strategies.Strategy")
        strategy = found() if topic is None else found(topic)
        strategy.parts = parse_parts(" ".join(strategy.parts))
    _guard(strategy, name)
    return strategy


def _guard(strategy: Strategy, name: str) -> None:
    """A fault in a user's code stops the crawl with one line, before it reaches the store."""

    def check(method: str, checked: Callable[..., object]) -> None:
        original = getattr(strategy, method)

        def guarded(*arguments: Any) -> object:
            with _blaming(ErosError, f"the strategy {name} failed in {method}"):
                return checked(original(*arguments), *arguments)

        setattr(strategy, method, guarded)

    check("scores", lambda scores, *_: {link: _score(score) for link, score in scores.items()})
    check("merge", lambda score, *_: _score(score))
    check("site_score", lambda score, *_: _score(score))
    check("rescore", _one_each)


def _one_each(scores: Any, graph: Graph) -> list[float]:
    if len(scores) != len(graph):
        raise ValueError(f"{len(scores)} scores for {len(graph)} names")
    return list(map(_score, scores))


def _score(value: Any) -> float:
    if not isfinite(value):
        raise ValueError(f"{value} is no score")
    return float(value)


@contextmanager
def _blaming(kind: type[ErosError], what: str) -> Iterator[None]:
    try:
        yield
    except ErosError:
        raise
    except Exception as error:
        raise kind(f"{what}: {type(error).__name__}: {error}") from None
