"""Words, as ICU breaks them in any script."""

import re
from collections import Counter
from itertools import chain, islice

from icu4py.breakers import WordBreaker

_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_RUN = re.compile(r"\S+")


class _Runs(dict[str, tuple[str, ...]]):
    """The words in each run of characters between spaces. Most runs recur, and ICU is slow beside a lookup."""

    LONGEST = 40
    MOST = 50_000

    def __missing__(self, run: str) -> tuple[str, ...]:
        if run.isascii() and run.isalnum():
            words: tuple[str, ...] = (run,)
        else:
            words = tuple(filter(_LETTER_OR_DIGIT.search, WordBreaker(run, "und")))
        if len(run) <= self.LONGEST:
            if len(self) >= self.MOST:
                self.clear()
            self[run] = words
        return words


_words_in = _Runs().__getitem__


def count_words(text: str) -> Counter[str]:
    """How often each word occurs, in lower case."""
    return Counter(chain.from_iterable(map(_words_in, text.lower().split())))


def word_ends(text: str, count: int) -> tuple[int, ...]:
    """The offset at which each of the first `count` words ends."""
    words = chain.from_iterable(_words_in(run[0]) for run in _RUN.finditer(text))
    end = 0
    return tuple([end := text.index(word, end) + len(word) for word in islice(words, count)])
