"""The shapes of URLs that may be views of a page, such as its history, or the page in another order.

A shape is only a suspicion, drawn from a link and the page that gives it. `mazes` finds out whether it holds.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote_plus

from msgspec import Struct

from eros.core import urls
from eros.core.memo import LONG_URL, Memo
from eros.policy.shapes import shape as without_numbers

# In a shape, these stand for any text and for the hash of a revision.
ANY, HASH = "*", "#"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What well-known software calls things. A shape with such a word needs a smaller sample, but still needs one.
_ACTIONS = _words(
    """_delete _diffpatch _edit _new annotate atom backlink backlinks blame blame_incremental blob_plain
    blobdiff changeset commit commitdiff commits diff edit export finfo hexdump history info log login
    patch plain print quote raw reply revisions rss shortlog snapshot special:createaccount
    special:recentchangeslinked special:userlogin special:whatlinkshere"""
)
_ORDERS = _words("asc desc direction order order_by orderby sd sk sort sort_by sort_order sortby sortorder")
_REVISIONS = _words("diff oldid rev rev2 revision")
_FLAGS = _words("print printable redlink replytocom")
# These choose between views, so their values are never the name of a page.
_SWITCHES = _words("a act action cmd do format mode op view")
# These lead to more of a page, or to its translation, and so make no view of it.
_PAGERS = _words("after before cursor from next offset ofs page paged pg skip start")
_LANGUAGES = _words("hl lang language locale")
_LANGUAGE_CODES = _words(
    "ar bg ca cs da de el en es et fa fi fr he hi hr hu it ja ko lt lv nb nl pl pt ro ru sk sl sv th tr uk zh"
)

# A page has few views. A parameter with more values than this on one page names the things that it lists.
_FEW = 8
# A URL with this many parameters may be one of a form's countless combinations.
_COMBINATION = 3

_HASH = r"(?<![^\W_])(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,64}(?![^\W_])"
_FIND_HASH = re.compile(_HASH)
_HEX_RUN = re.compile("[0-9a-f][0-9a-f]{6}")  # Far quicker to search for, as it opens with a character.
_SEPARATOR = re.compile(r"&|;(?=\w+=)")
_NEWEST = _words("HEAD tip")

Parameter = tuple[str, str]


class Target(NamedTuple):
    path: str
    parameters: tuple[Parameter, ...]

    @property
    def folders(self) -> Iterator[str]:
        """Those that it lies in, each without its last slash."""
        return accumulate(self.path.split("/")[:-1], "{}/{}".format)

    @property
    def hashes(self) -> list[str]:
        """Those that are a whole value or segment. A URL that asks for the newest revision has none."""
        values = [value for _, value in self.parameters]
        found = [*filter(_FIND_HASH.fullmatch, (*self.path.split("/"), *values))]
        return found if _NEWEST.isdisjoint(values) else []


class Shape(Struct, frozen=True, array_like=True, dict=True):
    """`marks` are the parameters that make a URL a view. `subjects` name those that say of which page.

    A mark with ANY for its name stands for a combination of any parameters.
    """

    path: str
    subjects: tuple[str, ...] = ()
    marks: tuple[Parameter, ...] = ()

    def __str__(self) -> str:
        query = "&".join([*(f"{name}={ANY}" for name in self.subjects), *map("=".join, self.marks)])
        return (self.path + "?" * bool(query) + query).replace(HASH, "HASH")

    @cached_property
    def folder(self) -> str:
        """One of the `folders` of every target that it covers."""
        return self.path.partition(ANY)[0].partition(HASH)[0].rpartition("/")[0]

    @cached_property
    def has_hash(self) -> bool:
        return HASH in self.path or any(value == HASH for _, value in self.marks)

    @property
    def is_revision(self) -> bool:
        return self.has_hash or any(name in _REVISIONS for name, _ in self.marks)

    @property
    def is_combination(self) -> bool:
        return (ANY, ANY) in self.marks

    @property
    def is_order(self) -> bool:
        return any(name in _ORDERS for name, _ in self.marks)

    @cached_property
    def is_well_known(self) -> bool:
        return any(map(_is_well_known, self.marks)) or _names_action(self.path)

    @property
    def is_familiar(self) -> bool:
        return self.is_well_known or self.has_hash

    @property
    def is_narrow(self) -> bool:
        """Whether its URLs can hardly be anything but views."""
        return self.is_well_known or not (self.may_name_pages or self.has_hash)

    @cached_property
    def may_name_pages(self) -> bool:
        """Whether it has a number or a name of its own, as pagination and the items of a list do."""
        varies = self.path.count(ANY) > 1 or any(value == ANY for _, value in self.marks)
        return not self.is_well_known and (varies or any(map(_is_language, self.marks)))

    def covers(self, target: Target, is_incidental: Callable[[Parameter], bool]) -> bool:
        """Any further parameters must be incidental, lest they name a page."""
        if (self.marks and not target.parameters) or not _pattern(self.path).fullmatch(target.path):
            return False
        if self.is_combination:
            return sum(not _is_pager(each) for each in target.parameters) >= _COMBINATION
        if not all(any(_fits(mark, each) for each in target.parameters) for mark in self.marks):
            return False
        if self.has_hash:
            return bool(target.hashes)
        names = [name for name, _ in target.parameters]
        own = {*self.subjects, *(name for name, _ in self.marks)}
        return all(name in names for name in self.subjects) and all(
            each[0] in own or _is_pager(each) or _is_well_known(each) or is_incidental(each)
            for each in target.parameters
        )

    def subject_in(self, target: Target) -> str:
        """The name of the page of which a URL of this shape is a view."""
        if self.subjects:
            return dict(target.parameters)[self.subjects[0]]
        found = _pattern(self.path).fullmatch(target.path)
        return found[1] if found and found.groups() else ""

    def robots_rules(self) -> list[str]:
        """Paths for `Disallow` that would each close it, the widest first."""
        path = self.path.partition(HASH)[0]
        if self.is_combination:
            return [f"{path}?" + "*&" * (_COMBINATION - 1)]
        marks = [name + "=" + value.strip(ANY + HASH) for name, value in self.marks]
        if not marks:
            subjects = "".join(f"?*{name}=" for name in self.subjects[:1])
            return [(path + subjects).rstrip(ANY), *([path + "$"] if not path.endswith((ANY, "/")) else [])]
        telling = [text for text, mark in zip(marks, self.marks, strict=True) if _is_well_known(mark)]
        return [f"{path}?*{each}" for each in dict.fromkeys([*telling[:1], "*".join(marks)])]


class View(NamedTuple):
    """`of` is the target of the page that is viewed, with ANY for its name, unless it has the same path."""

    shape: Shape
    of: str | None = None


@lru_cache(maxsize=2048)
def target_of(url: str) -> Target:
    path, _, query = urls.target(urls.key(url)).replace(ANY, "%2A").replace(HASH, "%23").partition("?")
    return Target(path, tuple(_parameter(each) for each in _SEPARATOR.split(query) if each))


def _parameter(written: str) -> Parameter:
    name, _, value = written.partition("=")
    return name, value


def without(url: str, is_dropped: Callable[[Parameter], bool]) -> str:
    """The URL without some of its parameters."""
    front, _, query = url.partition("?")
    kept = [each for each in _SEPARATOR.split(query) if each and not is_dropped(_parameter(each))]
    return front + "?" * bool(kept) + ("&" if "&" in query else ";").join(kept)


def _is_pager(parameter: Parameter) -> bool:
    """`page=about` is none."""
    name, value = parameter
    return name in _PAGERS and (name != "page" or value.isdecimal())


def _names_action(path: str) -> bool:
    return not _ACTIONS.isdisjoint(path.lower().split("/"))


def has_action(url: str) -> bool:
    return _is_action_folder[urls.folder(url)]


# The pages of a site share most of their links, and those most of their folders.
_is_action_folder = Memo(lambda folder: _names_action(urls.target(folder)), 5000, LONG_URL)
_is_plain = Memo(
    lambda url: not ("?" in url or (_HEX_RUN.search(url) and _FIND_HASH.search(url))), 5000, LONG_URL
)


def views_among(url: str, links: Iterable[str], is_incidental: Callable[[Parameter], bool]) -> set[View]:
    """What a page's links to its own site suggest."""
    page = target_of(url)
    own = [
        each for each in page.parameters if not (_is_pager(each) or _is_switch(each) or is_incidental(each))
    ]
    page_name = "".join(_segments(page.path)[-1:])
    written = [f"/{each}" for each in (page_name, *(value for _, value in own)) if each]
    targets = [
        target_of(link)
        for link in links
        if link != url and (not _is_plain[link] or (written and written[-1] in link))
    ]
    if not targets:
        return set()
    names = {_plain(each) for each in (page_name, *(value for _, value in own)) if each}
    values = Counter(name for name, _ in {each for target in targets for each in target.parameters})
    found = set()
    for target in targets:
        if target.hashes:
            found.add(View(_revision(target)))
        elif view := _view(page, dict(own), names, target, values) or _well_known_view(target):
            found.add(view)
        if target.path == page.path and len(target.parameters) >= _COMBINATION:
            found.add(View(Shape(page.path, (), ((ANY, ANY),) * _COMBINATION)))
    return found


