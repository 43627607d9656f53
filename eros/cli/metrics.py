"""Figures in Prometheus's text format."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Literal, NamedTuple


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
    from prometheus_client.registry import Collector

    class Once(Collector):
        def collect(self) -> Iterator[Any]:
            for kind, name, meaning, value, label in figures:
                make = GaugeMetricFamily if kind == "gauge" else CounterMetricFamily
                family = make(prefix + name, meaning, labels=[*labels, *filter(None, [label])])
                if value is not None:
                    for key, number in value.items() if isinstance(value, Mapping) else [("", value)]:
                        family.add_metric([*labels.values(), key], number)
                    yield family

    return generate_latest(Once()).decode()
