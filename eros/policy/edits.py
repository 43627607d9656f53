"""What changed between two versions of a page, in a size that can be kept for every change."""

from itertools import islice, takewhile
from operator import eq

from msgspec import Struct

from eros.core.records import Record

_LINES = 3
_CHARACTERS = 200
_LEAD = 40


class Edit(Struct, frozen=True, omit_defaults=True):
    """`removed` and `added` are the first lines that differ, and `more` counts the others."""

    former_title: str | None = None
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    more: int = 0


def edit_between(old: Record, new: Record) -> Edit:
    """Lines are compared as sets, which takes linear time and does not see one move."""
    former_title = (old.title or "")[:_CHARACTERS] or None
    if not new.has_content:
        return Edit(former_title)
    before, after = _lines(old), _lines(new)
    removed, added = (
        [line for line in before if line not in after],
        [line for line in after if line not in before],
    )
    pairs = zip(removed[:_LINES], added, strict=False)
    starts = [sum(takewhile(bool, map(eq, *pair))) for pair in pairs] + [0] * _LINES
    return Edit(
        former_title if old.title != new.title else None,
        tuple(islice(map(_excerpt, removed, starts), _LINES)),
        tuple(islice(map(_excerpt, added, starts), _LINES)),
        len(removed[_LINES:]) + len(added[_LINES:]),
    )


def _lines(record: Record) -> dict[str, None]:
    values = (f"{name}: {value}" for name, value in (record.fields or {}).items())
    return dict.fromkeys([*values, *(record.text or "").splitlines()])


def _excerpt(line: str, differs_at: int) -> str:
    start = max(differs_at - _LEAD, 0) if len(line) > _CHARACTERS else 0
    return "…" * bool(start) + line[start : start + _CHARACTERS] + "…" * (len(line) > start + _CHARACTERS)
