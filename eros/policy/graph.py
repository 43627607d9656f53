"""A link graph in compact arrays."""

from array import array
from collections.abc import Iterable, Iterator


class Graph:
    """Pages are numbered in the order in which they are first named. An edge takes eight bytes."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = list(names)
        self.numbers = {name: number for number, name in enumerate(self.names)}
        self.sources = array("i")
        self.targets = array("i")

    def __len__(self) -> int:
        return len(self.names)

    def number(self, name: str) -> int:
        number = self.numbers.setdefault(name, len(self.names))
        if number == len(self.names):
            self.names.append(name)
        return number

    def link(self, source: str, targets: Iterable[str]) -> None:
        tail = self.number(source)
        for target in targets:
            self.sources.append(tail)
            self.targets.append(self.number(target))

    def edges(self) -> Iterator[tuple[int, int]]:
        return zip(self.sources, self.targets, strict=True)
