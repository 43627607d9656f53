"""The words that say nothing of what a text is about."""

from collections.abc import Collection
from importlib.resources import files

_ALIASES = {"nb": "no", "nn": "no", "iw": "he", "fil": "tl"}


def stop_words(languages: Collection[str]) -> set[str]:
    """In lower case. A language is named by its bare code, such as `pt`."""
    # English turns up in pages of every language. The library's list for it has too many real words.
    words = set(files("eros.core").joinpath("english.txt").read_text("ascii").split())
    if others := [_ALIASES.get(language, language) for language in languages if language != "en"]:
        from stopwordsiso import stopwords

        words |= stopwords(others)
    return words
