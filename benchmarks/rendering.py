"""CPU time for a shop that Vue builds in the browser, beside a plain Playwright script."""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.figures import Figure, Unmeasurable
from benchmarks.lab import Lab, cpu, crawl_command, crawled_pages, door, same_job
from tests.support.parts import program
from tests.support.web import prose

PAGES = 1000
# A browser is slow, so the two that need one are compared on a smaller shop.
SAMPLE = 60
VUE = Path("/usr/share/javascript/vue/vue.min.js")
SHELL = """<!doctype html><title>Shop</title><div id="app"></div>
<script src="/vue.js"></script><script src="/shop.js"></script>"""
SHOP = """
fetch(location.pathname.replace(".html", ".json")).then(reply => reply.json()).then(item => {
  document.title = item.name;
  new Vue({el: "#app", data: item, template: `<div>
    <nav><a v-for="other in others" :href="other + '.html'">{{ other }}</a></nav>
    <main><h1>{{ name }}</h1><p v-for="paragraph in paragraphs">{{ paragraph }}</p></main></div>`});
});
"""
# One tab for all pages, which is Playwright at its cheapest.
PLAYWRIGHT = """
import sys
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    tab = playwright.chromium.launch(executable_path=sys.argv[1]).new_page()
    found = [sys.argv[2]]
    for number, url in enumerate(found):
        tab.goto(url, wait_until="networkidle")
        open(f"{number}.html", "w").write(tab.content())
        found += [link for link in tab.evaluate("[...document.links].map(a => a.href)") if link not in found]
"""


def measure(lab: Lab) -> Iterator[Figure]:
    site, folder = lab.web_server(_shop(lab.folder(), SAMPLE)).url, lab.folder()
    script = sys.executable, "-c", PLAYWRIGHT, program("chromium"), site + "index.html"
    theirs = _whole_cpu(lab, folder, *script) / SAMPLE
    same_job("Playwright", len(list(folder.glob("*.html"))), SAMPLE)
    ours = _whole_cpu(lab, state := lab.folder(), *crawl_command(site, state, "--render", "auto")) / SAMPLE
    same_job("the robot", len(crawled_pages(state, "http")), SAMPLE)
    detail = f"{ours:.2f} s a page against {theirs:.2f} s, over {SAMPLE} pages"
    yield Figure("Less CPU, --render auto against Playwright", theirs / ours, 1, detail)

    site = lab.web_server(root := _shop(lab.folder(), PAGES)).url
    server = lab.sidecar(site, root, "--render", "auto")
    lab.crawl(site, *door(server))
    before = cpu(server)
    second = lab.crawl(site, *door(server))
    same_job("the second robot", len(second.pages("eros")), PAGES)
    ours = (second.cpu + max(cpu(server) - before, 0)) / PAGES
    detail = f"{ours * 1000:.1f} ms a page for robot and server, over {PAGES} pages"
    yield Figure("Less CPU, a second robot through EROS against Playwright", theirs / ours, 100, detail)


def _shop(root: Path, pages: int) -> Path:
    if not VUE.exists():
        raise Unmeasurable("Vue is not installed: apt install libjs-vue")
    shutil.copy(VUE, root / "vue.js")
    (root / "shop.js").write_text(SHOP)
    names = ["index", *(f"item{number}" for number in range(1, pages))]
    for at, name in enumerate(names):
        item = {
            "name": name,
            "others": names[at + 1 : at + 21],
            "paragraphs": [prose((name, n)) for n in range(8)],
        }
        (root / f"{name}.html").write_text(SHELL)
        (root / f"{name}.json").write_text(json.dumps(item))
    return root


def _whole_cpu(lab: Lab, folder: Path, *argv: object) -> float:
    """Nobody waits for some of a browser's processes, so their time is read while they live."""
    spent = {}

    def watch(pid: int) -> None:
        with suppress(psutil.Error):
            for process in psutil.Process(pid), *psutil.Process(pid).children(recursive=True):
                spent[process.pid] = sum(process.cpu_times()[:2])

    lab.run(*argv, folder=folder, watch=watch)
    return sum(spent.values())