def _revision(target: Target) -> Shape:
    """It stands for all the repositories of a forge, and all their files."""
    segments = target.path.split("/")
    if place := next((place for place, each in enumerate(segments) if _FIND_HASH.fullmatch(each)), 0):
        above = f"/{ANY}/{segments[place - 1]}" if place > 2 else "/".join(segments[:place])
        return Shape(f"{above}/{HASH}{ANY}")
    name = next(name for name, value in target.parameters if _FIND_HASH.fullmatch(value))
    return Shape("/" + ANY, (), ((name, HASH),))


def _well_known_view(target: Target) -> View | None:
    """It needs no page to be compared with, and so may come from a list of changes or a feed."""
    if not (marks := [each for each in target.parameters if _is_well_known(each)]):
        return None
    subjects = {each[0] for each in target.parameters if each not in marks and not _is_pager(each)}
    return View(Shape(_widened(target.path), tuple(sorted(subjects)), _marks(marks, Counter())))


def _view(
    page: Target, own: dict[str, str], names: set[str], target: Target, values: Counter[str]
) -> View | None:
    """`own` are the parameters that name the page, and `values` counts those of each name among its links."""
    named = [each for each in target.parameters if not _is_pager(each)]
    echoes = [name for name, value in named if not _is_switch((name, value)) and _is_echo(value, names)]
    # With no echo of this page, it may be a view of another that is named in the same way.
    subjects = echoes or [name for name, _ in named if name in own]
    others = [each for each in named if each[0] not in subjects]
    if target.path == page.path:
        new = [each for each in others if each not in page.parameters]
        marks = _marks([each for each in others if each in new or each[0] in own], values)
        shape = Shape(_widened(page.path), tuple(sorted(set(subjects))), marks)
        if all(name in own for name, _ in new) or (shape.may_name_pages and not page.parameters):
            return None
        switch = next((each for each in page.parameters if each[0] in _SWITCHES), None)
        is_switched = switch and any(name == switch[0] for name, _ in new)
        return View(shape, _template(page, own) if is_switched else None)
    if echoes:
        shape = Shape(_numbers_out(target.path), tuple(sorted(set(echoes))), _marks(others, values))
        return View(shape, _template(page, own))
    for name, of in _names_in(page, own):
        if (front := (target.path + "/").find(f"/{name}/") + 1) and target.path[front:] != page.path[1:]:
            path = target.path[:front] + ANY + _numbers_out(target.path[front + len(name) :])
            shape = Shape(path, (), _marks(named, values))
            return View(shape, of) if shape.marks or not _pattern(path).fullmatch(page.path) else None
    return None


