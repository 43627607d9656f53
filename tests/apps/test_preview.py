import json
import subprocess
import sys

import pytest

from eros.apps.preview import Line, preview
from eros.core.errors import ErosError
from eros.server.library import LibraryOptions
from tests.support.library import SITE, write
from tests.support.parts import free_port
from tests.support.web import Site, links, page

FILES = {
    "index.html": page("Home", links("a.html", "docs", "app.php", "b.html", "missing.html")),
    "a.html": page("A\u202e"),
    "b.html": page("B"),
    "docs/index.html": page("Docs"),
    "app.php": "",
    "lonely é.html": page("Lonely"),
    ".git/objects/1": "",
    "drafts/a.html": page("Draft"),
    "private/a.html": page("Private"),
    "robots.txt": "User-agent: *\nDisallow: /private/\n\nUser-agent: picky\nDisallow: /b",
}


async def test_every_file_is_given_or_has_its_reason(reactor, tmp_path):
    found = await preview(reactor, LibraryOptions(SITE, write(tmp_path, FILES), exclude=("drafts",)), "picky")
    assert found.lines == [
        Line(f"{SITE}/", 200, "Home"),
        Line(f"{SITE}/.git/", withheld="it is a dotfile, or in a dot folder"),
        Line(f"{SITE}/a.html", 200, "A\u202e"),
        Line(f"{SITE}/app.php", withheld="it is a script"),
        Line(f"{SITE}/b.html", withheld="robots.txt disallows it to picky"),
        Line(f"{SITE}/docs", 301, notice=f"redirects to {SITE}/docs/"),
        Line(f"{SITE}/docs/", 200, "Docs"),
        Line(f"{SITE}/drafts/", withheld="--exclude drafts"),
        Line(f"{SITE}/lonely%20%C3%A9.html", withheld="no link or sitemap leads to it"),
        Line(f"{SITE}/missing.html", 404, notice="status 404"),
        Line(f"{SITE}/private/a.html", withheld="robots.txt disallows it"),
        Line(f"{SITE}/robots.txt", withheld="no link or sitemap leads to it"),
    ]
    assert not found.truncated


async def test_a_dynamic_site_is_previewed_through_its_origin(reactor):
    with Site({"/": page("Home", links("/a")), "/a": page("A")}) as site:
        found = await preview(reactor, LibraryOptions(SITE, origin=site.origin, max_pages=2), "eros")
    assert found.lines == [Line(f"{SITE}/", 200, "Home")]
    assert found.truncated


async def test_an_origin_that_is_down_is_an_error_at_once(reactor):
    with pytest.raises(ErosError, match=r"robots\.txt"):
        await preview(reactor, LibraryOptions(SITE, origin=f"http://127.0.0.1:{free_port()}"), "eros")


def run(*arguments):
    program = "from eros.cli.preview import command; command()"
    return subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True
    )


def test_the_command_reads_the_servers_config_and_prints_safe_lines(tmp_path):
    root = write(tmp_path / "www", FILES)
    (config := tmp_path / "server.toml").write_text(f"site = '{SITE}'\nroot = '{root}'\nport = 2100\n")
    shown = run("--config", config)
    assert f"given     {SITE}/a.html  A\\u202e\n" in shown.stdout
    assert shown.stderr == "4 pages given, 2 notices, 6 withheld\n"
    first = run("--config", config, "--json").stdout.splitlines()[0]
    assert json.loads(first) == {"url": f"{SITE}/", "status": 200, "title": "Home"}
