"""A blocking connection to a database, whichever engine is behind it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from math import inf
from time import monotonic
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from msgspec import DecodeError

from eros.core.errors import ErosError

P = ParamSpec("P")
T = TypeVar("T")

Row = tuple[Any, ...]
Work = Callable[["Connection"], Any]

# What decoding a stored value raises if its bytes have been damaged.
UNDECODABLE = DecodeError, UnicodeDecodeError
# How much longer a process that is stopping waits for the locks of others, to store what it has in hand.
_GRACE_SECONDS = 2.0


class StorageError(ErosError):
    """The disk or the database has failed us. The transaction changed nothing."""


class Unusable(StorageError):
    """The data at `where` is damaged, another program's, or of a newer version."""

    def __init__(self, where: str, fault: str) -> None:
        super().__init__(where, fault)
        self.where, self.fault = where, fault

    def __str__(self) -> str:
        return f"{self.where} is {self.fault}"


class Locked(StorageError):
    """Another program has held a lock for longer than we would wait."""


class Contended(Exception):
    """Another writer has changed what this work had read. `perform` undoes the work, and calls it again."""


class Connection(ABC):
    """SQL is written as PostgreSQL has it, with `$1` placeholders. A list goes with `= ANY($1)`."""

    # Whether several processes may be writing at the same moment.
    shared = False
    # The file's path, or the URL without its password.
    name: str
    _waits_until = inf

    @abstractmethod
    def execute(self, sql: str, *values: object) -> int:
        """Returns how many rows the statement changed."""

    @abstractmethod
    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> int:
        """Returns how many rows were changed in all."""

    @abstractmethod
    def each(self, sql: str, *values: object) -> Iterator[Row]:
        """Streams the rows of a query."""

    @abstractmethod
    def all(self, sql: str, *values: object) -> list[Row]: ...

    @abstractmethod
    def script(self, sql: str) -> None:
        """Runs any number of statements, which take no values."""

    def gather(self, sql: str, values: Iterable[Sequence[object]]) -> list[list[Row]]:
        """Runs a statement once for each set of values, in one round trip, and returns the rows of each."""
        return [self.all(sql, *each) for each in values]

    def one(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.all(sql, *values)), None)

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row; None if there is no row."""
        row = self.one(sql, *values)
        return row and row[0]

    def exclude(self, subject: str, keys: Iterable[int] = (0,)) -> None:  # noqa: B027
        """Until this transaction ends, others wait here if they name any of the same keys."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[None]:
        """A transaction: all of it or none. Raises StorageError."""

    @abstractmethod
    def reading(self) -> AbstractContextManager[None]:
        """A steady view, however others write meanwhile. Raises StorageError."""

    @abstractmethod
    def perform(self, works: Sequence[Work]) -> list[Any]:
        """Commits each piece of work. One that raises is undone, and its exception is its result."""

    def transact(
        self, function: Callable[Concatenate["Connection", P], T], *args: P.args, **keywords: P.kwargs
    ) -> T:
        """Like `writing`, but it outlasts a deadlock or a restart, by calling `function` again."""
        (outcome,) = self.perform([lambda connection: function(connection, *args, **keywords)])
        if isinstance(outcome, Exception):
            raise outcome
        return cast(T, outcome)

    def stop_waiting(self) -> None:
        """From now on, work soon fails if the database is away or locked. Any thread may call this."""
        self._waits_until = min(self._waits_until, monotonic() + _GRACE_SECONDS)

    @property
    def _is_out_of_patience(self) -> bool:
        return monotonic() > self._waits_until

    def damaged(self, evidence: object) -> Unusable:
        return Unusable(self.name, f"damaged: {evidence}")

    @abstractmethod
    def close(self) -> None: ...