def _names_in(page: Target, own: dict[str, str]) -> Iterator[tuple[str, str]]:
    """What a page may be called, the longest first, each with the page's target that has ANY in its place."""
    if own:
        yield [*own.values()][-1], _template(page, own)
        return
    segments = _segments(page.path)
    for start in range(len(segments) > 1, len(segments)):
        name = "/".join(segments[start:])
        yield name, ANY.join(page.path.rsplit(name, 1))


def _template(page: Target, own: dict[str, str]) -> str:
    if not own:
        return next((of for _, of in reversed([*_names_in(page, own)])), page.path)
    last = [*own][-1]
    kept = (each for each in page.parameters if each[0] in own or each[0] in _SWITCHES)
    return f"{page.path}?" + "&".join(f"{name}={ANY if name == last else value}" for name, value in kept)


def _marks(parameters: Iterable[Parameter], values: Counter[str]) -> tuple[Parameter, ...]:
    """A value is part of the shape if it is a word, and one of few."""

    def mark(name: str, value: str) -> Parameter:
        is_word = values[name] <= _FEW and "0" not in without_numbers(unquote_plus(value))
        return name, value if name in _SWITCHES or (is_word and name not in _ORDERS) else ANY

    return tuple(dict.fromkeys(mark(*each) for each in parameters))


def _widened(path: str) -> str:
    """The paths that the same program is likely to answer."""
    first, slash, _ = path[1:].partition("/")
    return f"/{first}/{ANY}" if slash else path if "." in first or not first else "/" + ANY


def _numbers_out(path: str) -> str:
    return re.sub(r"\d+", ANY, path)


def _is_echo(value: str, names: set[str]) -> bool:
    """`Talk:Harbour` echoes `Harbour`, and so does `/wiki/Harbour`."""
    plain = _plain(value)
    return plain in names or re.split("[:/]", plain)[-1] in names


def _plain(value: str) -> str:
    return unquote_plus(value).replace("_", " ")


def _is_language(parameter: Parameter) -> bool:
    name, value = parameter
    return name in _LANGUAGES or re.split("[-_]", value)[0].lower() in _LANGUAGE_CODES


def _is_switch(parameter: Parameter) -> bool:
    return parameter[0] in _SWITCHES or _is_well_known(parameter)


def _is_well_known(parameter: Parameter) -> bool:
    name, value = parameter
    if name in _ORDERS or name in _REVISIONS or name in _FLAGS:
        return True
    value = value.lower().replace("%3a", ":")
    return value in _ACTIONS and (name in _SWITCHES or ":" in value)


def _fits(mark: Parameter, parameter: Parameter) -> bool:
    (name, wanted), value = mark, parameter[1]
    return name == parameter[0] and (
        wanted in (ANY, value) or (wanted == HASH and bool(_FIND_HASH.fullmatch(value)))
    )


def _segments(path: str) -> list[str]:
    return [*filter(None, path.split("/"))]


@lru_cache(maxsize=2048)
def _pattern(path: str) -> re.Pattern[str]:
    """Only the first ANY may span folders, which keeps the search linear."""
    first, *rest = (re.escape(part).replace(r"\#", _HASH) for part in path.split(ANY))
    if not rest:
        return re.compile(first)
    joint = ".*" if HASH in path else r"\d++"
    return re.compile(f"{first}(.*){joint.join(rest)}")
