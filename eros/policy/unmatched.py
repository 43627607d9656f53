"""Telling the user of selectors that match nothing."""

from collections import Counter
from collections.abc import Iterator

from eros.core.options import RecordOptions
from eros.core.records import Record
from eros.core.text import counted, printable

# Keys of a tally: the pages that selectors were tried on, and before an option, those where it missed.
TRIED = "tried"
_MISSED = "missed "


def misses(record: Record, wanted: RecordOptions) -> list[str]:
    """What a record adds to a tally. Selectors are for web pages, so no other document counts."""
    if not ((wanted.selectors or wanted.field) and record.has_content):
        return []
    if "html" not in (record.content_type or ""):
        return []
    lacking = (f"field {field.name}" for field in wanted.field if field.name not in (record.fields or ()))
    return [TRIED, *(_MISSED + option for option in (*(record.unmatched or ()), *lacking))]


def warnings(tally: Counter[str], wanted: RecordOptions, *, is_sample: bool = False) -> Iterator[str]:
    """A field or --drop is rarely meant for every page, so it is named only if it missed them all.

    Even that proves little if the pages that were read are a small sample of those held.
    """
    tried, (select, drop) = tally[TRIED], (wanted.selectors.select, wanted.selectors.drop)
    pages = f"the {counted(tried, 'page')} read" if tried > 1 else "the page read"
    if select and (missed := tally[_MISSED + "select"]):
        where = f"{missed:,} of {pages}" if missed < tried else pages
        yield printable(f"--select {select!r} matches nothing on {where}, whose content EROS chose itself")
    typed = {f"field {field.name}": f"--field {str(field)!r}" for field in wanted.field}
    for option, named in (typed | ({"drop": f"--drop {drop!r}"} if drop else {})).items():
        if tried and tally[_MISSED + option] == tried and not is_sample:
            yield printable(f"{named} matches nothing on {pages}")
