"""The table of records. A record and its place in the change log are written together."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from msgspec import Struct, json

from eros.core.records import Record, read_record
from eros.policy.edits import Edit, edit_between
from eros.policy.outcomes import Arrival, Change
from eros.policy.traps import MOST_REPEATS
from eros.runtime.connection import Connection, Row
from eros.store.keys import Key, by_site, key_of, keys, number
from eros.store.sites import SiteRow


class _RecordRow(Struct, gc=False):
    record: Record | None = None
    content_key: int | None = None
    validators: str | None = None


class RecordRows:
    """Gathers the rows of a batch, so that each statement runs once. `known` are the keys that have records.

    Near duplicates can be told only by their `whole_text`.
    """

    def __init__(self, db: Connection, known: Iterable[Key], whole_text: bool) -> None:
        query = (
            "SELECT site, id, record, content_key, validators FROM records WHERE site = $1 AND id = ANY($2)"
        )
        self._stored = defaultdict[Key, _RecordRow](_RecordRow)
        for rows in db.gather(query, by_site(known)):
            self._stored |= {
                (site, id): _RecordRow(read_record(data), *rest) for site, id, data, *rest in rows
            }
        self._db, self._whole_text = db, whole_text
        self._records, self._validators, self._history, self._replaced = (list[Row]() for _ in range(4))
        self._withheld: list[Key] = []
        self._counts: dict[int, Row] = {}
        self.titles: set[int] = set()

    def held(self, key: Key) -> Record | None:
        return self._stored[key].record

    def keep(self, key: Key, site: SiteRow, arrival: Arrival, change: Change, now: float) -> int:
        """Numbers the change on the site's row. Returns how many more pages the crawl has for it."""
        before = self._stored[key]
        validators = json.encode(arrival.validators).decode() if arrival.validators else None
        if not (record := change.record):
            if validators not in (None, before.validators):
                self._validators.append((*key, validators))
            return 0
        content = record.hash if record.has_content else None
        content_key = number(content) if content else None
        titled = number(record.title or "") if content and record.text and self._whole_text else None
        canonical = keys(record.canonical)[1] if record.canonical else None
        site.change += 1
        site.pages += (more := (content_key is not None) - (before.content_key is not None))
        self._counts[key[0]] = key[0], site.change, site.pages
        found_by = content_key, canonical, arrival.gist, titled
        self._records.append(
            (*key, record.url, site.change, record.status, *found_by, validators, json.encode(record))
        )
        self._stored[key] = _RecordRow(record, content_key, validators)
        if titled:
            self.titles.add(titled)
        if before.content_key is not None:
            self._replaced.append((*key, before.content_key, site.change))
        if change.is_new_content:
            old = before.record if before.content_key is not None else None
            # A page that is there and may no longer be kept leaves nothing of what it said.
            is_withheld = not (content or record.location or (record.status or 0) >= 400)
            edit = json.encode(edit_between(old, record)) if old and not is_withheld else None
            self._history.append((*key, site.change, now, content, edit))
            self._withheld += [key] * is_withheld
        return more

    def save(self) -> None:
        db = self._db
        db.many(
            """INSERT INTO records (site, id, url, change, status, content_key, canonical, gist, titled,
                validators, record)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
            ON CONFLICT (site, id) DO UPDATE SET url = $3, change = $4, status = $5, content_key = $6,
                canonical = $7, gist = $8, titled = $9, validators = $10, record = $11,
                sketched = 0, sketch = NULL""",
            self._records,
        )
        db.many("UPDATE sites SET change = $2, pages = $3 WHERE site = $1", self._counts.values())
        db.many("UPDATE records SET validators = $3 WHERE site = $1 AND id = $2", self._validators)
        db.many(
            "INSERT INTO history (site, id, change, at, hash, edit) VALUES ($1, $2, $3, $4, $5, $6)",
            self._history,
        )
        db.many("UPDATE history SET edit = NULL WHERE site = $1 AND id = $2", self._withheld)
        db.many(
            """INSERT INTO former_keys (site, content_key, change) SELECT $1, $3, $4
            WHERE EXISTS (SELECT 1 FROM records WHERE content_key = $3 AND id <> $2)
            ON CONFLICT (site, content_key) DO UPDATE SET change = $4""",
            self._replaced,
        )
        db.many("DELETE FROM bands WHERE site = $1 AND id = $2", [row[:2] for row in self._replaced])


def held_near(db: Connection, url: str) -> list[tuple[str, int]]:
    """The pages with other content that were stored just before and after this one, with their keys."""
    ours = "FROM records WHERE site = $1 AND id = $2"
    query = f"""SELECT url, content_key FROM records WHERE site = $1
        AND content_key <> (SELECT content_key {ours}) AND change {{}} (SELECT change {ours})
        ORDER BY change {{}} LIMIT 1"""
    sides = query.format(">", "ASC"), query.format("<", "DESC")
    return [(other, key) for side in sides for other, key in db.all(side, *key_of(url))]


def read_edit(stored: bytes | None) -> Edit | None:
    return json.decode(stored, type=Edit) if stored else None


def repeats(db: Connection, arrivals: Collection[Arrival]) -> dict[tuple[int, int], int]:
    """By site and gist, how many other pages have it, as far as that matters. Most have none."""
    gists, ids = defaultdict[int, set[int]](set), defaultdict[int, list[int]](list)
    for arrival in arrivals:
        if arrival.gist is not None:
            site, id = key_of(arrival.url)
            gists[site].add(arrival.gist)
            ids[site].append(id)
    found = db.gather(
        f"""SELECT wanted.value, (SELECT count(*) FROM (SELECT 1 FROM records
            WHERE site = $1 AND gist = wanted.value AND NOT (id = ANY($3)) LIMIT {MOST_REPEATS}) AS others)
        FROM unnest($2::bigint[]) AS wanted (value)
        WHERE (SELECT 1 FROM records WHERE site = $1 AND gist = wanted.value LIMIT 1) = 1""",
        [(site, list(gists[site]), ids[site]) for site in gists],
    )
    return {(site, gist): count for site, rows in zip(gists, found, strict=True) for gist, count in rows}


def sample(db: Connection, site: int, count: int) -> list[str]:
    """The site's page that was read last, and so many more. Ids are hashes, so those lie all over it."""
    pages = """SELECT urls.url FROM records JOIN urls ON urls.site = records.site AND urls.id = records.id
        WHERE records.site = $1 AND content_key IS NOT NULL"""
    latest = db.all(f"{pages} ORDER BY checked_at DESC LIMIT 1", site)
    others = db.all(f"{pages} ORDER BY records.id LIMIT $2", site, count)
    return list(dict.fromkeys(url for (url,) in (*latest, *others)))
