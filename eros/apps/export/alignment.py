"""Finding the places in a page's text that match places in its Markdown. The two have much the same words."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator

from eros.apps.export.cuts import LINK_TARGET

# Where the two differ, they agree again at a run of this many words.
_RUN = 3

# Some scripts have no spaces, so a word has a greatest length.
_WORD = re.compile(r"[^\W_]{1,20}")
# Pictures, the targets of links, the languages of code and the numbers of items are not in the text.
_MARKUP_OR_WORD = re.compile(
    rf"!\[(?:[^][\\\n]|\\.)*+\]|{LINK_TARGET.pattern}|^[ >]*+(?:```.*|\d+\. )"
    rf"|({_WORD.pattern})",
    re.MULTILINE,
)


def text_offsets(markdown: str, text: str, offsets: Iterable[int]) -> Iterator[int]:
    """For offsets in the Markdown, in ascending order."""
    marked = [word for word in _MARKUP_OR_WORD.finditer(markdown) if word[1]]
    plain = list(_WORD.finditer(text))
    partners = [*_partners([word[0] for word in marked], [word[0] for word in plain]), len(plain)]
    starts = [word.start() for word in marked]
    for offset in offsets:
        number = partners[bisect_left(starts, offset)]
        if number in (0, len(plain)):
            yield len(text) if number else 0
        else:  # The marks before a word on its line belong with it.
            gap = plain[number - 1].end(), plain[number].start()
            yield text.rfind("\n", *gap) + 1 or text.rfind(" ", *gap) + 1 or gap[1]


def _partners(ours: list[str], theirs: list[str]) -> Iterator[int]:
    """For each of our words, the number of theirs that stands in its place. difflib would be quadratic."""
    runs = defaultdict[tuple[str, ...], list[int]](list)
    for number in range(len(theirs)):
        runs[tuple(theirs[number : number + _RUN])].append(number)
    here = there = 0
    while here < len(ours):
        if there < len(theirs) and ours[here] == theirs[there]:
            yield there
            here, there = here + 1, there + 1
            continue
        # The two go on where the fewest words are passed over.
        best, skipped = (len(ours) - here, len(theirs) - there), 0
        while skipped < min(sum(best), len(ours) - here):
            places = runs.get(tuple(ours[here + skipped : here + skipped + _RUN]), [])
            if (found := bisect_left(places, there)) < len(places):
                best = min(best, (skipped, places[found] - there), key=sum)
            skipped += 1
        yield from (there + min(each, best[1]) for each in range(best[0]))
        here, there = here + best[0], there + best[1]
