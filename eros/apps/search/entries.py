"""Putting a record into the index, and taking it out again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from urllib.parse import unquote

from msgspec import json, msgpack

from eros.apps.search.stems import language_of, stem
from eros.apps.search.words import composed, fold, spellings
from eros.core import urls
from eros.core.records import Record
from eros.core.sections import Section, sections
from eros.runtime.connection import Connection, Row
from eros.store.keys import number, url_key

# A passage's id is its page's, shifted by this, plus its place in the page.
PASSAGE_BITS = 24

# The keys of the URL with key $1, and of the redirects and duplicates that lead to it.
ALIASES = """WITH RECURSIVE aliases (key) AS
    (SELECT $1 UNION SELECT pages.key FROM pages JOIN aliases ON leads_to = aliases.key)"""

# A long section is cut, at the end of a line if it has one, so that a match far down in it still counts.
_PASSAGE = re.compile(r"(?s).{1,2000}\Z|.{200,2000}\n|.{200,2000}\s|.{2000}")
# A definition: a line with just a name, perhaps its kind before and brackets after, and then a sentence.
DEFINITION = re.compile(r"(?m)^(?:\w+ ){0,2}?([\w.]+)(?: ?\(.*)?\n(?=[^\W\d_a-z].*\.(?:\s|$))")
# Shorter ones stay together, since a query takes time for each passage that has its words.
_SHORTEST_ENTRY = 500
_MOST_ANCHOR_TEXTS = 50
# A listing has many lines, and hardly any as long as a sentence.
_LISTING_LINES, _SENTENCE_BYTES, _LISTING_PROSE = 30, 100, 0.15
_RELEASE_NOTES = re.compile(r"(?i)what.?s.?new|change.?log|release.?notes|\brelease[- ]\d")
LISTING_WEIGHT, _RELEASE_NOTES_WEIGHT = 0.6, 0.7
# A word that no text has. It keeps a phrase from running from one heading or link into the next.
_SEPARATOR = "¦"
_COLUMNS = {
    "exact_words": ("own", "elsewhere"),
    "page_words": ("title", "headings", "keywords", "text", "url", "anchors"),
    "title_words": ("title",),
    "passage_words": ("heading", "text"),
}


def key_of(url: str) -> int:
    return url_key(urls.tidy(url))


def enter(db: Connection, record: Record) -> bool:
    """Returns whether the index had anything else for its URL."""
    url, key, fingerprint = record.url, key_of(record.url), blake2b(msgpack.encode(record)).digest()[:8]
    if known := db.one("SELECT id, fingerprint FROM pages WHERE key = $1", key):
        if known[1] == fingerprint:
            return False
        _remove_page(db, known[0])
    title = composed(record.title or "") if record.has_content else None
    onward = record.location or record.duplicate_of
    page = db.value(
        """INSERT INTO pages (key, url, host, port, target, title, leads_to, fingerprint, weight, language)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
        ON CONFLICT (key) DO UPDATE
        SET url = $2, title = $6, leads_to = $7, fingerprint = $8, weight = $9, language = $10
        RETURNING id""",
        *(key, url, urls.host(url), urls.port(url), urls.target(url)),
        *(title, onward and key_of(onward), fingerprint, _weight(record)),
        language_of(record) if record.has_content else None,
    )
    db.many("INSERT OR IGNORE INTO links VALUES ($1, $2, $3)", ((page, *link) for link in _links(record)))
    _note_relinked(db, page)
    if record.has_content:
        db.many(
            "INSERT INTO passages VALUES ($1, $2, $3, $4, $5, $6)",
            (
                (id, number(embedded_text(title or "", path, text)), fragment, path, heading, text)
                for id, (fragment, path, heading, text) in enumerate(_passages(record), page << PASSAGE_BITS)
            ),
        )
        db.execute(
            "INSERT INTO labels VALUES ($1, $2, $3, $4)",
            page,
            composed("\n".join(heading.text for heading in record.headings or ())),
            composed("\n".join([record.description or "", *(record.keywords or ())])),
            _anchor_text(db, key),
        )
        _write_words(db, _word_rows(db, page))
    return True


def update_anchors(db: Connection, most: int) -> None:
    """Gives pages the words by which others now link to them."""
    keys = db.all("DELETE FROM relinked WHERE key IN (SELECT key FROM relinked LIMIT $1) RETURNING key", most)
    for page, key, former in db.all(
        """WITH RECURSIVE onward (key) AS (SELECT key FROM pages WHERE key = ANY($1)
            UNION SELECT leads_to FROM pages JOIN onward USING (key))
        SELECT id, key, anchors FROM onward JOIN pages USING (key) JOIN labels USING (id) ORDER BY id""",
        [key for (key,) in keys],
    ):
        if (anchors := _anchor_text(db, key)) != former:
            _write_words(db, _word_rows(db, page), forget=True)
            db.execute("UPDATE labels SET anchors = $2 WHERE id = $1", page, anchors)
            _write_words(db, _word_rows(db, page))


def embedded_text(title: str, path: str, text: str) -> str:
    """A passage often leaves its subject to the title and the heading above it."""
    return "\n".join(dict.fromkeys([title, *json.decode(path)[-1:], text]))


def url_text(url: str) -> str:
    """What there is to read in a URL."""
    return composed(unquote(url.partition("://")[2] or url))


def compact(db: Connection) -> None:
    for table in _COLUMNS:
        db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")


def passage_range(page: int) -> tuple[int, int]:
    return page << PASSAGE_BITS, ((page + 1) << PASSAGE_BITS) - 1


def _remove_page(db: Connection, page: int) -> None:
    _note_relinked(db, page)
    _write_words(db, _word_rows(db, page), forget=True)
    db.execute("DELETE FROM passages WHERE id BETWEEN $1 AND $2", *passage_range(page))
    db.execute("DELETE FROM labels WHERE id = $1", page)
    db.execute("DELETE FROM links WHERE source = $1", page)


def _weight(record: Record) -> float:
    """An index, a table of contents and release notes name things densely, but another page explains them."""
    lengths = list(map(len, (record.text or "").encode().splitlines()))
    prose = sum(length for length in lengths if length >= _SENTENCE_BYTES)
    if len(lengths) >= _LISTING_LINES and prose < _LISTING_PROSE * sum(lengths):
        return LISTING_WEIGHT
    return _RELEASE_NOTES_WEIGHT if _RELEASE_NOTES.search(f"{urls.path(record.url)} {record.title}") else 1


def _passages(record: Record) -> Iterator[tuple[str, str, str, str]]:
    for section in list(sections(record)) or [Section(record.url, (), record.description or "")]:
        fragment, path = section.url.removeprefix(record.url), json.encode(section.path).decode()
        title = section.path[-1] if section.path else record.title or ""
        for heading, entry in _entries(title, section.body):
            for text in _PASSAGE.findall(entry) or [""]:
                yield fragment, path, heading, text
                heading = ""


def _entries(heading: str, body: str) -> Iterator[tuple[str, str]]:
    """A reference page has many entries under one heading. The name that each defines is a heading too."""
    names, body, start = [composed(heading)], composed(body), 0
    for definition in DEFINITION.finditer(body):
        if definition.start() - start >= _SHORTEST_ENTRY:
            yield "\n".join(names), body[start : definition.start()]
            names, start = [], definition.start()
        names.append(definition[1])
    yield "\n".join(names), body[start:]


def _links(record: Record) -> Iterator[tuple[int, str]]:
    """Every link once without a text, and again with each text that the page lets robots follow."""
    own, followed = key_of(record.url), frozenset(record.followed())
    yield from ((key, "") for key in map(key_of, record.links or ()) if key != own)
    for anchor in record.anchors or ():
        if (url := urls.without_anchor(anchor.url)) in followed and (key := key_of(url)) != own:
            yield key, composed(anchor.text)


def _note_relinked(db: Connection, page: int) -> None:
    targets = db.all(
        """SELECT target FROM links WHERE source = $1 AND text <> ''
        UNION SELECT leads_to FROM pages WHERE id = $1 AND leads_to IS NOT NULL""",
        page,
    )
    db.many("INSERT OR IGNORE INTO relinked VALUES ($1)", targets)


def _anchor_text(db: Connection, key: int) -> str:
    """Each text counts once, or a menu's would outweigh all others."""
    texts = db.all(
        f"""{ALIASES} SELECT text FROM aliases JOIN links ON target = key WHERE text <> ''
        GROUP BY text ORDER BY count(*) DESC, text LIMIT $2""",
        key,
        _MOST_ANCHOR_TEXTS,
    )
    return "\n".join(sorted(text for (text,) in texts))


