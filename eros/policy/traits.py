"""The little that is kept of a page to tell whether it is a trap or an apology."""

import re
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import islice
from urllib.parse import unquote, unquote_plus

from msgspec import Struct

from eros.core import urls
from eros.core.memo import Memo
from eros.policy.shapes import is_dated, shape, tokens_of, words_among, words_of

# The work for a page is bounded: so many characters from each end of its text, and so many links.
_READ = 6000
_LINKS = 200
_AMOUNTS = 100
# An apology is a short page, even with a template and suggestions around it.
_LONGEST_APOLOGY = 6000
# A table has so many amounts in a row, each within so many characters of the last.
_SHORTEST_ROW = 6
_WIDEST_GAP = 20

_NUMBER = re.compile(r"\d{1,18}")
# Amounts are sought where every digit is a zero, since a search for one character is far quicker.
_DIGITS_TO_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
# A number that is no part of a code, a date or a time.
_AMOUNT = re.compile(r"0(?<![0a-z]0)(?<!\d[-.,:/]0)\d{0,17}(?:,\d{3})*(?:[.,]\d+)?(?![0a-z]|[-.,:/]\d)")
# "17 of 300". The search is quick because it opens with a space, so the first number is found afterwards.
_OF_TOTAL = re.compile(r" (?<=\d )(?:of|de|von|sur|di|van|/) (\d[\d,]{0,9})")
# An id at the end of a URL. A longer number is likelier to be a time, and the tail of a code is none.
_ITEM = re.compile(r"(?<![^\W_])[^\W\d_]*\d{1,7}(?:/|\.[a-z]{2,5})?$")
_PICTURES = (".jpg", ".jpeg", ".png", ".gif", ".webp", ".avif")

_APOLOGIES = (
    *("not found", "not be found", "not find", "unable to find", "not locate", "no such", "not exist"),
    *("no longer exist", "no longer available", "nothing here", "nothing at", "nothing found", "not here"),
    *("page is not available", "has been removed", "has been deleted", "gone missing"),
    *("404 error", "error 404"),
    *("no encontr", "no se encontr", "no se ha encontr", "no existe", "não encontr", "não existe"),
    *("introuvable", "non trouv", "existe pas", "existe plus", "non trovat", "non esiste"),
    *("nicht gefunden", "existiert nicht", "niet gevonden", "bestaat niet", "hittades inte"),
    *("nie znalezion", "nie istnieje", "bulunamad", "не найден", "не существует"),
    *("見つかりません", "存在しません", "不存在", "未找到", "找不到", "찾을 수 없"),
)
# Real pages say these too, so they count only in a heading or a sentence as short.
_REGRETS = ("404", "sorry", "oops", "missing", "unavailable", "not available", "went wrong")
_LONGEST_WORDS = {phrase: max(phrase.split(), key=len) for phrase in _APOLOGIES + _REGRETS}
_TELLING_WORDS = frozenset(_LONGEST_WORDS.values())
_HEADING_WORDS = 4
_SENTENCE = re.compile(r"(?<=[.!?])\s|[\n。！]")

# The pages of a site share most of their links.
_items = Memo(_ITEM.search, 5000)


class Traits(Struct, frozen=True):
    """`gist` is the same for pages that say the same, but for dates, counters and echoes of their URLs.

    `apology` has the words of the title and of the sentences that say something is missing, if any do.
    `echoes` tells whether a short page quotes its own path.
    """

    gist: int
    length: int
    apology: frozenset[str] = frozenset()
    echoes: bool = False


