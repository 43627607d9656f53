"""Bytes of a second crawl of the Python manual: unchanged, then rebuilt with one real edit."""

import re
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.corpora import manual
from benchmarks.figures import Figure, Unmeasurable
from benchmarks.lab import Lab, door
from benchmarks.meters import Relay, by_http
from eros.core.text import amount
from eros.store.location import Location
from eros.store.reader import reading

EDITED = "library/json.html"
EDIT = "This sentence is new."


def measure(lab: Lab) -> Iterator[Figure]:
    root = shutil.copytree(manual("python"), lab.folder() / "site", symlinks=True)
    nginx, peer = lab.web_server(root), lab.web_server(root)
    server = lab.sidecar(nginx.url, root, "--rescan", "0")
    relay = lab.enter_context(closing(Relay(server, nginx)))
    # The manual links to one script. It is no page, and neither side asks for it.
    options = *door(server, relay.url), "--exclude", "*.py"
    first = lab.crawl(nginx.url, *options)
    pages = first.pages("eros")
    tags = by_http(peer.port, pages).tags

    def again() -> tuple[int, int]:
        relay.take_count()
        lab.crawl(nginx.url, *options, "--refresh", state=first.folder)
        return relay.take_count(), by_http(peer.port, pages, tags).size

    ours, theirs = again()
    detail = f"{len(pages):,} pages; conditional GETs take {amount(theirs)}"
    yield Figure("Recrawl, unchanged", ours / 1000, 2, detail, unit=" kB", ceiling=True)

    rebuild(root)
    ours, theirs = again()
    with reading(Location(first.folder)) as reader:
        if [page.url for page in reader.pages() if EDIT in page.text] != [nginx.url + EDITED]:
            raise Unmeasurable("the edit did not arrive")
    detail = f"{amount(ours)} against {amount(theirs)} by conditional GETs"
    yield Figure("Fewer bytes, recrawl after a rebuild", theirs / ours, 300, detail)


def rebuild(root: Path) -> None:
    """As Sphinx does it: every page is written again, with a new date in its footer."""
    for file in root.rglob("*.html"):
        html = re.sub(r"Last updated on [^.]*", "Last updated on January 01, 2040", file.read_text())
        if file == root / EDITED:
            html = html.replace("</h1>", f"</h1><p>{EDIT}</p>", 1)
        file.write_text(html)
