"""What counts as the same word. SQLite's `ascii` tokenizer cuts what `fold` gives into the words of `words`.

A script without spaces is indexed a character at a time, so that any run of it can be found as a phrase.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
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
    "[\u0300-\u036f\u05b0-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\xad\u200c\u200d\ufe00-\ufe0f]"
)
# Unicode does not take these apart.
_PLAIN = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_LETTER = r"[^\x00-/:-`{-\x7f]"
_GAP = r"[\x00-/:-`{-\x7f]+"
# A word that no folded text has.
_SEPARATOR = " ¦ "


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def fold(text: str) -> str:
    """Composed text, without case and accents."""
    return _NOT_ASCII.sub(lambda match: _fold_character(match[0]), text).lower()


def fold_apart(texts: Iterable[str]) -> str:
    """Several texts as one, such that no phrase runs from one into the next."""
    return _SEPARATOR.join(map(fold, texts))


def words(text: str) -> Phrase:
    return tuple(re.findall(_LETTER + "+", fold(text)))


def find(phrases: Sequence[Phrase], text: str) -> list[Span]:
    """Where in the text the phrases are, in order."""
    if not phrases:
        return []
    pieces = list(map(_fold_character, text))
    ends = list(accumulate(map(len, pieces)))
    any_phrase = "|".join(_GAP.join(phrase) for phrase in sorted(phrases, key=len, reverse=True))
    return [
        (bisect_right(ends, match.start()), bisect_left(ends, match.end()) + 1)
        for match in re.finditer(f"(?<!{_LETTER})(?:{any_phrase})(?!{_LETTER})", "".join(pieces))
    ]


@lru_cache(maxsize=1 << 15)
def _fold_character(character: str) -> str:
    if UNSPACED.match(usual := unicodedata.normalize("NFKC", character)):
        return "".join(f" {each} " if _is_letter(each) else " " for each in usual)
    if not _is_letter(character) and not _IGNORED.match(character):
        return " "
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", usual.casefold())).translate(_PLAIN)
    return "".join(each if _is_letter(each) else " " for each in bare).lower()


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"
