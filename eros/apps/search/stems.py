"""What the forms of a word have in common, by Snowball's rules for the page's language."""

import re
from functools import cache, lru_cache

import Stemmer  # type: ignore[import-not-found]

from eros.apps.search.words import fold

SNOWBALL_VERSION: str = Stemmer.version()

_ALIASES = {"nb": "no", "nn": "no"}
_ENGLISH = Stemmer.Stemmer("en", 0)
_ARABIC = re.compile("[\u0621-\u064a]")
# Pages often have Arabic words in another language's text, so these rules go by the script. They
# take conjunctions, prepositions, the article and common endings off a folded word.
_ARABIC_PREFIXES = re.compile("^(?:[وف]?(?:[بك]?ال|لل)(?=..)|و?[بل](?=ا..))?(?:و+(?=...))?")
_ARABIC_ENDING = re.compile("(?<=...)(?:ها|ان|ات|ون|ين|يه|ه|ي)$")


def language_of(tag: str | None) -> str:
    """The bare code. A page that is too short to tell counts as English."""
    code = re.split("[-_]", (tag or "").lower())[0]
    return _ALIASES.get(code, code) if re.fullmatch("[a-z]{2,3}", code) else "en"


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
