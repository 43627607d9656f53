"""What a crawl holds, in figures."""

from array import array
from bisect import bisect
from collections import Counter

from msgspec import Struct

from eros.core import urls
from eros.store import stats
from eros.store.reader import Snapshot

_UNKNOWN = "unknown"

_SCRIPTS = frozenset({"action", "asp", "aspx", "cfm", "cgi", "do", "jsp", "php", "phtml", "pl", "shtml"})
_BOUNDS = 10**3, 10**4, 10**5, 10**6
_BANDS = "under 1 kB", "1 to 10 kB", "10 to 100 kB", "100 kB to 1 MB", "1 MB and over"


class PageSizes(Struct, frozen=True):
    """In bytes, of the documents as they were served. For a page from a feed's files it is unknown."""

    total: int
    mean: int
    median: int
    largest: int
    bands: dict[str, int]


class HostFigures(Struct, frozen=True):
    host: str
    pages: int
    addresses: list[stats.HostAddress]


class Stats(Struct, frozen=True):
    """`statuses` counts every URL that was asked for; the rest, pages with content, duplicates included.

    `top_hosts` are the largest of the `hosts`. `mazes` counts the URLs that were avoided, by reason.
    """

    pages: int
    static: int
    dynamic: int
    sizes: PageSizes
    types: dict[str, int]
    statuses: dict[str, int]
    languages: dict[str, int]
    depths: dict[str, int]
    hosts: int
    top_hosts: list[HostFigures]
    mazes: dict[str, int]


def _is_dynamic(url: str) -> bool:
    """Going by the URL alone, which is all that both doors tell alike."""
    segments = urls.path(url).lower().split("/")
    endings = {segment.rpartition(".")[2] for segment in segments if "." in segment}
    return "?" in url or "cgi-bin" in segments or not _SCRIPTS.isdisjoint(endings)


def compute(reader: Snapshot, most_hosts: int) -> Stats:
    types, languages, hosts = Counter[str](), Counter[str](), Counter[str]()
    depths, sizes, dynamic = Counter[int | None](), array("q"), 0
    for page, depth in reader.stats.pages():
        types[page.content_type or _UNKNOWN] += 1
        languages[(page.lang or _UNKNOWN).partition("-")[0]] += 1
        hosts[urls.host(page.url)] += 1
        depths[depth] += 1
        if page.size is not None:
            sizes.append(page.size)
        dynamic += _is_dynamic(page.url)
    largest = list(_commonest(hosts).items())[:most_hosts]
    return Stats(
        pages=hosts.total(),
        static=hosts.total() - dynamic,
        dynamic=dynamic,
        sizes=_sizes(sorted(sizes), hosts.total()),
        types=_commonest(types),
        statuses=_ascending(reader.stats.statuses(), "no answer"),
        languages=_commonest(languages),
        depths=_ascending(depths, _UNKNOWN),
        hosts=len(hosts),
        top_hosts=[HostFigures(host, pages, reader.stats.addresses(host)) for host, pages in largest],
        mazes=_commonest(Counter(reader.stats.mazes())),
    )


def _sizes(sizes: list[int], pages: int) -> PageSizes:
    bands, known = Counter(_BANDS[bisect(_BOUNDS, size)] for size in sizes), sizes or [0]
    bands += Counter({_UNKNOWN: pages - len(sizes)})
    return PageSizes(sum(known), sum(known) // len(known), known[len(known) // 2], known[-1], dict(bands))


def _commonest(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _ascending(counts: dict[int | None, int], no_number: str) -> dict[str, int]:
    numbers = sorted(counts, key=lambda number: (number is None, number))
    return {no_number if number is None else str(number): counts[number] for number in numbers}
