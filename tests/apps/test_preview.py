import json
import subprocess

from eros.apps.preview import Line, preview
from eros.server.publication import PublisherOptions
from tests.support.daemons import PROGRAMS
from tests.support.parts import free_port
from tests.support.publisher import SITE, write
from tests.support.robot import eros
from tests.support.web import Site, links, page

FILES = {
    "index.html": page("Home", links("a.html", "docs", "app.php", "b.html", "missing.html", "drafts/")),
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
    found = await preview(
        reactor, PublisherOptions(SITE, write(tmp_path, FILES), exclude=("drafts",)), "picky"
    )
    assert found == [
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


async def test_a_dynamic_site_is_previewed_through_its_origin(reactor):
    with Site({"/": page("Home", links("/a")), "/a": page("A")}) as site:
        found = await preview(reactor, PublisherOptions(SITE, origin=site.origin), "eros")
    assert found == [Line(f"{SITE}/", 200, "Home"), Line(f"{SITE}/a", 200, "A")]


def run(*arguments):
    return subprocess.run([PROGRAMS / "eros", "preview", *arguments], capture_output=True, text=True)


def test_an_origin_that_is_down_is_an_error_of_one_line():
    shown = run("--site", SITE, "--origin", f"http://127.0.0.1:{free_port()}")
    [line] = shown.stderr.splitlines()
    assert "cannot read robots.txt" in line
    assert shown.returncode == 1


def test_a_walk_that_stops_short_says_so(tmp_path):
    shown = run("--site", SITE, "--root", write(tmp_path, FILES), "--max-pages", "3")
    assert "raise --max-pages" in shown.stderr
    assert "b.html  no link or sitemap leads to it, or the walk stopped short" in shown.stdout


def test_the_command_reads_the_servers_config_and_prints_safe_lines(tmp_path):
    root = write(tmp_path / "www", FILES)
    (config := tmp_path / "server.toml").write_text(f"site = '{SITE}'\nroot = '{root}'\nport = 2100\n")
    shown = run("--config", config)
    assert f"given     {SITE}/a.html  A\\u202e\n" in shown.stdout
    assert shown.stderr == "4 pages given, 2 notices, 7 withheld\n"
    first = run("--config", config, "--json").stdout.splitlines()[0]
    assert json.loads(first) == {"url": f"{SITE}/", "status": 200, "title": "Home"}


def test_a_selector_that_matches_nothing_is_counted(tmp_path):
    root = write(
        tmp_path, {"index.html": page("Home", links("a.html")), "a.html": page("A", "<article>Words")}
    )
    said = eros("preview", "--site", SITE, "--root", root, "--select", "article").stderr
    assert "--select matches nothing on 1 page\n" in said
