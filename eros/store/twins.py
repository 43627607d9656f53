"""Duplicates. Writing gives each page a key; which page of a key is the original is worked out on reading."""

from collections.abc import Collection
from functools import lru_cache

from msgspec import json

from eros.core import urls
from eros.core.records import Record
from eros.policy.duplicates import alike, are_separate_items, bands, overlaps, sketch
from eros.runtime.connection import Connection
from eros.store.keys import keys

# On a site with one title and a heavy template, very many pages share a band.
_CANDIDATES = 20
_CANONICAL_HOPS = 5


def pair(db: Connection, titles: Collection[int]) -> None:
    """Gives near twins one key. A page is sketched only once another has its title, which few ever do."""
    if not titles:
        return
    db.exclude("titles", titles)  # Or two robots could each store a twin, unseen by the other.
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
            """SELECT twin, sketch, site, id FROM bands JOIN records USING (site, id)
            WHERE band = $1 AND sketched = 1 LIMIT $2""",
            band,
            _CANDIDATES,
        )
    )
    twins = (
        key
        for key, other, *place in candidates
        if alike(own, other) and not are_separate_items(record, _record(db, *place))
    )
    twin = next(twins, None)
    db.execute(
        "UPDATE records SET sketched = 1, sketch = $3, twin = coalesce($4, twin) WHERE site = $1 AND id = $2",
        site,
        id,
        own,
        twin,
    )
    if twin is None:  # A twin of a twin may be nothing like the first.
        rows = [(site, id, band) for band in own_bands]
        db.many("INSERT INTO bands (site, id, band) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", rows)


def _record(db: Connection, site: int, id: int) -> Record:
    data = db.value("SELECT record FROM records WHERE site = $1 AND id = $2", site, id)
    return json.decode(data, type=Record)


class Originals:
    """Tells which page each duplicate gives way to. Good for one steady view of the store."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self.leaders = lru_cache(maxsize=4096)(self._leaders)

    def of(self, record: Record, twin: int) -> str:
        """The URL of the page that stands for this one, which may be its own."""
        first = url = self.leaders(twin)[0]
        seen = {url}
        page = record if url == record.url else self._page(url)[0]
        while len(seen) <= _CANONICAL_HOPS and page and (target := self._canonical(page)) not in (None, url):
            assert target
            if target in seen:
                return first
            seen.add(url := target)
            page = self._page(url)[0]
        return url

    def _leaders(self, twin: int) -> list[str]:
        """The original among the pages with this key, and the runner-up."""
        found = self._db.all(
            """SELECT url FROM records WHERE twin = $1
            ORDER BY id IN (SELECT canonical FROM records WHERE twin = $1 AND canonical IS NOT NULL) DESC,
                length(url), url
            LIMIT 2""",
            twin,
        )
        return [url for (url,) in found]

    def _canonical(self, page: Record) -> str | None:
        """A canonical link is believed only if we hold its page, and this is plainly a variant of it."""
        if not page.canonical or urls.tidy(page.canonical) == page.url:
            return None
        target, twin = self._page(page.canonical)
        if target and twin is not None:
            texts = page.text or "", target.text or ""
            # A template may give every page one title, and one canonical link.
            same_title = page.title is not None and page.title == target.title
            if (same_title and overlaps(*texts)) or alike(*map(sketch, texts)):
                return self.leaders(twin)[0]
        return None

    def _page(self, url: str) -> tuple[Record | None, int | None]:
        row = self._db.one("SELECT record, twin FROM records WHERE site = $1 AND id = $2", *keys(url))
        return (json.decode(row[0], type=Record), row[1]) if row else (None, None)
