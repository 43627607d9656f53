"""What an export needs of the store beyond the reader: where each record stands in the change log."""

from collections.abc import Iterator
from typing import NamedTuple

from eros.runtime.connection import Connection


class Standing(NamedTuple):
    """A record that `may_be_copy` has a twin or a canonical link, so only the reader can tell."""

    key: tuple[int, int]
    url: str
    change: int
    has_content: bool
    may_be_copy: bool


def standings(db: Connection) -> Iterator[Standing]:
    """Of every record, in the order of the keys. No record is decoded."""
    rows = db.each(
        """SELECT site, id, url, change, twin IS NOT NULL, canonical <> id OR EXISTS
            (SELECT 1 FROM records AS other WHERE other.twin = records.twin AND other.id <> records.id)
        FROM records ORDER BY site, id"""
    )
    for site, id, url, change, has_content, may_be_copy in rows:
        yield Standing((site, id), url, change, bool(has_content), bool(may_be_copy))
