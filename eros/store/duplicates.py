"""Duplicates. Writing gives each page a key; which page of a key is the original is worked out on reading."""

from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

from eros.core import urls
from eros.core.records import Record, read_record
from eros.policy.duplicates import alike, are_separate_items, bands, have_other_values, overlaps, sketch
from eros.runtime.connection import Connection
from eros.store.keys import keys

# On a site with one title and a heavy template, very many pages share a band.
_CANDIDATES = 20
_CANONICAL_HOPS = 5
# The keys of the pages whose canonical link names another record.
_NAMING = """SELECT page.content_key FROM records AS named CROSS JOIN records AS page
    WHERE page.canonical = named.id AND page.canonical <> page.id AND page.content_key IS NOT NULL"""


def pair(db: Connection, titles: Collection[int]) -> None:
    """Gives near duplicates one key. A page is sketched only once another has its title, as few do."""
    if not titles:
        return
    db.exclude("titles", titles)  # Or two robots could each store a duplicate, unseen by the other.
    for site, id in db.all(
        """SELECT site, id FROM records AS page WHERE titled = ANY($1) AND sketched = 0
            AND (SELECT 1 FROM records WHERE titled = page.titled AND id <> page.id LIMIT 1) = 1""",
        list(titles),
    ):
        _pair(db, site, id)


def _pair(db: Connection, site: int, id: int) -> None:
    record = _record(db, site, id)
    own = sketch(record.text or "")
    own_bands = bands(record.title or "", own)
    candidates = (
        candidate
        for band in own_bands
        for candidate in db.all(
            """SELECT content_key, sketch, site, id FROM bands JOIN records USING (site, id)
            WHERE band = $1 AND sketched = 1 LIMIT $2""",
            band,
            _CANDIDATES,
        )
    )
    matches = (
        key
        for key, other, *place in candidates
        if alike(own, other) and not are_separate_items(record, _record(db, *place))
    )
    key = next(matches, None)
    db.execute(
        """UPDATE records SET sketched = 1, sketch = $3, content_key = coalesce($4, content_key)
        WHERE site = $1 AND id = $2""",
        *(site, id, own, key),
    )
    if key is None:  # A duplicate of a duplicate may be nothing like the first.
        rows = [(site, id, band) for band in own_bands]
        db.many("INSERT INTO bands (site, id, band) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", rows)


def _record(db: Connection, site: int, id: int) -> Record:
    data = db.value("SELECT record FROM records WHERE site = $1 AND id = $2", site, id)
    return read_record(data)


class Originals:
    """Tells which page each duplicate gives way to. Good for one steady view of the store."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._leader = lru_cache(maxsize=4096)(self._find_leader)

    def of(self, record: Record, key: int) -> str:
        """The URL of the page that stands for this one, which may be its own."""
        first = url = self._leader(key)
        seen = {url}
        page = record if url == record.url else self._page(url)[0]
        while len(seen) <= _CANONICAL_HOPS and page and (target := self._canonical(page)) not in (None, url):
            assert target
            if target in seen:
                return first
            seen.add(url := target)
            page = self._page(url)[0]
        return url

    def unsettled(self, since: Mapping[int, int]) -> Iterator[tuple[int, int, int]]:
        """The site, id and change of each page that may have another original than it had.

        `since` has a change for each site that has had later ones.
        """
        waiting = {key for site, change in since.items() for key in self._disturbed(site, change)}
        done = set[int]()
        while waiting:
            done.add(key := waiting.pop())
            yield from self._db.each("SELECT site, id, change FROM records WHERE content_key = $1", key)
            waiting |= {
                each for (each,) in self._db.each(f"{_NAMING} AND named.content_key = $1", key)
            } - done

    def _disturbed(self, site: int, change: int) -> Iterator[int]:
        """The keys that a changed page has left or may now decide, and those of the pages that name one."""
        for (key,) in self._db.each(
            f"""SELECT content_key FROM former_keys WHERE site = $1 AND change > $2
            UNION {_NAMING} AND named.site = $1 AND named.change > $2""",
            site,
            change,
        ):
            yield key
        for key, url, has_canonical in self._db.each(
            """SELECT content_key, url, canonical IS NOT NULL FROM records AS page
            WHERE site = $1 AND change > $2
                AND EXISTS (SELECT 1 FROM records WHERE content_key = page.content_key AND id <> page.id)""",
            site,
            change,
        ):
            if has_canonical or url == self._leader(key):
                yield key

    def _find_leader(self, key: int) -> str:
        """The original among the pages with this key."""
        url: str = self._db.value(
            """SELECT url FROM records WHERE content_key = $1
            ORDER BY id IN (SELECT canonical FROM records WHERE content_key = $1 AND canonical IS NOT NULL)
                DESC, length(url), url
            LIMIT 1""",
            key,
        )
        return url

    def _canonical(self, page: Record) -> str | None:
        """A canonical link is believed only if we hold its page, and this is plainly a variant of it."""
        if not page.canonical or urls.tidy(page.canonical) == page.url:
            return None
        target, key = self._page(page.canonical)
        if target and key is not None and not have_other_values(page, target):
            texts = page.text or "", target.text or ""
            # A template may give every page one title, and one canonical link.
            same_title = page.title is not None and page.title == target.title
            if (same_title and overlaps(*texts)) or alike(*map(sketch, texts)):
                return self._leader(key)
        return None

    def _page(self, url: str) -> tuple[Record | None, int | None]:
        row = self._db.one("SELECT record, content_key FROM records WHERE site = $1 AND id = $2", *keys(url))
        return (read_record(row[0]), row[1]) if row else (None, None)
