"""Checks the manual's links, and runs its Python examples with a site on loopback in place of example.org."""

import re
import subprocess
import sys
from pathlib import Path
from shutil import copytree

import pytest

from tests.support.daemons import PROGRAMS, Daemons
from tests.support.web import Site, links, page, text

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^( *)```py(?:thon)?\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
EXAMPLES = {
    f"{path.name}:{manual.count(chr(10), 0, block.start()) + 1}": re.sub(f"(?m)^{block[1]}", "", block[2])
    for path in PAGES
    for manual in [path.read_text()]
    for block in BLOCK.finditer(manual)
}
SITE = {
    "/": page("Example", links("/docs/")),
    "/docs/": page("Manual", links("install.html", "usage.html")),
    "/docs/install.html": page("Install", "<h1>Install</h1>"),
    "/docs/usage.html": page("Usage", "<h1>Usage</h1>"),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(dict(SITE)) as site, Daemons(tmp_path_factory.mktemp("daemons")) as daemons:
        site.server = daemons.server(site.origin, "--origin", site.origin, "--delay-factor", 0)
        site.routes["/robots.txt"] = text(f"Eros: {site.server.url}")
        site.state = tmp_path_factory.mktemp("crawl") / "eros-state"
        subprocess.run(
            [PROGRAMS / "eros", "crawl", site.url(), "--delay=0", "--state", site.state], check=True
        )
        export = [PROGRAMS / "eros", "export", "--format=chunks", "--state", site.state]
        site.chunks = subprocess.check_output(export, text=True)  # for examples that read a pipe
        yield site


def test_the_examples_are_found():
    assert {"python.md", "scrapy.md"} <= {place.partition(":")[0] for place in EXAMPLES}


@pytest.mark.parametrize("place", EXAMPLES)
def test_an_example_runs_and_prints_what_it_says(place, site, tmp_path):
    """A comment that follows a `print` on its line is a line of the output."""
    code = EXAMPLES[place].replace("https://example.org", site.origin)
    code = re.sub(r"udp://example\.org[^\"']*", site.server.url, code)
    assert set(re.findall(r"://([^/:\"'\s]+)", code)) <= {"127.0.0.1"}, "an example names only example.org"
    copytree(site.state, tmp_path / "eros-state")
    (tmp_path / "example.py").write_text(code)
    ran = subprocess.run(
        [sys.executable, "example.py"],
        cwd=tmp_path,
        input=site.chunks,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (ran.returncode, "Traceback" in ran.stderr) == (0, False), ran.stderr
    assert set(re.findall(r"print\(.*\)  # (.*)", code)) <= set(ran.stdout.splitlines())


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_links_of_a_page_lead_somewhere(path):
    for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", path.read_text()):
        target = path.parent / name if name else path
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    listed = re.findall(
        r"\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text().partition("## The manual")[2]
    )
    assert set(listed) == {path.name for path in ROOT.glob("docs/*.md")}
