"""Failures that are expected, as opposed to bugs."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class ErosError(Exception):
    """Something that a user can put right. Its message is one line that names the cause."""


class UsageError(ErosError):
    """What the user asked for makes no sense as given."""


@contextmanager
def writing_to(path: PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ErosError(f"cannot write {path}: {error.strerror}") from None
