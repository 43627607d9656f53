"""Where a page defines a name such as `work_mem` or `Path.open`, which its words alone do not tell."""

from typing import NamedTuple

from msgspec import json

from eros.apps.search.entries import DEFINITION, passage_range
from eros.apps.search.words import Phrase, spellings
from eros.runtime.connection import Connection

# The words of each part between its dots.
Name = tuple[Phrase, ...]


class Definition(NamedTuple):
    passage: int
    offset: int


def name_of(text: str) -> Name:
    return tuple(tuple(words) for part in text.split(".") if (words := spellings(part)))


def definition(db: Connection, page: int, name: Name) -> Definition | None:
    """The one that gives most of the name. Among equals the title, then a section, then the first entry."""
    first, last = passage_range(page)
    (subject, *_) = db.value("SELECT title FROM pages WHERE id = $1", page).split() or [""]
    found = [(_shared(name, name_of(subject)), True, first, "")]
    for id, path, heading in db.all(
        "SELECT id, path, heading FROM passages WHERE id BETWEEN $1 AND $2 AND heading LIKE $3",
        *(first, last, f"%{'_'.join(name[-1])}%"),
    ):
        for line in heading.splitlines():
            if " " not in line and line.lower().rstrip("_").endswith(name[-1][-1]):
                found.append((_shared(name, name_of(line)), [line] == json.decode(path)[-1:], id, line))
    size, _, id, line = max(found, key=lambda each: each[:2])
    if not size:
        return None
    entries = DEFINITION.finditer(db.value("SELECT text FROM passages WHERE id = $1", id))
    return Definition(id, next((entry.start() for entry in entries if entry[1] == line), 0))


def _shared(one: Name, other: Name) -> int:
    """How many parts they have in common, if one is the other with parts left out at the front."""
    size = min(len(one), len(other))
    return size if size and one[-size:] == other[-size:] else 0
