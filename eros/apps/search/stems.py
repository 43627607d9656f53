"""What the forms of a word have in common, by Snowball's rules for the page's language."""

import re
from functools import cache, lru_cache

import Stemmer  # type: ignore[import-not-found]

from eros.apps.search.words import fold, words
from eros.core.records import Record
from eros.core.stop_words import stop_words

SNOWBALL_VERSION: str = Stemmer.version()

_SAMPLE = 50_000  # characters
_ALIASES = {"nb": "no", "nn": "no"}
_ENGLISH = Stemmer.Stemmer("en", 0)
_ARABIC = re.compile("[\u0621-\u064a]")
# Pages often have Arabic words in another language's text, so these rules go by the script. They
# take conjunctions, prepositions, the article and common endings off a folded word.
_ARABIC_PREFIXES = re.compile("^(?:[وف]?(?:[بك]?ال|لل)(?=..)|و?[بل](?=ا..))?(?:و+(?=...))?")
_ARABIC_ENDING = re.compile("(?<=...)(?:ها|ان|ات|ون|ين|يه|ه|ي)$")


def language_of(record: Record) -> str:
    """The bare code. A page of names and code can pass for any language, but its stop words show English."""
    code = re.split("[-_]", (record.lang or "").lower())[0]
    if code == "en" or not re.fullmatch("[a-z]{2,3}", code):
        return "en"
    sample, english = words((record.text or "")[:_SAMPLE]), folded_stop_words(())
    stops = [word in english for word in sample if word in folded_stop_words((code,))]
    is_english = sum(stops) > max(1, 2 * stops.count(False))
    return "en" if is_english else _ALIASES.get(code, code)


@cache
def folded_stop_words(languages: tuple[str, ...]) -> frozenset[str]:
    """Those of English are always among them."""
    return frozenset(map(fold, stop_words(languages)))


@lru_cache(maxsize=1 << 17)
def stem(spelling: str, language: str) -> str:
    """Folded. Unless it is English, it names its language, since it may be another word's stem elsewhere.

    Where Snowball does not know the language, the English rules serve for the English words on the page.
    """
    if _ARABIC.match(folded := fold(spelling)):
        return _ARABIC_ENDING.sub("", _ARABIC_PREFIXES.sub("", folded))
    if language != "en" and (stemmer := _stemmer(language)):
        return f"{fold(stemmer.stemWord(spelling))}·{language}"
    return str(_ENGLISH.stemWord(folded))


@cache
def _stemmer(language: str) -> Stemmer.Stemmer | None:
    try:
        return Stemmer.Stemmer(language, 0)
    except KeyError:
        return None
