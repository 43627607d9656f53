"""The `Name: value` lines that datagrams and requests are both written in."""

import re
from collections.abc import Iterable

from eros.core.errors import ErosError

_LINE = re.compile(rb"([A-Za-z][A-Za-z0-9-]*): ([ -~]*)")


class Malformed(ErosError):
    """The peer sent something that the protocol does not allow."""


def write_fields(fields: Iterable[tuple[str, object]]) -> bytes:
    """A field whose value is None is left out."""
    return "".join(f"{name}: {value}\n" for name, value in fields if value is not None).encode("ascii")


class Fields:
    """Names that nobody asks for are ignored. Each value is held to a pattern as it is read."""

    def __init__(self, text: bytes) -> None:
        self._values: dict[str, list[str]] = {}
        for line in text.splitlines():
            if not (field := _LINE.fullmatch(line)):
                raise Malformed("a line is not of the form 'Name: value'")
            self._values.setdefault(field[1].decode(), []).append(field[2].decode())

    def every(self, name: str, pattern: str = ".*") -> list[str]:
        values = self._values.get(name, [])
        if not all(re.fullmatch(pattern, value) for value in values):
            raise Malformed(f"{name} has a bad value")
        return values

    def optional(self, name: str, pattern: str = ".*") -> str | None:
        values = self.every(name, pattern)
        if len(values) > 1:
            raise Malformed(f"{name} is given twice")
        return values[0] if values else None

    def required(self, name: str, pattern: str = ".*") -> str:
        if (value := self.optional(name, pattern)) is None:
            raise Malformed(f"{name} is missing")
        return value
