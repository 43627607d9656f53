"""What counts as the same word. SQLite's `ascii` tokenizer leaves each of these words whole.

A script without spaces is indexed a character at a time, so that any run of it can be found as a phrase.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate

Phrase = tuple[str, ...]
Span = tuple[int, int]

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af]"
)

# Accents, Hebrew and Arabic vowel points, and what only hints at hyphens, joins and glyphs.
_IGNORED = re.compile(
    "[\u0300-\u036f\u05b0-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670\xad\u200c\u200d\ufe00-\ufe0f]"
)
# Unicode does not take these apart.
_PLAIN = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})
# Writers of Arabic and Persian use these forms of alef, yeh, heh and kaf for one another.
_PLAIN |= str.maketrans(
    {"\u0671": "\u0627", "\u0649": "\u064a", "\u06cc": "\u064a", "\u0629": "\u0647", "\u06a9": "\u0643"}
)
# In half-width kana, the mark of voicing is a character of its own.
_VOICED = re.compile("[\uff66-\uff9d][\uff9e\uff9f]")
# A number or a version is one word, with this for its points, so that 0.1 is not found in (0, 1).
POINT = "·"
_POINT, _POINT_MARK = re.compile(r"\.(?<=\d\.)(?=\d)"), "\ue000"
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_WORD = re.compile(r"([^\x00-/:-`{-\x7f]+)")


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def spellings(text: str) -> list[str]:
    """The words of a composed text in lower case, with the accents that a stemmer needs."""
    return _WORD.findall(_NOT_ASCII.sub(lambda match: _spell(match[0]), _marked(text)).lower())


def located(text: str) -> tuple[list[str], Callable[[int, int], Span]]:
    """The same words, and a function that gives the place in the text from one of them to another."""
    ends: Sequence[int]  # of each character, as it is spelt
    if (text := _marked(text)).isascii():
        spelt, ends = text.lower(), range(1, len(text) + 1)
    else:
        pieces = list(map(_spell, text))
        spelt, ends = "".join(pieces), list(accumulate(map(len, pieces)))
    parts = _WORD.split(spelt)  # gaps and words in turn
    edges = list(accumulate(map(len, parts)))

    def span(first: int, last: int) -> Span:
        return bisect_right(ends, edges[2 * first]), bisect_left(ends, edges[2 * last + 1]) + 1

    return parts[1::2], span


@lru_cache(maxsize=1 << 16)
def fold(spelling: str) -> str:
    """Without accents, and in one form of each letter."""
    if spelling.isascii() or UNSPACED.match(spelling):
        return spelling
    return _IGNORED.sub("", unicodedata.normalize("NFKD", spelling)).translate(_PLAIN) or spelling


def words(text: str) -> Phrase:
    return tuple(map(fold, spellings(text)))


def _marked(text: str) -> str:
    """Settles what depends on its neighbours. A joiner, which is ignored, keeps the offsets as they were."""
    text = _POINT.sub(_POINT_MARK, text)
    return _VOICED.sub(lambda pair: unicodedata.normalize("NFKC", pair[0]).ljust(2, "\u200d"), text)


@lru_cache(maxsize=1 << 15)
def _spell(character: str) -> str:
    if character == _POINT_MARK:
        return POINT
    if _IGNORED.match(character):
        return ""
    if character.isdecimal():
        return str(int(character))
    if UNSPACED.match(usual := unicodedata.normalize("NFKC", character)):
        return "".join(f" {each} " if _is_letter(each) else " " for each in usual)
    if not _is_letter(character):
        return " "
    return "".join(each if _is_letter(each) else " " for each in composed(usual.casefold())).lower()


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"
