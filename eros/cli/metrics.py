"""Figures in Prometheus's text format."""

from collections.abc import Iterable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Literal, NamedTuple


class Figure(NamedTuple):
    """With a `label`, the value has a number for each of that label's values. None is left out."""

    kind: Literal["gauge", "counter"]
    name: str
    meaning: str
    value: float | Mapping[str, int] | None
    label: str = ""


gauge, counter = partial(Figure, "gauge"), partial(Figure, "counter")


def exposition(prefix: str, figures: Iterable[Figure], **labels: str) -> str:
    """Every figure also gets the `labels`."""
    from prometheus_client import generate_latest
    from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily

    families = []
    for kind, name, meaning, value, label in figures:
        if value is not None:
            make = GaugeMetricFamily if kind == "gauge" else CounterMetricFamily
            families.append(family := make(prefix + name, meaning, labels=[*labels, *filter(None, [label])]))
            for key, number in value.items() if isinstance(value, Mapping) else [("", value)]:
                family.add_metric([*labels.values(), key], number)
    return generate_latest(SimpleNamespace(collect=lambda: families)).decode()