def traits(
    url: str, title: str | None, text: str | None, links: Sequence[str] = (), assets: Sequence[str] = ()
) -> Traits:
    title, text = (title or "")[:_READ].lower(), text or ""
    middle = max(len(text) - 2 * _READ, 0)
    said = f"{title}\n{text[:_READ]}{text[_READ + middle :]}".lower()
    unechoed = _without_echoes(said, url)
    tokens = tokens_of(unechoed)
    words = words_among(tokens) - url_words(url) - _generated_words(url, links)
    particulars = _particulars(url, unechoed, links, assets)
    gist = fingerprint([str(middle // 100), *sorted(words), *particulars])
    if len(text) > _LONGEST_APOLOGY:
        return Traits(gist, len(text))
    return Traits(gist, len(text), _apology(unechoed, tokens), unechoed != said)


def fingerprint(parts: Iterable[str]) -> int:
    """63 bits, which fit a database's integer."""
    joined = "\0".join(parts).encode(errors="replace")
    return int.from_bytes(blake2b(joined, digest_size=8).digest()) >> 1


def url_words(url: str) -> set[str]:
    return words_of(unquote_plus(urls.target(url)).lower())


def _without_echoes(said: str, url: str) -> str:
    if "/" in said and len(urls.target(url)) > 1:
        echoes = (echo for echo in (url, urls.target(url), urls.path(url)) if len(echo) > 1)
        for spelling in dict.fromkeys(each.lower() for echo in echoes for each in (echo, unquote(echo))):
            said = said.replace(spelling, " ")
    return said


def _generated_words(url: str, links: Sequence[str]) -> set[str]:
    """Words that a page may have only because it writes out the links that it generates."""
    page = url.partition("?")[0]
    parent, _, name = page.rstrip("/").rpartition("/")
    nearby = [link[len(parent) + 1 :] for link in links[:_LINKS] if link.startswith(parent)]
    own = page[len(parent) + 1 :]
    # Facets: each value is in the URL of either the page or one of its links.
    written = [link[len(own) :] for link in nearby if link.startswith(own + "?")]
    # A relative link that led here is given again.
    below = [link[len(name) :] for link in nearby if link.startswith(name + "/")]
    if any(link.rstrip("/").endswith("/" + name) for link in below):
        written += below
    # Names of one length, with too few vowels for a language.
    names = [last for link in nearby if len(last := link.rstrip("/").rpartition("/")[2]) == len(name) > 5]
    letters = "".join(names).lower()
    if letters.isalpha() and sum(map(letters.count, "aeiou")) < 0.28 * len(letters):
        written += names
    return words_of(unquote_plus(" ".join(written)).lower()) if written else set()


def _particulars(url: str, said: str, links: Sequence[str], assets: Sequence[str]) -> list[str]:
    """What sets a real page apart from others with the same words: pictures, figures, items, its place."""
    site, target = urls.origin(url), urls.target(url)
    files = (asset.partition("?")[0] for asset in assets[:_LINKS])
    found = [file for file in files if file.lower().endswith(_PICTURES)]
    if not (own := _numbers(target)):
        return found + _figures(said, ())
    numbered = [link[len(site) :] for link in links[:_LINKS] if link.startswith(site) and _items[link[-16:]]]
    own_shape = shape(target)
    pager = {link for link in numbered if shape(link) == own_shape}
    found += _figures(said, (target, *pager))
    if not is_dated(target):
        # Things of another kind that a list names; not its own printer copy, which has its number.
        found += (link for link in numbered if link not in pager and not _numbers(link) & own)
        # A place among so many promises an end.
        if total := _OF_TOTAL.search(said):
            place = _NUMBER.findall(said[: total.start()][-9:])[-1]
            if int(place) + 1 < int(total[1].replace(",", "")):
                found.append(place)
    return found


def _numbers(text: str) -> set[int]:
    return set(map(int, _NUMBER.findall(text)))


def _figures(said: str, targets: Iterable[str]) -> list[str]:
    """The amounts that stand close together, as in a table. One on its own may be a counter or a clock.

    Those that only echo a number of the `targets` are passed over.
    """
    zeroed = said.encode(errors="replace").translate(_DIGITS_TO_ZEROS).decode()
    spans = [each.span() for each in islice(_AMOUNT.finditer(zeroed), _AMOUNTS)]
    if len(spans) < _SHORTEST_ROW:
        return []
    numbers = [int(said[start:end]) if said[start:end].isdecimal() else None for start, end in spans]
    whole = {number for number in numbers if number is not None}
    # The numbers of days, weeks and years come one after another.
    ignored = {n for n in whole if (n <= 60 or 1800 < n < 2200) and (n - 1 in whole or n + 1 in whole)}
    if len(numbers) - sum(map(ignored.__contains__, numbers)) < _SHORTEST_ROW:
        return []
    ignored |= _numbers(" ".join(targets))
    rows: list[list[str]] = []
    last = 0
    for (start, end), number in zip(spans, numbers, strict=True):
        if number not in ignored:
            gap, last = said[last:start], end
            if not rows or len(gap) > _WIDEST_GAP or ". " in gap or ".\n" in gap:
                rows.append([])
            rows[-1].append(said[start:end])
    return [amount for row in rows if len(row) >= _SHORTEST_ROW for amount in row[1:-1]]


def _apology(said: str, tokens: set[str]) -> frozenset[str]:
    vocabulary = " ".join(tokens)  # It is shorter than the text, and so quicker to search.
    if not (words := {word for word in _TELLING_WORDS if word in vocabulary}):
        return frozenset()
    said = said.replace("n't ", " not ").replace("n’t ", " not ")
    found = [phrase for phrase, word in _LONGEST_WORDS.items() if word in words and phrase in said]
    if not found:
        return frozenset()
    apologies = [phrase for phrase in found if phrase not in _REGRETS]

    def apologizes(sentence: str) -> bool:
        phrases = found if sentence.count(" ") < _HEADING_WORDS else apologies
        # "Did not find what you need?" is part of a template.
        return any(phrase in sentence for phrase in phrases) and not sentence.endswith("?")

    if not (sentences := list(islice(filter(apologizes, _SENTENCE.split(said)), 3))):
        return frozenset()
    title = said.partition("\n")[0]
    # A bare "404" has no words, and must not pass for no apology.
    return frozenset(words_of(" ".join([title, *sentences])) or {"404"})
