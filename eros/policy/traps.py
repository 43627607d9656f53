"""Parts of a site that have no end: known by a URL alone, or by pages that keep saying the same."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise

from eros.core import urls
from eros.policy.shapes import is_dated, shape

# Every reason that is given here begins with this.
TRAP = "trap: "
BARREN = "trap: only pages that say nothing new link to it"

# How many links of one kind are followed from pages with one gist.
_ALLOWANCE = 150
# A next page costs one request, where a branch may cost any number, so a chain is followed further.
MOST_REPEATS = 500
_LONGEST_STEP = 100
_MOST_VERSIONS = 30
# Copies of a page whose links are followed, where each copy stamps them all with a new code.
_MOST_STAMPS = 2

_MOST_SEGMENTS = 32
_MOST_PARAMETERS = 64

_NUMBER = re.compile(r"((?:(?<==)-)?\d{1,18})")
_CODE = re.compile(r"[\w-]{10,}", re.ASCII)
# Where one kind of character gives way to another, as it seldom does in a name.
_SEAM = re.compile(r"[0-9](?=[a-zA-Z])|[a-zA-Z](?=[0-9])|[a-z](?=[A-Z])|[A-Z](?=[A-Z][a-z])")
_ESCAPED_AGAIN = re.compile(r"%(?:25){3}|(?:amp(?:;|%3B)){3}", re.IGNORECASE)


def trapped(url: str) -> str | None:
    """Why no real page has this URL; None if one may."""
    path, _, query = urls.target(url).partition("?")
    segments = _segments(path)
    if len(segments) > _MOST_SEGMENTS:
        return f"trap: the path has more than {_MOST_SEGMENTS} segments"
    if _goes_round(segments) or "/////" in path:
        return "trap: the path repeats itself"
    if ("%" in url or ";" in url) and _ESCAPED_AGAIN.search(url):
        return "trap: the URL has been escaped over and over"
    if not query:
        return None
    parameters = _parameters(query)
    if len(parameters) > _MOST_PARAMETERS:
        return f"trap: the query has more than {_MOST_PARAMETERS} parameters"
    if query.count("?") > 2 or max(Counter(parameters).values(), default=0) > 2:
        return "trap: the query repeats itself"
    return None


def barren(url: str, links: Iterable[str], repeats: int) -> set[str]:
    """The links not to follow from a page, when `repeats` other pages of its site had the same gist.

    Only links to more of the same are ever barren, and only as links from this page.
    """
    site = urls.origin(url)
    path, _, query = (target := urls.target(url)).partition("?")
    if not (repeats or query):
        return set()
    targets = [link[len(site) :] for link in links if link.startswith(site + "/") and link != url]
    spent = _combined_facets(path, query, targets)
    for kind, group in _kinds(target, targets).items() if repeats else ():
        # Children are more of the same only where the tree above, branching as they do, would be large.
        if kind == "child" and len(group) ** len(_segments(path)) < _ALLOWANCE:
            continue
        if repeats * _cost(kind, group) >= _ALLOWANCE:
            spent.update(group)
    if repeats >= _MOST_STAMPS:
        coded = _newly_coded(target, targets)
        is_session = len(set(coded.values())) > 1
        if is_session or repeats * len(coded) >= _ALLOWANCE:
            spent.update(coded)
    if spent and repeats < MOST_REPEATS and not is_dated(target):
        spent -= _next_and_previous(target, spent)
    return {site + each for each in spent}


def _cost(kind: str, group: list[str]) -> int:
    """How much of the allowance a page's links use up. One of them is taken to lead back."""
    cost = max(len(group) - 1, 1)
    # Names that people chose differ in length. A manual kept in many versions repeats its pages of them.
    chosen = kind in ("child", "sibling") and len(set(map(len, group))) > 2
    return min(cost, _ALLOWANCE // _MOST_VERSIONS) if chosen else cost


def _segments(path: str) -> list[str]:
    return [*filter(None, path.split("/"))]


def _parameters(query: str) -> list[str]:
    return [parameter for parameter in query.split("&") if parameter]


def _goes_round(segments: list[str]) -> bool:
    """Whether a name comes four times in a row, or two names follow one another three times.

    Short numbers are let off: dates, versions and ids cut into folders repeat them.
    """
    if len(segments) - len(set(segments)) < 3:
        return False
    pairs = Counter(pairwise(segments))
    return any(count > 2 and not (len(a) < 4 and (a + b).isdecimal()) for (a, b), count in pairs.items())


def _kinds(target: str, targets: list[str]) -> dict[str, list[str]]:
    """The links that lead to more pages like this one, by the way in which they do."""
    path, own_shape, dated = target.partition("?")[0], shape(target), is_dated(target)
    below, beside = path.rstrip("/") + "/", _family(path)
    kinds = defaultdict(list)
    for link in targets:
        link_path = link.partition("?")[0]
        if shape(link) == own_shape:
            kinds["same shape"].append(link)
        elif link_path == path:
            kinds["other query"].append(link)
        elif dated and is_dated(link):
            kinds["other date"].append(link)
        elif link_path.startswith(below):
            kinds["child"].append(link)
        elif _family(link_path) == beside:
            kinds["sibling"].append(link)
    return kinds


def _newly_coded(target: str, targets: list[str]) -> dict[str, str]:
    """The links that have a random code as long as the page's own, each with what is left of it without."""
    own = set(_CODE.findall(target))
    lengths = set(map(len, own))
    codes = {
        link: code
        for link in (targets if own else ())
        for code in _CODE.findall(link)
        if len(code) in lengths and code not in own
    }
    written = " ".join([*own, *set(codes.values())])
    is_random = len(_SEAM.findall(written)) > len(written) / 6
    return {link: link.replace(code, "") for link, code in codes.items()} if is_random else {}


def _family(path: str) -> tuple[str, str]:
    """The folder and the extension."""
    folder, _, name = path.rstrip("/").rpartition("/")
    return shape(folder), name.rpartition(".")[2] if "." in name else ""


def _next_and_previous(target: str, targets: set[str]) -> set[str]:
    """The nearest links, upwards and downwards, that differ from the page in one number alone."""
    own = _NUMBER.split(target)
    steps = {}
    for link in sorted(targets):
        parts = _NUMBER.split(link)
        if parts[::2] == own[::2]:
            changes = [
                int(new) - int(old) for old, new in zip(own[1::2], parts[1::2], strict=True) if old != new
            ]
            if len(changes) == 1 and abs(changes[0]) <= _LONGEST_STEP:
                steps[changes[0]] = link
    nearest = (
        min((step for step in steps if step > 0), default=0),
        max((step for step in steps if step < 0), default=0),
    )
    return {steps[step] for step in nearest if step in steps}


def _combined_facets(path: str, query: str, targets: list[str]) -> set[str]:
    """Links that add one more filter to a filtered list, where the combinations would be too many.

    Every combination may list other things, so the gist is no guide. A number may name a page, not a filter.
    """
    chosen = set(_parameters(query))
    if not chosen:
        return set()
    added = {}
    for link in targets:
        if link.startswith(path + "?"):
            parameters = set(_parameters(link[len(path) + 1 :]))
            if parameters > chosen and len(parameters) == len(chosen) + 1:
                name, _, value = (parameters - chosen).pop().partition("=")
                if not value.isdecimal():
                    added[link] = name
    many = len(set(added.values())) >= 3 and len(added) ** (len(chosen) + 1) >= _ALLOWANCE
    return set(added) if many else set()
