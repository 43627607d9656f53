"""Conditional requests to the origin, and what a 304 does to the response that the catalog holds."""

from msgspec import json, structs

from eros.core.options import Selectors
from eros.core.responses import Headers, Response
from eros.server import shelf
from eros.server.reading import Kept, Outcome, Target, parse

# The headers that a digest's fingerprint depends on, and that a 304 may change.
_IN_DIGEST = ("x-robots-tag", "link", "refresh")
# These describe the body that we hold. In a 304 they are apt to be a framework's defaults.
_OF_BODY = frozenset({"content-length", "content-type"})
# These were true of the earlier exchange alone, so they go even if the 304 lacks them.
_OF_EXCHANGE = frozenset({"age", "date"})


def stamp_of(response: Response) -> str | None:
    conditions = response.conditions if response.status == 200 else ()
    return json.encode(conditions).decode() if conditions else None


def conditions_in(stamp: str | None) -> Headers:
    return json.decode(stamp, type=Headers) if stamp else ()


def may_change_digest(not_modified: Response) -> bool:
    return any(name in _IN_DIGEST for name, _ in not_modified.headers)


def revalidate(target: Target, shelved: bytes, not_modified: Response, selectors: Selectors) -> Outcome:
    """Runs in the worker. The document is parsed again only if the new headers could change its digest."""
    old = shelf.response_in(shelved)
    new = _updated(old, not_modified)
    if any(new.header_values(name) != old.header_values(name) for name in _IN_DIGEST):
        # The body is the one that we hold, so a new digest must not be taken for a notice of an outage.
        return parse(structs.replace(target, status=None), new, selectors, stamp_of(new), dynamic=True)
    return Kept(stamp=stamp_of(new), response=shelf.packed(new))


def _updated(held: Response, not_modified: Response) -> Response:
    """RFC 9111, section 3.2: each header of the 304 replaces all of that name."""
    given = [header for header in not_modified.headers if header[0] not in _OF_BODY]
    replaced = _OF_EXCHANGE | {name for name, _ in given}
    kept = [header for header in held.headers if header[0] not in replaced]
    return structs.replace(held, headers=(*kept, *given))
