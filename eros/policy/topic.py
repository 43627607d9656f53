"""How much a page or a link has to do with some words, in any language."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import unquote

from eros.core import urls
from eros.core.errors import UsageError
from eros.core.records import Record
from eros.core.stop_words import stop_words

_LONGEST_TOPIC = 1000
# So much of a page's text is read, and of an anchor's.
_READ = 100_000
_ANCHOR = 300
# A longer text must mention a word more often to be about it: once more for each so many characters.
_PASSAGE = 10_000
_TITLE_WEIGHT = 3
# One mention in a passage.
_RELEVANT = 1 / 3
# What sets a link in the text above one in a menu, and that above one to another site.
_NUDGE = 0.002
_OPENING = 10_000

_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\xad]")
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no space need mark where a word ends.
# It takes milliseconds to compile, so `re` does that when it is first used.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_LETTER = f"(?!{_UNSPACED})[^\\W\\d_]"
_ENDING = "[aeiouаеиоуыьюя]{0,2}s?"
_STEM = re.compile(f"(.{{3,}}?){_ENDING}")
_LONG_STEM = 6


class Topic:
    def __init__(self, words: str) -> None:
        if len(words) > _LONGEST_TOPIC:
            raise UsageError(f"--topic is longer than the {_LONGEST_TOPIC} characters allowed")
        self._words = _break(words.lower().encode(errors="replace").decode())
        if not self._words:
            raise UsageError("the focused strategy needs some words in --topic")

    def of_page(self, record: Record) -> float:
        """Up to 1; 0 for a page that is not relevant. A crawl that keeps no text has only the anchors'."""
        terms = self._terms(record)
        text = (record.text or " ".join(anchor.text for anchor in record.anchors or ()))[:_READ]
        mentions = _mentions(terms, text) | _mentions(terms, " ".join(record.keywords or ()))
        mentions.update(dict.fromkeys(_mentions(terms, record.title or ""), _TITLE_WEIGHT))
        total = sum(count / (count + 1 + len(text) / _PASSAGE) for count in mentions.values())
        return total / terms.groups if total >= _RELEVANT else 0.0

    def of_links(self, record: Record, links: Sequence[str]) -> dict[str, float]:
        """About the share of the topic's words that each link has in its anchors or its path."""
        terms, opening = self._terms(record), (record.text or "")[:_OPENING]
        site = "/".join(record.url.split("/")[:3])
        anchors = defaultdict[str, list[str]](list)
        for anchor in record.anchors or ():
            anchors[urls.tidy(anchor.url)].append(anchor.text[:_ANCHOR])

        def promise(link: str) -> float:
            is_near, texts = link.startswith(site), anchors[link]
            said = " ".join([unquote(link.split("/", 3)[-1]), *texts])
            in_text = any(text and text in opening for text in texts)
            return len(_mentions(terms, said)) / terms.groups + _NUDGE * (2 * is_near + in_text)

        return {link: promise(link) for link in links}

    def _terms(self, record: Record) -> re.Pattern[str]:
        return _terms(self._words, (record.lang or "en").partition("-")[0])


def _break(text: str) -> tuple[str, ...]:
    pieces = []
    for run in re.split(r"[\s,;，、]+", text):
        if re.search(_UNSPACED, run):
            from icu4py.breakers import WordBreaker

            # ICU leaves the words that it does not know as lone characters, which are found everywhere.
            pieces += [piece for piece in WordBreaker(run, "und") if len(piece) > 1] or [run]
        else:
            pieces.append(run.strip(".:!?¿¡\"'“”«»()"))
    return tuple(dict.fromkeys(piece for piece in pieces if any(map(str.isalnum, piece))))


@lru_cache(maxsize=64)
def _terms(words: tuple[str, ...], language: str) -> re.Pattern[str]:
    """A group for each word that tells something in this language."""
    empty = stop_words([language])
    telling = [word for word in words if word not in empty] or words
    return re.compile("|".join(f"({_term(_fold(word))})" for word in telling))


def _term(word: str) -> str:
    """Matches the word with another ending too, and a long one inside a compound."""
    if re.search(_UNSPACED, word):
        return re.escape(word)
    inflected = _STEM.fullmatch(word)
    stem = inflected[1] if inflected else word
    if len(stem) >= _LONG_STEM:
        return re.escape(stem)
    endings = [_ENDING] if inflected else []
    if len(word) > 3:
        endings.append(f"{word.removeprefix(stem)}{_LETTER}{{0,2}}")
    # The stem comes before the look behind it, which lets the search skip ahead.
    return f"{re.escape(stem)}(?<!{_LETTER}.{{{len(stem)}}})(?:{'|'.join(endings)})(?!{_LETTER})"


def _mentions(terms: re.Pattern[str], text: str) -> Counter[int | None]:
    return Counter(match.lastindex for match in terms.finditer(_fold(text)))


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).replace("ı", "i")
