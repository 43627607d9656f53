"""As much of a published record as an audit needs, so that a shard need not be fetched again for one."""

from hashlib import blake2b
from typing import Self

from msgspec import Struct, json

from eros.core.records import Record
from eros.core.usage import Usage, combined

# A host knows the first four better than whoever read the files that it was given.
_NOT_IN_REST = frozenset({"url", "modified", "size", "content_type", "usage"})
_REST = tuple(name for name in Record.__struct_fields__ if name not in _NOT_IN_REST)


class Fingerprint(Struct, frozen=True, array_like=True, gc=False):
    """`hash` is the record's own, of its title and text. `rest` is a hash of nearly all its fields."""

    url: str
    status: int | None
    title: str | None
    hash: str | None
    usage: Usage | None
    rendered: bool | None
    rest: str

    @classmethod
    def of(cls, record: Record) -> Self:
        fields = json.encode([getattr(record, name) for name in _REST], order="deterministic")
        rest = blake2b(fields, digest_size=8).hexdigest()
        return cls(record.url, record.status, record.title, record.hash, record.usage, record.rendered, rest)


def objection(
    published: Fingerprint, live: Fingerprint, stated: Usage | None, is_comparable: bool
) -> str | None:
    """`stated` is what robots.txt says of the page's use, which the robot adds to the records of every door.

    Records are comparable beyond status and title if the same summarizer made them in the same way. An audit
    runs no scripts, so of a rendered page it can compare neither title nor text.
    """
    names = {"status": "status"} if published.rendered else {"status": "status", "title": "title"}
    if is_comparable and not published.rendered:
        names |= {"hash": "text", "rest": "links or other details"}
    for field, name in names.items():
        if getattr(published, field) != getattr(live, field):
            return f"the feed is stale: it and the site differ in the {name} of {published.url}"
    if combined([published.usage, stated]) != combined([live.usage, stated]):
        return (
            f"the feed and the site differ in the terms of use of {published.url}: "
            "what headers say must also stand in robots.txt"
        )
    return None
