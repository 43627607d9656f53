"""Conditional requests to the origin, and what a 304 does to the response that the catalog holds."""

from msgspec import json, structs

from eros.core.options import Selectors
from eros.core.responses import Headers, Response
from eros.server.catalog import documents
from eros.server.catalog.results import Kept, ReadResult, Target
from eros.server.walk.parsing import parse

# These were true of the earlier exchange alone, so they go even if the 304 lacks them.
_OF_EXCHANGE = frozenset({"age", "date"})


def stamp_of(response: Response) -> str | None:
    conditions = response.conditions if response.status == 200 else ()
    return json.encode(conditions).decode() if conditions else None


def conditions_in(stamp: str | None) -> Headers:
    return json.decode(stamp, type=Headers) if stamp else ()


def revalidate(target: Target, stored: bytes, not_modified: Response, selectors: Selectors) -> ReadResult:
    """Runs in the worker. The document is parsed again only if the new headers could change its digest."""
    old = documents.response_in(stored)
    lasting = tuple(header for header in old.headers if header[0] not in _OF_EXCHANGE)
    new = structs.replace(old, headers=lasting).updated_by(not_modified)
    if sorted(new.directives) != sorted(old.directives):
        # The body is the one that we hold, so a new digest must not be taken for a notice of an outage.
        return parse(structs.replace(target, status=None), new, selectors, stamp_of(new), dynamic=True)
    return Kept(stamp=stamp_of(new), response=documents.packed(new))
