"""What a benchmark reports."""

from typing import NamedTuple


class Figure(NamedTuple):
    """`value` is to reach `target`, or to stay within it if that is a `ceiling`. Some have no target."""

    name: str
    value: float
    target: float | None
    detail: str
    unit: str = "×"
    ceiling: bool = False

    @property
    def is_met(self) -> bool:
        if self.target is None:
            return True
        return self.value <= self.target if self.ceiling else self.value >= self.target

    def __str__(self) -> str:
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        verdict, target = "", "no target"
        if self.target is not None:
            verdict = "met" if self.is_met else "MISSED"
            target = f"{'at most' if self.ceiling else 'at least'} {self.target:g}{self.unit}"
        return f"{verdict:7}{self.name}: {value}{self.unit} ({target})\n{'':9}{self.detail}"


class Unmeasurable(Exception):
    """A side did not do the whole job, or this machine lacks something."""
