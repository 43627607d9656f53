"""What a site allows its pages to be used for, as Content-Usage and Content-Signal state it."""

import re
from collections.abc import Iterable, Mapping

PURPOSES = ("search", "ai-use", "train-ai")
HEADERS = ("content-usage", "content-signal")

# Whether each purpose is allowed. The site has said nothing of one that is absent.
Usage = dict[str, bool]

_SIGNAL_NAMES = {"ai-input": "ai-use", "ai-train": "train-ai"}
_PREFERENCE = re.compile(r"(?:^|[,\s])([a-z-]{1,20})\s*=\s*(y|n|yes|no)(?![\w-])")


def read_usage(statement: str) -> Usage:
    """Takes either vocabulary. Of a purpose that is named twice the last counts, as in RFC 9651."""
    said = _PREFERENCE.findall(statement.lower())
    stated = {_SIGNAL_NAMES.get(name, name): answer.startswith("y") for name, answer in said}
    return {purpose: stated[purpose] for purpose in PURPOSES if purpose in stated}


def combined(statements: Iterable[Mapping[str, bool] | None]) -> Usage | None:
    """Where statements disagree, the one that says no wins."""
    if not (given := list(filter(None, statements))):
        return None
    stated = (purpose for purpose in PURPOSES if any(purpose in each for each in given))
    return {purpose: all(each.get(purpose, True) for each in given) for purpose in stated} or None


def in_headers(headers: Iterable[tuple[str, str]]) -> Usage | None:
    return combined([read_usage(value) for name, value in headers if name in HEADERS])


def as_statement(usage: Mapping[str, bool] | None) -> str | None:
    """In the form of a Content-Usage header. A server may have sent any names, so only ours are written."""
    known = combined([usage]) or {}
    return ", ".join(f"{purpose}={'ny'[allowed]}" for purpose, allowed in known.items()) or None
