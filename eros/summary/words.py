"""Words, as ICU breaks them in any script."""

import re
from collections import Counter
from itertools import chain, islice

from icu4py.breakers import WordBreaker

from eros.summary.memo import Memo

_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
# ICU's rules, as far as they concern ASCII: can't, json.dumps, 1,024.5 and snake_case are one word each.
_ASCII_WORD = re.compile(r"\w+(?:(?:(?<=[A-Za-z])[.:'](?=[A-Za-z])|(?<=\d)[.,;'](?=\d))\w+)*", re.ASCII)


def break_words(text: str) -> tuple[str, ...]:
    if text.isascii() and "_" not in text:
        return tuple(_ASCII_WORD.findall(text))
    pieces = _ASCII_WORD.findall(text) if text.isascii() else WordBreaker(text, "und")
    return tuple(filter(_LETTER_OR_DIGIT.search, pieces))


# No word spans a space, and most runs of characters between spaces recur.
_words_in = Memo(break_words).__getitem__


def count_words(text: str) -> Counter[str]:
    """How often each word occurs, in lower case."""
    return Counter(chain.from_iterable(map(_words_in, text.lower().split())))


def word_ends(text: str, count: int) -> tuple[int, ...]:
    """The offset at which each of the first `count` words ends."""
    runs = chain.from_iterable(map(str.split, text.split("\n")))
    words = islice(chain.from_iterable(map(_words_in, runs)), count)
    end = 0
    return tuple([end := text.index(word, end) + len(word) for word in words])
