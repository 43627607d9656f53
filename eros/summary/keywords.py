"""A text's language, and its most telling words."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from resiliparse.parse.lang import detect_fast

from eros.core.limits import KEYWORDS
from eros.core.memo import Memo
from eros.core.stop_words import stop_words
from eros.summary.words import break_words, count_runs, runs

# What one use of a word adds, beside the 1 of each use in the text.
TITLE_WEIGHT = 8
HEADING_WEIGHT = 2
EMPHASIS_WEIGHT = 1

_SAMPLE = 1000
# In bytes of UTF-8, which hold about as much meaning in every script.
_ENOUGH_TO_GUESS = 40
_ENOUGH_TO_TELL = 200
_LONGEST = 40
_PUNCTUATION = ".,:;\"'"
_PLAIN_WORD = ""  # It is counted, and is no keyword.
# English possessives, and the elided articles of French, Italian and Catalan.
_CLITICS = re.compile(r"^(?:[cdjlmnst]|qu|un|(?:d[ae]|ne|su|a)ll)'(?=..)|'s$")
# A word in hiragana alone is a particle or an ending.
_NO_KEYWORD = re.compile(r"[\W\d_]*|[ぁ-ゟー]+|[^一-鿿]")
_IDEOGRAPHS = re.compile(r"[一-鿿]{2,}")

# How many words a text has, and its keywords.
Words = tuple[int, tuple[str, ...]]


def detect_language(text: str) -> tuple[str | None, bool]:
    """The likeliest language, and whether there was enough text to be sure of it."""
    sample = text[:_SAMPLE]
    size = len(sample.encode())
    language: str = detect_fast(sample)[0] if size >= _ENOUGH_TO_GUESS else "unknown"
    return None if language == "unknown" else language, size >= _ENOUGH_TO_TELL


def weigh_words(text: str, places: Iterable[tuple[str, int]], languages: Iterable[str | None]) -> Words:
    """The best keywords come first. `places` are the parts that stand out, each with its weight."""
    spoken = frozenset(language.partition("-")[0] for language in languages if language)
    scores: dict[str, int] = {}
    _add_words(scores, text, 1)
    size = sum(scores.values())
    for place, weight in places:
        if place:
            _add_words(scores, place, weight)
    for word in (_PLAIN_WORD, *_stop_words(spoken).intersection(scores)):
        scores.pop(word, None)
    if not spoken.isdisjoint(("zh", "ja")):
        _join_compounds(scores, text)
    return size, tuple(sorted(scores, key=scores.__getitem__, reverse=True)[:KEYWORDS])


def _add_words(scores: dict[str, int], passage: str, weight: int) -> None:
    for run, count in count_runs(passage).items():
        word = run.strip(_PUNCTUATION)  # Most runs are one simple word, which need not be looked up.
        if word.isalpha() and word.isascii() and 1 < len(word) <= _LONGEST:
            scores[word] = scores.get(word, 0) + count * weight
        else:
            for word in _words_in[run]:
                scores[word] = scores.get(word, 0) + count * weight


def _join_compounds(scores: dict[str, int], text: str) -> None:
    """ICU's dictionary leaves the terms that it lacks in pieces: 模|块, 服务|器.

    A lone ideograph that mostly stands beside one neighbour is taken to form a word with it.
    """
    counts = Counter(word for run in runs(text) for word in break_words(run))
    pairs = Counter(pair for run in _IDEOGRAPHS.findall(text) for pair in pairwise(break_words(run)))
    for pair, count in pairs.most_common():
        is_term = any(len(piece) == 1 and 2 * count > counts[piece] for piece in pair)
        if count > 1 and is_term and all(piece in scores for piece in pair):
            share = {piece: scores[piece] * count // counts[piece] for piece in pair if counts[piece]}
            scores["".join(pair)] = max(share.values(), default=0)
            for piece, taken in share.items():
                scores[piece] -= taken
    for word, score in list(scores.items()):
        if score <= 0:
            del scores[word]
        elif len(word) == 1:  # still more likely a piece than a word
            scores[word] = score // 2


def _as_keyword(word: str) -> str:
    if not word.isalnum():
        # Turkish İ has no lower case of one character.
        word = _CLITICS.sub("", word.replace("’", "'").replace("i\u0307", "i").replace("\xad", ""))
    return _PLAIN_WORD if len(word) > _LONGEST or _NO_KEYWORD.fullmatch(word) else word


_words_in = Memo(lambda run: tuple(map(_as_keyword, break_words(run.lower()))), 50_000)
_stop_words = lru_cache(maxsize=16)(stop_words)
