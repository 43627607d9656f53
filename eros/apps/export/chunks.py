"""The format `chunks`: each page in pieces for a retrieval index."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import sha256
from itertools import pairwise, zip_longest
from pathlib import Path

from msgspec import json

from eros.apps.export import cuts
from eros.apps.export.alignment import text_offsets
from eros.apps.export.cuts import Cut, Rank
from eros.apps.export.lines import WHY_NO_CONTENT
from eros.apps.export.output import text_stream
from eros.core.records import Record
from eros.core.sections import Section, sections

LEAST_SIZE, MOST_SIZE = 50, 10**9

# No cut leaves less than this share of a chunk on one side, if there is another.
_SMALL = 0.15


def write_chunks(records: Iterable[Record], out: Path | None, size: int | None = None) -> None:
    with text_stream(out) as file:
        for record in records:
            file.writelines(json.encode(chunk) + b"\n" for chunk in chunks(record, size or MOST_SIZE))


def chunks(record: Record, size: int) -> Iterator[dict[str, object]]:
    """A URL without text has a line too, since its receiver may hold chunks that are to go."""
    page = {"page": record.url, "status": record.status}
    if not (found := list(sections(record))):
        why = {name: reason for name in WHY_NO_CONTENT if (reason := getattr(record, name))}
        yield {"url": record.url, **page, **why, "text": ""}
        return
    cutter = _Cutter(
        record.text or "", record.markdown, {each.at: each.path[-1] for each in found if each.path}, size
    )
    pieces = ((section, piece) for section, *span in cutter.spans(found) for piece in cutter.pieces(*span))
    for position, (section, (text, markdown)) in enumerate(pieces):
        content = {"text": text} if record.markdown is None else {"text": text, "markdown": markdown}
        yield {
            "url": section.url,
            **page,
            "position": position,
            "title": record.title,
            "path": section.path,
            "lang": record.lang,
            **({"usage": record.usage} if record.usage else {}),
            **content,
            "hash": sha256(json.encode((record.title, section.path, *content.values()))).hexdigest()[:16],
        }


class _Cutter:
    """Cuts a page's Markdown, if it has any, and its text at the same places. Cuts go by their numbers."""

    def __init__(self, text: str, markdown: str | None, headings: dict[int, str], size: int) -> None:
        self._text, self._markdown, self._size = text, markdown, size
        self._source = source = markdown or text
        found = [*(cuts.in_markdown(markdown, size) if markdown else cuts.in_text(text, headings, size))]
        first = Cut(0, found[0].rank if found else Rank.BLOCK)
        self._cuts = [first, *found[1:], Cut(len(source), Rank.BLOCK)]
        inner = [cut.at for cut in found[1:]]
        self._in_text = [0, *(text_offsets(markdown, text, inner) if markdown else inner), len(text)]
        # For each cut, whether the last text before it is a heading's.
        self._after_heading = [False]
        for cut, (start, end) in zip(self._cuts, pairwise(self._in_text), strict=False):
            # A heading inside a link is not marked as one in the Markdown.
            is_heading = cut.rank is Rank.HEADING or text[start:end].strip() == headings.get(start)
            self._after_heading.append(is_heading or (start == end and self._after_heading[-1]))
        self._merit = cache(self._find_merit)

    def spans(self, found: list[Section]) -> Iterator[tuple[Section, int, int]]:
        """A heading with nothing under it joins the next section, or at the page's end the one before."""
        starts = [section.at for section in found]
        spans: list[tuple[Section, int]] = []
        begins = None
        for number, (start, end) in enumerate(pairwise(self._in_text)):
            section, cut = found[max(bisect_right(starts, start) - 1, 0)], self._cuts[number]
            if start == end or cut.rank <= Rank.LINE or cut.opening or (spans and spans[-1][0] is section):
                continue
            begins = number if begins is None else begins
            if not self._after_heading[number + 1]:
                spans.append((section, begins if spans else 0))
                begins = None
        for (section, first), (_, last) in pairwise([*(spans or [(found[-1], 0)]), (found[-1], -1)]):
            yield section, first, last % len(self._cuts)

    def pieces(self, first: int, last: int) -> Iterator[tuple[str, str]]:
        """The text and Markdown of each chunk.

        What is too long is parted at its best cut, and so on. Were chunks filled one after another instead,
        a longer paragraph would move every cut after it.
        """
        waiting = [(first, last)]
        while waiting:
            first, last = waiting.pop()
            is_single = last == first + 1
            if is_single or self._cuts[last].at - self._cuts[first].at <= 2 * self._size:
                text, markdown = self._piece(first, last)
                if not text and (not markdown or "](" in markdown):  # Pictures alone give nothing to embed.
                    continue
                if max(len(text), len(markdown)) <= self._size:
                    yield text, markdown
                    continue
                if is_single:  # The text and the Markdown are far apart here, or the size is tiny.
                    yield from zip_longest(self._slices(text), self._slices(markdown), fillvalue="")
                    continue
            best = self._best_cut(first, last)
            waiting += (best, last), (first, best)

    def _piece(self, first: int, last: int) -> tuple[str, str]:
        text = self._text[self._in_text[first] : self._in_text[last]].strip("\n").rstrip()
        return text, cuts.between(self._source, self._cuts[first], self._cuts[last]) if self._markdown else ""

    def _slices(self, text: str) -> Iterator[str]:
        while text:
            end = len(text) if len(text) <= self._size else 0
            end = end or max(text.rfind(space, 0, self._size) for space in " \n") + 1 or self._size
            yield text[:end].rstrip()
            text = text[end:]

    def _best_cut(self, first: int, last: int) -> int:
        start, end = self._in_text[first], self._in_text[last]
        # A list of links has far less text than Markdown.
        small = min(_SMALL * self._size, (end - start) / 3)
        last_text = bisect_right(self._in_text, end - 1, first, last)
        ends_in_heading = self._after_heading[last]

        def merit(number: int) -> tuple[object, ...]:
            at = self._in_text[number]
            strands_heading = self._after_heading[number] or (ends_in_heading and number >= last_text - 1)
            is_even = min(at - start, end - at) >= small
            return not strands_heading, is_even, self._merit(number), -abs(first + last - 2 * number)

        return max(range(first + 1, last), key=merit)

    def _find_merit(self, number: int) -> tuple[Rank, bytes, bytes]:
        """Cuts of one rank are ordered by the words that follow them, which few edits touch."""
        cut = self._cuts[number]
        near, far = (sha256(self._source[cut.at : cut.at + n].encode()).digest() for n in (16, 200))
        return cut.rank, near, far
