"""Bytes and requests for a feed that is published as files, against the same pages by gzip HTTP."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpora import manual
from benchmarks.figures import Figure, Unmeasurable
from benchmarks.lab import SUMMARIES, Lab, Run
from benchmarks.meters import by_http
from eros.core import urls
from eros.core.text import amount
from eros.protocol.parcel import unpack
from eros.store.location import Location
from eros.store.reader import reading

# For summaries.
TARGETS = {"Python": 25, "PostgreSQL": 10}
EDIT = "revised"
NO_AUDIT = ("--audit", "0")


def measure(lab: Lab) -> Iterator[Figure]:
    for name, target in TARGETS.items():
        yield from _measure(lab, name, target)


def _measure(lab: Lab, name: str, target: int) -> Iterator[Figure]:
    root = shutil.copytree(manual(name.lower()), lab.folder() / "site", symlinks=True)
    nginx, peer = lab.web_server(root), lab.web_server(root)
    lab.publish(nginx.url, root)

    def crawl(*options: str, state: Path | None = None) -> tuple[Run, int, int]:
        """With its bytes and its requests. The Python manual links to one script, which is no page."""
        size, requests = nginx.bytes_moved(), len(nginx.hits())
        run = lab.crawl(nginx.url, "--exclude", "*.py", *options, state=state)
        return run, nginx.bytes_moved() - size, len(nginx.hits()) - requests

    def saving(kind: str, ours: int, target: float | None) -> Figure:
        detail = f"{amount(ours)} against {amount(theirs)}, for {len(pages):,} pages"
        return Figure(f"Fewer bytes by files, {name}, {kind}", theirs / ours, target, detail)

    whole, size, requests = crawl()
    pages = whole.pages("eros")
    theirs, tags = by_http(peer.port, pages)
    yield saving("full text", size, None)
    detail = f"{requests:,} against {len(pages):,}"
    yield Figure(f"Fewer requests by files, {name}, full text", len(pages) / requests, 4, detail)
    yield saving("summaries", crawl(*SUMMARIES)[1], target)

    detail = f"conditional GETs take {amount(by_http(peer.port, pages, tags).size)}"
    for kind, options, most in ("no audit", NO_AUDIT, 3), ("audited", (), None):
        size = crawl("--refresh", *options, state=whole.folder)[1]
        title = f"Recrawl by files, {name}, unchanged, {kind}"
        yield Figure(title, size / 1000, most, detail, unit=" kB", ceiling=True)

    edited = _typical_page(root, nginx.url)
    file = root / urls.path(edited)[1:]
    file.write_bytes(re.sub(rb"</title>", f" {EDIT}</title>".encode(), file.read_bytes(), count=1))
    shutil.rmtree(root / "eros")
    lab.publish(nginx.url, root)
    for kind, options, least in ("no audit", NO_AUDIT, 50), ("audited", (), None):
        state = shutil.copytree(whole.folder, lab.folder() / "state")
        size = crawl("--refresh", *options, state=state)[1]
        with reading(Location(state)) as reader:
            if [page.url for page in reader.pages() if (page.title or "").endswith(EDIT)] != [edited]:
                raise Unmeasurable("the edit did not arrive")
        yield saving(f"one edit, {kind}", size, least)


def _typical_page(root: Path, site: str) -> str:
    """An edit costs the shard that holds the page. Half of the pages lie in a larger one than this."""
    sizes = []
    for shard in (root / "eros").glob("*.zst"):
        parcel = unpack(shard.read_bytes(), urls.origin(site))
        if parcel.head.options.words is None:
            named = (record.url for record in parcel.records if record.hash and record.url.endswith(".html"))
            sizes += [(shard.stat().st_size, url) for url in named]
    return sorted(sizes)[len(sizes) // 2][1]
