"""Whether one page that has the shape of a maze is a mere view of another."""

import re
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from eros.core import urls
from eros.core.records import Record
from eros.policy.duplicates import shingles
from eros.policy.views import Parameter, Shape, target_of

# In runs of three words: what a view may add to its page, and what a list may say of each of its links.
_CAPTION = 12
_TEASER = 40
# In characters.
_READ, _OPENING = 20_000, 1000
_VERSION_CONTROL = re.compile(
    r"(?<![a-z])(commit|changeset|check-in|revision|diff)(diff|s)?(?![a-z])", re.IGNORECASE
)
_WHOLE_HASH = 40
_NUMBER = re.compile(r"\d+")


class Sign(Enum):
    """What shows that a page is a view. Each value ends a sentence about a maze."""

    NOINDEX = "say noindex"
    EMPTY = "have no content of their own"
    REPEATS = "repeat other pages"
    REVISION = "show revisions of other pages"


class Doubt(Enum):
    OWN_CONTENT = auto()
    UNCLEAR = auto()


class SampleJudge(NamedTuple):
    """It goes by what `Mazes` has learnt of the site so far."""

    has_indexed: bool
    is_forge: bool
    is_incidental: Callable[[Parameter], bool]
    is_sample: Callable[[str], bool]

    def judge(self, shape: Shape, sign: Sign | None, page: Record, original: Record | None) -> Sign | Doubt:
        """`sign` is what the shape's latest view showed."""
        site = urls.origin(page.url) + "/"
        is_noindex = self.has_indexed and "noindex" in (page.robots or ())
        if page.status not in (200, 401, 403) and not page.location:
            return Doubt.UNCLEAR
        if _is_revision(shape, page, original, self.is_forge):
            return Sign.REVISION
        # With no page that it could be a view of, it may be a draft among real pages.
        if not (page.has_content or original or "nofollow" in (page.robots or ())):
            return Doubt.UNCLEAR
        # Numbered pages that link to one another are pagination.
        is_paged = not shape.is_narrow and any(
            shape.covers(target_of(link), self.is_incidental) for link in page.followed()
        )
        if is_noindex and not is_paged:
            return Sign.NOINDEX
        if not page.has_content:
            # A file that we cannot read may be what the site is for, and so may a redirect to another site.
            is_local = (page.location or "").startswith(site)
            is_shut = shape.is_narrow and (is_local or page.status in (401, 403))
            return Sign.EMPTY if shape.is_well_known or is_shut else Doubt.UNCLEAR
        # A manual has the same page in many versions and languages, and only some of them differ.
        if not (shape.marks or shape.is_well_known):
            return Doubt.OWN_CONTENT
        if not (original and original.has_content):
            is_likely = sign is Sign.REPEATS or shape.is_order or (shape.is_well_known and self.is_forge)
            return Doubt.UNCLEAR if is_likely and sign is not Sign.NOINDEX else Doubt.OWN_CONTENT
        if page.hash == original.hash:
            return Sign.REPEATS
        return self._compare(shape, page, original) if page.text and original.text else Doubt.OWN_CONTENT

    def _compare(self, shape: Shape, page: Record, original: Record) -> Sign | Doubt:
        new, size = _novelty(page, original)
        is_alike, is_declared = _is_alike(page.title, original.title), page.canonical == original.url
        if not (shape.is_narrow or shape.is_combination):
            return Sign.REPEATS if is_declared and is_alike and new <= _CAPTION else Doubt.OWN_CONTENT
        allowed = size // 2 if shape.is_well_known or is_declared else min(_CAPTION, size // 4) * is_alike
        # A list that is sorted or filtered shows other things, and says a little of each.
        if urls.path(page.url) == urls.path(original.url):
            site, listed = urls.origin(page.url) + "/", set(page.followed()) - set(original.links or ())
            listed.discard(original.url)
            allowed += _TEASER * sum(link.startswith(site) and not self.is_sample(link) for link in listed)
        if not (shape.is_well_known or is_declared) and _is_variant(page, original):
            return Doubt.UNCLEAR if new <= allowed else Doubt.OWN_CONTENT
        return Sign.REPEATS if new <= allowed else Doubt.UNCLEAR if new <= _CAPTION else Doubt.OWN_CONTENT


def _is_variant(page: Record, original: Record) -> bool:
    """A product in another colour has its own price. A filtered list has counts too, but other links."""
    own, known = (set(_NUMBER.findall((each.text or "")[:_READ])) for each in (page, original))
    differing = set(page.links or ()) ^ set(original.links or ())
    return bool(own - known) and all(urls.path(link) == urls.path(page.url) for link in differing)


def _is_revision(shape: Shape, page: Record, original: Record | None, is_forge: bool) -> bool:
    """A hash alone is no proof, since a site may name its pages so."""
    if not shape.is_revision:  # A file's log or blame is a way into its revisions.
        hashes = (each for link in page.links or () for each in target_of(link).hashes)
        signs = is_forge, original is not None, _WHOLE_HASH in map(len, hashes)
        return shape.is_well_known and not shape.is_order and page.has_content and sum(signs) >= 2
    if not shape.has_hash:
        return bool(original and _is_alike(page.title, original.title))
    own, name = target_of(page.url).hashes[0], f"{urls.target(page.url)} {page.title or ''}"
    opening = f"{page.title or ''} {(page.text or '')[:_OPENING]}"
    is_whole, is_shown = len(own) >= _WHOLE_HASH, own[:7] in opening
    is_copy = original and page.title and page.title == original.title and urls.target(original.url) != "/"
    if is_forge or is_copy or _VERSION_CONTROL.search(name):
        return is_whole or is_shown
    return is_whole and is_shown and bool(_VERSION_CONTROL.search(opening))


def _is_alike(title: str | None, original: str | None) -> bool:
    return bool(title and original) and set(str(original).split()) <= set(str(title).split())


def _novelty(page: Record, original: Record) -> tuple[int, int]:
    """How many runs of words the page has that the original lacks, and how many in all. Lines may move."""
    own, known = (
        {run for line in (each.text or "")[:most].splitlines() for run in shingles(line) or [line]}
        for each, most in ((page, _READ), (original, 2 * _READ))
    )
    return len(own - known), len(own)
