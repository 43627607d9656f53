"""The little that is kept of a page to tell whether it is a trap or an apology."""

import re
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import islice
from urllib.parse import unquote, unquote_plus

from msgspec import Struct

from eros.core import urls
from eros.policy.dates import DATE_WORDS, UNSPACED_DAYS, is_dated

# The work for a page is bounded: so many characters from each end of its text, and so many links.
_READ = 6000
_LINKS = 200
# An apology is a short page, even with a template and suggestions around it.
_LONGEST_APOLOGY = 6000

_WORD = re.compile(r"[^\W_]+")
_DIGITS = re.compile(r"\d+")
_FIGURE = re.compile(r"\d+(?:[-.,:/]\d+)*")
_AMOUNT = re.compile(r"\d{1,9}(?:,\d{3})*(?:[.,]\d+)?")
_PLACE = re.compile(r"(\d{1,9}) (?:of|de|von|sur|di|van|/) (\d[\d,]{0,9})")
_ITEM = re.compile(r"\D*(?:\d{1,7}\D+)?(\d{1,7})\D*")
_PICTURES = (".jpg", ".jpeg", ".png", ".gif", ".webp", ".avif")

_APOLOGIES = (
    *("404", "not found", "not be found", "t be found", "not find", "t find", "unable to find"),
    *("not exist", "t exist", "no longer", "not available", "t available", "unavailable", "no such"),
    *("nothing here", "nothing found", "nothing was found", "t here", "not here", "t locate", "missing"),
    *("been removed", "been deleted", "has moved", "sorry", "oops", "went wrong"),
    *("no encontr", "no se encontr", "no se ha encontr", "no existe", "não encontr", "não existe"),
    *("introuvable", "non trouv", "existe pas", "existe plus", "non trovat", "non esiste"),
    *("nicht gefunden", "existiert nicht", "niet gevonden", "bestaat niet", "hittades inte"),
    *("nie znalezion", "nie istnieje", "bulunamad", "не найден", "не существует"),
    *("見つかりません", "存在しません", "不存在", "未找到", "找不到", "찾을 수 없"),
)
_SENTENCE = re.compile(r"(?<=[.!?])\s|[\n。！]")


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
    words = words_of(unechoed) - url_words(url) - _generated_words(url, links)
    particulars = _particulars(url, unechoed, len(words), links, assets)
    gist = fingerprint([str(middle // 100), *sorted(words), *particulars])
    if len(text) > _LONGEST_APOLOGY:
        return Traits(gist, len(text))
    return Traits(gist, len(text), _apology(unechoed), unechoed != said)


def fingerprint(parts: Iterable[str]) -> int:
    """63 bits, which fit a database's integer."""
    joined = "\0".join(parts).encode(errors="replace")
    return int.from_bytes(blake2b(joined, digest_size=8).digest()) >> 1


def words_of(text: str) -> set[str]:
    """The words of a lower-case text, without numbers, codes and the names of months and days."""
    if not text.isascii():
        text = UNSPACED_DAYS.sub(" ", text)
    tokens = set(text.split())
    words = set(filter(str.isalpha, tokens))
    for word in set(_WORD.findall(" ".join(tokens - words))):
        if word.isalpha():
            words.add(word)
        elif not word.isascii():
            words.update(filter(None, _DIGITS.split(word)))
    return words - DATE_WORDS


def url_words(url: str) -> set[str]:
    return words_of(unquote_plus(urls.target(url)).lower())


def _without_echoes(said: str, url: str) -> str:
    if len(urls.target(url)) > 1:
        for echo in url, urls.target(url), urls.path(url):
            if len(echo) > 1:
                said = said.replace(echo.lower(), " ").replace(unquote(echo).lower(), " ")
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
    return words_of(unquote_plus(" ".join(written)).lower())


def _particulars(url: str, said: str, words: int, links: Sequence[str], assets: Sequence[str]) -> list[str]:
    """What sets a real page apart from others with the same words: figures, pictures, items, its place."""
    if words > 400:
        return []
    target = urls.target(url)
    own = [int(number[:18]) for number in _DIGITS.findall(target)[-8:]]
    found = _figures(said, own, words)
    found += [
        each for asset in assets[:_LINKS] if (each := asset.partition("?")[0]).lower().endswith(_PICTURES)
    ]
    if own and not is_dated(target):
        found += islice(_items(url, own, links), 3)
        # "17 of 300" promises an end.
        if (place := _PLACE.search(said)) and int(place[1]) + 1 < int(place[2].replace(",", "")):
            found.append(place[1])
    return found


def _figures(said: str, own: list[int], words: int) -> list[str]:
    """The amounts on a page, if there are more than a counter and a telephone number would account for."""
    written = dict.fromkeys(_FIGURE.findall(said))
    whole = {int(figure) for figure in written if len(figure) < 10 and figure.isdecimal()}

    def is_amount(figure: str) -> bool:
        if not _AMOUNT.fullmatch(figure):
            return False
        if not figure.isdecimal():
            return True
        number = int(figure)
        # Days, weeks and a pager's numbers come in runs.
        in_run = number - 1 in whole or number + 1 in whole
        return not (number in own or (in_run and (number <= 60 or _is_near(number, own))))

    amounts = list(filter(is_amount, islice(written, 200)))
    return amounts if len(amounts) >= min(max(words / 4, 4), 10) else []


def _items(url: str, own: list[int], links: Sequence[str]) -> Iterable[str]:
    """Links from a numbered list to numbered things of another kind."""
    site, kind = urls.origin(url) + "/", _DIGITS.sub("", url)
    for link in links[:_LINKS]:
        item = link.startswith(site) and _ITEM.fullmatch(link, len(site))
        if item and not _is_near(int(item[1]), own) and _DIGITS.sub("", link) != kind:
            yield link


def _is_near(number: int, own: list[int]) -> bool:
    return any(abs(number - each) <= 10 for each in own)


def _apology(said: str) -> frozenset[str]:
    if not (phrases := [phrase for phrase in _APOLOGIES if phrase in said]):
        return frozenset()
    # "Did not find what you need?" is part of a template.
    sentences = [
        sentence
        for sentence in _SENTENCE.split(said)
        if any(phrase in sentence for phrase in phrases) and not sentence.endswith("?")
    ]
    if not sentences:
        return frozenset()
    return frozenset({"404", *words_of(" ".join([said.partition("\n")[0], *sentences[:3]]))})
