"""Finding the text and metadata of pages, beside trafilatura: CPU time, and with labelled pages the score.

EROS_LABELLED may name a file of JSON lines, plain or .xz, each with a page's `html` and its true `text`.
"""

import json
import lzma
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from statistics import fmean

import trafilatura

import eros
from benchmarks.corpora import manual
from benchmarks.figures import Figure, Unmeasurable
from benchmarks.lab import Lab

_SAMPLE = 100
_URL = "http://127.0.0.1/page.html"


def measure(lab: Lab) -> Iterator[Figure]:
    for name in "python", "postgresql":
        files = sorted(manual(name).rglob("*.html"))
        pages = [file.read_text() for file in files[:: len(files) // _SAMPLE]]
        yield _extract(f"the {name} manual", pages)[0]
    if path := os.environ.get("EROS_LABELLED"):
        with (lzma.open if path.endswith(".xz") else open)(path, "rb") as lines:
            labelled = [json.loads(line) for line in lines]
        cpu, *texts = _extract("the labelled pages", [page["html"] for page in labelled])
        ours, theirs = (fmean(map(_score, found, (page["text"] for page in labelled))) for found in texts)
        yield cpu
        yield Figure(
            "F1 over words, in times trafilatura's", ours / theirs, None, f"{ours:.3f} and {theirs:.3f}"
        )


def _extract(name: str, pages: list[str]) -> tuple[Figure, list[str], list[str]]:
    """The two take turns page by page, so that a drift in the machine's speed falls on both."""
    readers: tuple[Callable[[str], str], ...] = _by_eros, _by_trafilatura
    seconds = dict.fromkeys(readers, 0.0)
    texts: dict[Callable[[str], str], list[str]] = {read: [] for read in readers}
    for read in readers:
        read(pages[0])  # Each loads its libraries.
    for page in pages:
        for read in readers:
            began = time.process_time()
            texts[read].append(read(page))
            seconds[read] += time.process_time() - began
    if any(sum(map(bool, found)) < len(pages) / 2 for found in texts.values()):
        raise Unmeasurable(f"one side found no text in most of {name}")
    ours, theirs = (1000 * each / len(pages) for each in seconds.values())
    detail = f"{ours:.1f} ms a page against {theirs:.1f} ms, on {len(pages)} pages"
    return Figure(f"Less CPU than trafilatura on {name}", theirs / ours, 1, detail), *texts.values()


def _by_eros(page: str) -> str:
    """The whole default record, with links and keywords."""
    return eros.summarize(page, _URL).text or ""


def _by_trafilatura(page: str) -> str:
    found = trafilatura.bare_extraction(page, url=_URL, with_metadata=True)
    return (found and found.text) or ""


def _score(found: str, true: str) -> float:
    ours, wanted = (Counter(re.findall(r"\w+", text.lower())) for text in (found, true))
    return 2 * (ours & wanted).total() / (ours.total() + wanted.total()) if ours or wanted else 1.0
