"""What stays of a text or a URL when its numbers, codes and dates are taken out."""

import re
from itertools import filterfalse
from string import punctuation

from eros.core.memo import Memo

# English, Spanish, Portuguese, French, Italian, German, Dutch, Swedish, Polish, Turkish and Russian.
_MONTHS = """
january february march april may june july august september october november december
enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
janeiro fevereiro março maio junho julho setembro outubro novembro dezembro
janvier février mars avril mai juin juillet août septembre octobre novembre décembre
gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre
januar februar märz juni juli oktober dezember januari februari maart mei augustus maj augusti
styczeń luty marzec kwiecień czerwiec lipiec sierpień wrzesień październik listopad grudzień
stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia
ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık
январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь
января февраля марта апреля мая июня июля августа сентября октября ноября декабря
""".split()  # noqa: SIM905
_DAYS = """
monday tuesday wednesday thursday friday saturday sunday
lunes martes miércoles jueves viernes sábado domingo segunda terça quarta quinta sexta feira
lundi mardi mercredi jeudi vendredi samedi dimanche lunedì martedì mercoledì giovedì venerdì sabato domenica
montag dienstag mittwoch donnerstag freitag samstag sonntag
maandag dinsdag woensdag donderdag vrijdag zaterdag zondag måndag tisdag onsdag torsdag fredag lördag söndag
poniedziałek wtorek środa czwartek piątek sobota niedziela
pazartesi salı çarşamba perşembe cuma cumartesi pazar
понедельник вторник среда четверг пятница суббота воскресенье
""".split()  # noqa: SIM905

# In full, and cut short as in "Sep" and "Sept".
_DATE_WORDS = frozenset(name[:length] for name in _MONTHS + _DAYS for length in (3, 4, None))

# Japanese and Chinese names of days, which no space sets apart.
_UNSPACED_DAYS = re.compile("[月火水木金土日]曜日?|(?:星期|周)[一二三四五六日天]")

_WORD = re.compile(r"[^\W_]+")
_SIGNS_TO_SPACES = bytes.maketrans(punctuation.encode(), b" " * len(punctuation))
_DIGITS = re.compile(r"\d+")

_YEAR = r"(?:1[89]|2[01])\d\d"
_MONTH_NAMES = "|".join(sorted({name[:length] for name in _MONTHS for length in (3, None) if name.isascii()}))
_DATED = re.compile(
    rf"""(?<!\d){_YEAR}[-/_.]w?\d\d?(?!\d)
       | (?<!\d)\d\d?[-/_.]{_YEAR}(?!\d)
       | (?<!\d){_YEAR}[01]\d(?:[0-3]\d)?(?!\d)
       | (?<!\d){_YEAR}[-/_.]?(?:{_MONTH_NAMES})(?![a-z])
       | (?<![a-z])(?:{_MONTH_NAMES})[-/_.]?{_YEAR}(?!\d)
       | (?<![a-z])(?:year|month|week|day|date)[=/]-?\d
       | (?<![a-z])(?:y|yr)={_YEAR}(?!\d)""",
    re.VERBOSE,
)
# Each of those forms has a year or a parameter's number, which is far quicker to search for.
_MAY_BE_DATED = re.compile(r"[12]\d\d\d|[=/]-?\d")


def words_of(text: str) -> set[str]:
    """The words of a lower-case text."""
    return words_among(tokens_of(text))


def tokens_of(text: str) -> set[str]:
    """What stands between spaces and ASCII punctuation."""
    if "曜" in text or "星期" in text or "周" in text:
        text = _UNSPACED_DAYS.sub(" ", text)
    return set(text.encode(errors="replace").translate(_SIGNS_TO_SPACES).decode().split())


def words_among(tokens: set[str]) -> set[str]:
    words = set(filter(str.isalpha, tokens))
    for word in set(_WORD.findall(" ".join(filterfalse(str.isascii, tokens - words)))):
        if word.isalpha():
            words.add(word)
        elif not word.isascii():
            words.update(filter(None, _DIGITS.split(word)))
    return words - _DATE_WORDS


def _shape(target: str) -> str:
    return _WORD.sub(_word_or_zero, target.lower())


# A path and query with a zero for each number, code and name of a month or day. Pages share most links.
shape = Memo(_shape, 5000).__getitem__


def _word_or_zero(word: re.Match[str]) -> str:
    return word[0] if word[0].isalpha() and word[0] not in _DATE_WORDS else "0"


def is_dated(target: str) -> bool:
    """Whether a path and query name a year's month, week or day."""
    return bool(_MAY_BE_DATED.search(target) and _DATED.search(target.lower()))
