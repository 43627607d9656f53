"""A text's language, and its most telling words."""

import re
from collections.abc import Iterable
from functools import lru_cache
from importlib.resources import files

from resiliparse.parse.lang import detect_fast

from eros.core.limits import KEYWORDS
from eros.summary.words import count_words

# What one use of a word adds, beside the 1 of each use in the text.
TITLE_WEIGHT = 8
HEADING_WEIGHT = 2
EMPHASIS_WEIGHT = 1

_SAMPLE = 1000
_ENOUGH_TO_TELL = 200  # bytes of UTF-8, which hold about as much meaning in every script
_LONGEST = 40
# English possessives, and the elided articles of French, Italian and Catalan.
_CLITICS = re.compile(r"^(?:[cdjlmnst]|qu|un|(?:d[ae]|ne|su|a)ll)'(?=...)|'s$")
# A word in hiragana alone is a particle or an ending.
_NO_KEYWORD = re.compile(r"[\W\d_]*|[ぁ-ゟー]+|[^一-鿿]")
_ALIASES = {"nb": "no", "nn": "no", "iw": "he", "fil": "tl"}


def detect_language(text: str) -> str | None:
    sample = text[:_SAMPLE]
    if len(sample.encode()) < _ENOUGH_TO_TELL:
        return None
    language: str = detect_fast(sample)[0]
    return None if language == "unknown" else language


def rank_keywords(
    counts: dict[str, int], places: Iterable[tuple[str, int]], languages: Iterable[str | None]
) -> tuple[str, ...]:
    """`counts` are those of the text; `places` are the texts that stand out, each with its weight."""
    scores: dict[str, float] = dict(counts)
    for text, weight in places:
        for word, count in count_words(text).items():
            scores[word] = scores.get(word, 0) + weight * count
    stop_words = _stop_words(frozenset(language.partition("-")[0] for language in languages if language))
    ranked: dict[str, float] = {}
    for word, score in scores.items():
        if (keyword := _keyword(word)) and keyword not in stop_words and word not in stop_words:
            # A lone ideograph is more often part of a word that the dictionary lacks than a word.
            ranked[keyword] = ranked.get(keyword, 0) + (score if len(keyword) > 1 else score / 3)
    return tuple(sorted(ranked, key=ranked.__getitem__, reverse=True)[:KEYWORDS])


@lru_cache(maxsize=50_000)
def _keyword(word: str) -> str | None:
    # Turkish İ has no lower case of one character.
    word = _CLITICS.sub("", word.replace("’", "'").replace("i\u0307", "i").replace("\xad", ""))
    return None if len(word) > _LONGEST or _NO_KEYWORD.fullmatch(word) else word


@lru_cache(maxsize=64)
def _stop_words(languages: frozenset[str]) -> frozenset[str]:
    """English turns up in pages of every language. The library's list for it has too many real words."""
    words = files("eros.summary").joinpath("english.txt").read_text("ascii").split()
    if others := languages - {"en"}:
        from stopwordsiso import stopwords

        words += stopwords([_ALIASES.get(language, language) for language in others])
    return frozenset(words)
