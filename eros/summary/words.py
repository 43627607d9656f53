"""Words, as ICU breaks them in any script."""

import re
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


def break_words(text: str) -> tuple[str, ...]:
    if text.isascii() and "_" not in text:
        return (text,) if text.isalnum() else tuple(_ASCII_WORD.findall(text))
    pieces = _ASCII_WORD.findall(text) if text.isascii() else WordBreaker(text, "und")
    return tuple(filter(_LETTER_OR_DIGIT.search, pieces))


def runs(text: str, *, lower: bool = False) -> list[str]:
    """Pieces that no word spans. Most are a word, and most recur, so what is in each is worth remembering.

    With `lower`, ASCII has no capitals, so that more of them recur.
    """
    return text.encode().translate(_LOWERED if lower else _SIGNS_TO_SPACES).decode().split()


def word_ends(text: str, count: int) -> tuple[int, ...]:
    """The offset at which each of the first `count` words ends."""
    return tuple(islice(chain.from_iterable(map(_ends_in, _PASSAGE.finditer(text))), count))


def _ends_in(passage: re.Match[str]) -> Iterator[int]:
    text, end = passage.string, passage.start()
    if passage[0].isascii() and "_" not in passage[0]:
        return map(re.Match.end, _ASCII_WORD.finditer(text, *passage.span()))
    words = chain.from_iterable(map(break_words, runs(passage[0])))
    return (end := text.index(word, end) + len(word) for word in words)
