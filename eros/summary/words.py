"""Words, as ICU breaks them in any script."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from icu4py.breakers import WordBreaker

_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_PASSAGE = re.compile(r".{1,500}\S*", re.DOTALL)
# ICU's rules, as far as they concern ASCII: can't, json.dumps, 1,024.5 and snake_case are one word each.
_ASCII_WORD = re.compile(
    r"\w++(?:[.:',;](?:(?<=[A-Za-z][.:'])(?=[A-Za-z])|(?<=\d[.,;'])(?=\d))\w++)*", re.ASCII
)
# No word of any script has one of these within it.
_SIGNS = b"!#$%&()*+-/<=>?[\\]^`{|}~"
_SIGNS_TO_SPACES = bytes.maketrans(_SIGNS, b" " * len(_SIGNS))
_LOWERED = _SIGNS_TO_SPACES.lower()
# In characters. The runs of a longer text would not stay in the processor's cache.
_COUNTED_AT_ONCE = 8000


def break_words(text: str) -> tuple[str, ...]:
    if text.isascii() and "_" not in text:
        return (text,) if text.isalnum() else tuple(_ASCII_WORD.findall(text))
    pieces = _ASCII_WORD.findall(text) if text.isascii() else WordBreaker(text, "und")
    return tuple(filter(_LETTER_OR_DIGIT.search, pieces))


def runs(text: str) -> list[str]:
    """Pieces that no word spans. Most are a word, and most recur, so what is in each is worth remembering."""
    return text.encode().translate(_SIGNS_TO_SPACES).decode().split()


def count_runs(text: str) -> Counter[str]:
    """With no capitals in ASCII, so that more of them recur."""
    counts, lowered, start = Counter[str](), text.encode().translate(_LOWERED).decode(), 0
    while start < len(lowered):
        end = lowered.find("\n", start + _COUNTED_AT_ONCE) + 1 or len(lowered)
        counts.update(lowered[start:end].split())
        start = end
    return counts


def word_ends(text: str, count: int) -> tuple[int, ...]:
    """The offset at which each of the first `count` words ends."""
    return tuple(islice(chain.from_iterable(map(_ends_in, _PASSAGE.finditer(text))), count))


def _ends_in(passage: re.Match[str]) -> Iterator[int]:
    text, end = passage.string, passage.start()
    if passage[0].isascii() and "_" not in passage[0]:
        return map(re.Match.end, _ASCII_WORD.finditer(text, *passage.span()))
    words = chain.from_iterable(map(break_words, runs(passage[0])))
    return (end := text.index(word, end) + len(word) for word in words)
