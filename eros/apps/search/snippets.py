"""The few lines of a passage that show best why it was found."""

from collections.abc import Iterator, Sequence

from eros.apps.search.words import Phrase, Span, find, words

LENGTH = 240
_LEAD = 60  # characters before the first match
_MOST_PLACES = 60
_LONGEST_WORD = 25  # A cut moves no further than this to fall between words.


def snippet(text: str, phrases: Sequence[Phrase]) -> str:
    """One line, around the place that has the most of the phrases."""
    line = " ".join(text.split())
    found = [(start, words(line[start:end])) for start, end in find(phrases, line)[:_MOST_PLACES]]

    def variety(first: int) -> int:
        return len({phrase for start, phrase in found if first <= start < first + LENGTH - 2 * _LEAD})

    best = max((start for start, _ in found), key=variety, default=0)
    start = max(0, min(best - _LEAD, len(line) - LENGTH))
    end = start + LENGTH
    if start:
        start = line.find(" ", start, start + _LONGEST_WORD) + 1 or start
    if end < len(line) and (space := line.rfind(" ", end - _LONGEST_WORD, end)) > 0:
        end = space
    return "… " * (start > 0) + line[start:end] + " …" * (end < len(line))


def pieces(text: str, highlights: Sequence[Span]) -> Iterator[tuple[str, bool]]:
    """All of the text, each piece with whether it is highlighted."""
    done = 0
    for start, end in highlights:
        yield text[done:start], False
        yield text[max(start, done) : end], True
        done = end
    yield text[done:], False
