"""Work that is done a step at a time, so that several pages can take each step together.

Reading a small page runs a lot of code once, and much of the time goes to bringing that code into the
processor's caches. Pages that take each step one after another need a quarter less.
"""

from collections.abc import Generator, Sequence
from itertools import zip_longest
from typing import TypeAlias, TypeVar

T = TypeVar("T")

# It yields between its steps, and returns its result.
Steps: TypeAlias = Generator[None, None, T]

# More jobs than this gain little more by going together.
TOGETHER = 32


def together(jobs: Sequence[Steps[T]]) -> list[T]:
    """Their results. Each takes its first step, then each its second, and so on."""
    results: dict[int, T] = {}

    def run(at: int) -> Steps[None]:
        results[at] = yield from jobs[at]

    for _ in zip_longest(*map(run, range(len(jobs)))):
        pass
    return [results[at] for at in range(len(jobs))]


def alone(job: Steps[T]) -> T:
    return together([job])[0]


def as_steps(result: Steps[T] | T) -> Steps[T]:
    """For what a function has returned, be that its steps or its result."""
    return (yield from result) if isinstance(result, Generator) else result
