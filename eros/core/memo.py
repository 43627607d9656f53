"""Remembered results, for the functions that are asked about every word or link."""

from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")

# The `longest` for keys that are URLs.
LONG_URL = 200


class Memo(dict[str, _Result]):
    """Quicker than `lru_cache`, and bounded in bytes too, since it forgets long keys at once."""

    def __init__(self, function: Callable[[str], _Result], size: int, longest: int = 80) -> None:
        self._longest = longest
        self._size = size
        self._function = function

    def __missing__(self, key: str) -> _Result:
        result = self._function(key)
        if len(key.encode(errors="replace")) <= self._longest:
            if len(self) >= self._size:
                self.clear()
            self[key] = result
        return result