def _word_rows(db: Connection, page: int) -> dict[str, Sequence[Row]]:
    """What each word table is to hold for a page, from what the other tables have."""
    labels = db.one(
        """SELECT language, url, title, headings, keywords, anchors FROM pages JOIN labels USING (id)
        WHERE id = $1""",
        page,
    )
    if not labels:
        return {}
    language, url = labels[0], spellings(url_text(labels[1]))
    title, headings, keywords, anchors = map(_by_line, labels[2:])
    stored = db.all("SELECT id, heading, text FROM passages WHERE id BETWEEN $1 AND $2", *passage_range(page))
    passages = [(id, _by_line(heading), spellings(text)) for id, heading, text in stored]
    whole = [word for _, heading, text in passages for word in heading + text]
    own, elsewhere = title + headings + keywords + whole, [*url, _SEPARATOR, *anchors]
    stems = {word: stem(word, language) for word in {*own, *elsewhere}}
    db.many("INSERT OR IGNORE INTO vocabulary VALUES ($1, $2)", ((fold(word), word) for word in stems))

    def stemmed(*texts: Iterable[str]) -> list[str]:
        return [" ".join(map(stems.__getitem__, text)) for text in texts]

    return {
        "exact_words": [(page, " ".join(map(fold, own)), " ".join(map(fold, elsewhere)))],
        "page_words": [(page, *stemmed(title, headings, keywords, whole, url, anchors))],
        "title_words": [(page, *stemmed(title))],
        "passage_words": [(id, *stemmed(heading, text)) for id, heading, text in passages],
    }


def _by_line(text: str) -> list[str]:
    return [word for line in text.splitlines() for word in (*spellings(line), _SEPARATOR)]


def _write_words(db: Connection, tables: dict[str, Sequence[Row]], *, forget: bool = False) -> None:
    command = "'delete'" if forget else "NULL"
    for table, rows in tables.items():
        columns = ("rowid", *_COLUMNS[table])
        values = ", ".join("?" * len(columns))
        db.many(f"INSERT INTO {table} ({table}, {', '.join(columns)}) VALUES ({command}, {values})", rows)
