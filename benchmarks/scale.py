"""Time per page and peak memory for a site of 100,000 pages, against one of 10,000."""

import random
import shutil
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

from benchmarks.figures import Figure
from benchmarks.lab import Lab, door, memory, same_job
from eros.core.text import amount

SMALL, LARGE = 10_000, 100_000


class Cost(NamedTuple):
    page_seconds: float
    server_bytes: int
    robot_bytes: int


def measure(lab: Lab) -> Iterator[Figure]:
    small, large = _cost(lab, SMALL), _cost(lab, LARGE)
    rows = ("time per page", _milliseconds), ("server's peak memory", amount), ("robot's peak memory", amount)
    for (name, written), few, many in zip(rows, small, large, strict=True):
        detail = f"{written(many)} at {LARGE:,} pages, {written(few)} at {SMALL:,}"
        yield Figure(f"Ten times the pages, {name}", many / few, 1.3, detail, ceiling=True)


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
