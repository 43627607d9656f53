"""Figures in Prometheus's text format."""

from collections.abc import Iterable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple


class Figure(NamedTuple):
    """With a `label`, the value has a number for each of that label's values. None is left out.

    With several labels, its keys are tuples.
    """

    kind: Literal["gauge", "counter"]
    name: str
    meaning: str
    value: float | Mapping[Any, int] | None
    label: str | tuple[str, ...] = ()


gauge, counter = partial(Figure, "gauge"), partial(Figure, "counter")


def exposition(prefix: str, figures: Iterable[Figure], **labels: str) -> str:
    """Every figure also gets the `labels`."""
    from prometheus_client import generate_latest
    from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily

    families = []
    for kind, name, meaning, value, label in figures:
        if value is not None:
            make = GaugeMetricFamily if kind == "gauge" else CounterMetricFamily
            families.append(family := make(prefix + name, meaning, labels=[*labels, *_several(label)]))
            for key, number in value.items() if isinstance(value, Mapping) else [((), value)]:
                family.add_metric([*labels.values(), *_several(key)], number)
    return generate_latest(SimpleNamespace(collect=lambda: families)).decode()


def _several(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names
