"""A few facts about each URL that has answered, for counting."""

from collections.abc import Iterator

from msgspec import Struct, json

from eros.runtime.connection import Connection


class Facts(Struct, frozen=True, gc=False):
    """The part of a record that is worth decoding here."""

    url: str
    content_type: str | None = None
    size: int | None = None
    lang: str | None = None


_read_facts = json.Decoder(Facts).decode


def pages(db: Connection) -> Iterator[tuple[Facts, int | None]]:
    """Each page with content, and its depth."""
    rows = db.each("SELECT record, depth FROM records JOIN urls USING (site, id) WHERE twin IS NOT NULL")
    return ((_read_facts(data), depth) for data, depth in rows)


def statuses(db: Connection) -> dict[int | None, int]:
    """Of the last answer for each URL that was asked for; None where none came."""
    rows = db.all(
        """SELECT CASE WHEN state = 'failed' THEN failed_status ELSE status END, count(*)
        FROM urls LEFT JOIN records USING (site, id)
        WHERE state = 'failed' OR checked_at IS NOT NULL GROUP BY 1"""
    )
    return dict(rows)
