"""A record under its site's terms of use."""

from msgspec.structs import replace

from eros.core.records import Record
from eros.core.robots import Robots
from eros.core.usage import combined

# What a crawler needs to go on, and nothing of what the page says.
_KEPT = (
    *("url", "status", "via", "fetched_at", "location", "content_type", "size", "modified"),
    *("robots", "canonical", "refresh", "links", "nofollow", "usage"),
)


def under_terms(record: Record, robots: Robots, robot: str, purpose: str | None = None) -> Record:
    """Adds what robots.txt says to the record's `usage`. If that forbids the purpose, the content goes."""
    if record.verdict or (record.status or 0) >= 400:
        return record
    if stated := robots.usage(record.url, robot):
        record = replace(record, usage=combined([record.usage, stated]))
    if not (purpose and record.usage) or record.usage.get(purpose, True) or record.location:
        return record
    refusal = record.skipped or f"the site's terms of use say no to {purpose}"
    return Record(**{name: getattr(record, name) for name in _KEPT}, skipped=refusal)
