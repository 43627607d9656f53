"""Time per page and peak memory for a site of 100,000 pages, against one of 10,000."""

import random
import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path
from statistics import median
from string import ascii_lowercase
from typing import NamedTuple

from benchmarks.figures import Figure
from benchmarks.lab import Lab, door, memory, same_job
from eros.core.text import amount
from tests.support.daemons import PROGRAMS

SMALL, LARGE = 10_000, 100_000
EDITS = 7


class Cost(NamedTuple):
    page_seconds: float
    server_bytes: int
    robot_bytes: int


class FilesCost(NamedTuple):
    publish_seconds: float
    crawl_seconds: float
    publish_bytes: int
    robot_bytes: int
    edit_bytes: float


def measure(lab: Lab) -> Iterator[Figure]:
    yield from by_server(lab)
    yield from by_files(lab)


def by_server(lab: Lab) -> Iterator[Figure]:
    small, large = _cost(lab, SMALL), _cost(lab, LARGE)
    rows = ("time per page", _milliseconds), ("server's peak memory", amount), ("robot's peak memory", amount)
    yield from _growth(rows, small, large, 1.3)


def by_files(lab: Lab) -> Iterator[Figure]:
    (small, _), (large, files) = _files_cost(lab, SMALL), _files_cost(lab, LARGE)
    rows = (
        ("CPU per page to publish", _milliseconds),
        ("CPU per page to read the files", _milliseconds),
        ("peak memory to publish", amount),
        ("peak memory to read the files", amount),
        ("bytes for one edit of the files", amount),
    )
    yield from _growth(rows, small, large, 1.5)
    yield Figure("Files of a feed", files, 20_000, f"for {LARGE:,} pages", unit="", ceiling=True)


def _growth(
    rows: Iterable[tuple[str, Callable]], small: tuple, large: tuple, most: float
) -> Iterator[Figure]:
    for (name, written), few, many in zip(rows, small, large, strict=True):
        detail = f"{written(many)} at {LARGE:,} pages, {written(few)} at {SMALL:,}"
        yield Figure(f"Ten times the pages, {name}", many / few, most, detail, ceiling=True)


def _cost(lab: Lab, size: int) -> Cost:
    """Of a first crawl for full text, in which the server also reads the site."""
    root = made_up_site(lab.folder(), size)
    nginx = lab.web_server(root)
    server = lab.sidecar(nginx.url, root)
    samples = []
    run = lab.crawl(
        nginx.url,
        *door(server),
        watch=lambda pid: samples.append((memory(server.process.pid), memory(pid))),
    )
    same_job("the robot", len(run.pages("eros")), size)
    server.stop()
    for folder in root, server.state, run.folder:
        shutil.rmtree(folder)
    return Cost(run.seconds / size, *map(max, zip(*samples, strict=True)))


def _files_cost(lab: Lab, size: int) -> tuple[FilesCost, int]:
    """Also the number of files. Pages are tiny, so that nothing hides what grows with the site."""
    root = made_up_site(lab.folder(), size, words=5)
    nginx, publishing, crawling = lab.web_server(root), [], []
    published = lab.publish(nginx.url, root, watch=lambda pid: publishing.append(memory(pid)))
    run = lab.crawl(nginx.url, watch=lambda pid: crawling.append(memory(pid)))
    same_job("the robot", len(pages := run.pages("eros")), size)

    def edit_bytes(url: str) -> int:
        """An edit replaces the files that lead to its page, and a crawl of that page alone reads those."""
        before, state = nginx.bytes_moved(), lab.folder()
        alone = "--max-pages", 1, "--audit", 0, "--delay", 0, "--state", state
        lab.run(PROGRAMS / "eros", "crawl", url, *alone, folder=state).pages("eros")
        return nginx.bytes_moved() - before

    edit = median(map(edit_bytes, random.Random(1).sample(sorted(pages), EDITS)))
    files = len(list((root / "eros").iterdir()))
    for folder in root, run.folder:
        shutil.rmtree(folder)
    return FilesCost(published.cpu / size, run.cpu / size, max(publishing), max(crawling), edit), files


def made_up_site(root: Path, size: int, words: int = 50, seed: object = 1) -> Path:
    """A tree of pages, each with so many words by Zipf's law and three links to anywhere."""
    chance, (vocabulary, weights) = random.Random(str(seed)), _vocabulary()

    def place(number: int) -> str:
        return f"{vocabulary[number // 500]}/{number}.html" if number else "index.html"

    for number in range(size):
        title, text = (
            " ".join(chance.choices(vocabulary, cum_weights=weights, k=count)) for count in (5, words)
        )
        targets = *range(10 * number + 1, min(10 * number + 11, size)), *chance.sample(range(size), 3)
        links = "".join(f"<li><a href=/{place(target)}>{target}</a>" for target in targets)
        file = root / place(number)
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"<title>{title}</title><h1>{title}</h1><p>{text}</p><ul>{links}</ul>")
    return root


@cache
def _vocabulary() -> tuple[list[str], list[float]]:
    chance = random.Random(1)
    words = ["".join(chance.choices(ascii_lowercase, k=chance.randint(3, 9))) for _ in range(20_000)]
    return words, list(accumulate(1 / rank for rank in range(1, len(words) + 1)))


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.2f} ms"
