"""The few lines of a passage that show best why it was found, and the way to them."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import repeat
from urllib.parse import quote, unquote

from eros.apps.search.entries import DEFINITION
from eros.apps.search.stems import stem
from eros.apps.search.words import Phrase, Span, located

LENGTH = 240
_LEAD = 60  # characters before the first match
_MOST_PLACES = 60
_LONGEST_WORD = 25  # A cut moves no further than this to fall between words.
# A browser seeks a directive's text within one block, and seldom finds so many words twice in a page.
_QUOTATION = re.compile(r"\S+(?: \S+){0,7}")
_FEWEST_QUOTED = 12  # characters
_DIRECTIVE = ":~:text="


def find(phrases: Collection[Phrase], text: str, language: str) -> dict[Span, Phrase]:
    """Where in the text these phrases of stems are, in order."""
    words, span = located(text)
    stems = tuple(map(stem, words, repeat(language)))
    firsts, longest_first = {phrase[0] for phrase in phrases}, sorted(phrases, key=len, reverse=True)
    found, end = {}, 0
    for at, first in enumerate(stems):
        if first in firsts and at >= end:
            for phrase in longest_first:
                if stems[at : at + len(phrase)] == phrase:
                    end = at + len(phrase)
                    found[span(at, end - 1)] = phrase
                    break
    return found


def best_place(text: str, found: dict[Span, Phrase]) -> int:
    """The offset of the match with the most phrases close behind it. Among equals, a definition's."""
    places = list(found.items())[:_MOST_PLACES]
    names = {definition.end(1): definition.start() for definition in DEFINITION.finditer(text)}

    def merit(span: Span) -> tuple[int, bool]:
        near = {phrase for (start, _), phrase in places if span[0] <= start < span[0] + LENGTH - 2 * _LEAD}
        return len(near), span[1] in names

    start, end = max((span for span, _ in places), key=merit, default=(0, 0))
    return names.get(end, start)


def snippet(text: str, place: int) -> str:
    """One line, around this offset."""
    line = " ".join(text.split())
    start = max(0, min(len(" ".join(text[:place].split())) - _LEAD, len(line) - LENGTH))
    end = start + LENGTH
    if start:
        start = line.find(" ", start, start + _LONGEST_WORD) + 1 or start
    if end < len(line) and (space := line.rfind(" ", end - _LONGEST_WORD, end)) > 0:
        end = space
    return "… " * (start > 0) + line[start:end] + " …" * (end < len(line))


def text_directive(text: str, place: int) -> str:
    """The end of a fragment that takes a browser to this offset of the text, where no id may be."""
    line = text.rfind("\n", 0, place) + 1
    start = line if place - line < _LEAD else max(line, text.rfind(" ", 0, place) + 1)
    quoted = [match[0] for match in _QUOTATION.finditer(text, start)]
    # What follows a short line tells it from a mention of the same words further up.
    parts = quoted[: 1 if len("".join(quoted[:1])) >= _FEWEST_QUOTED and " " in quoted[0] else 2]
    return _DIRECTIVE + ",-".join(quote(part, safe="").replace("-", "%2D") for part in parts)


def split_directive(fragment: str) -> tuple[str, str]:
    """The id in a fragment, and the words that its `text_directive` leads to. Either may be empty."""
    id, _, words = fragment.partition(_DIRECTIVE)
    return unquote(id), unquote(words.replace(",-", " "))


def pieces(text: str, highlights: Sequence[Span]) -> Iterator[tuple[str, bool]]:
    """All of the text, each piece with whether it is highlighted."""
    done = 0
    for start, end in highlights:
        yield text[done:start], False
        yield text[max(start, done) : end], True
        done = end
    yield text[done:], False
