import os
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from eros.core.errors import ErosError, UsageError
from eros.store.location import Location
from tests.support.daemons import PROGRAMS
from tests.support.postgres import location
from tests.support.web import Reply, links, moved, page

__all__ = ["location"]

NAMES = "same edited gone moved hidden copied failing".split()  # noqa: SIM905
BEFORE = {f"/{name}": page(name) for name in NAMES} | {"/": page("Home", links(*NAMES, "new", "never"))}
AFTER = {
    "/edited": page("Edited"),
    "/new": page("New", links("/lost")),
    "/gone": Reply("", 410),
    "/moved": moved("/same"),
    "/hidden": page("hidden", head='<meta name="robots" content="noindex">'),
    "/copied": page("same"),
    "/failing": Reply("", 403),
}


def news(bench, **options):
    """Each path, and its title or else why it has none."""
    lines = bench.lines(since=bench.home / "cursor", **options)
    told = ("duplicate_of", "location", "skipped", "title", "status")
    found = {line["url"]: str(next(line[name] for name in told if name in line)) for line in lines}
    assert len(found) == len(lines)
    origin = bench.site.origin
    return {
        url.removeprefix(origin): why.removeprefix(origin).partition(":")[0] for url, why in found.items()
    }


async def test_only_what_changed_or_vanished_is_given_and_once(bench, location):
    bench.location = location
    await bench.crawl(BEFORE)
    assert len(news(bench)) == 8
    await bench.crawl({})
    assert news(bench) == {}
    await bench.crawl(AFTER)
    assert news(bench) == {
        "/edited": "Edited",
        "/new": "New",
        "/gone": "410",
        "/moved": "/same",
        "/hidden": "noindex",
        "/copied": "/same",
    }
    await bench.crawl({"/gone": Reply("", 404)})
    assert news(bench) == {}
    await bench.crawl({"/gone": Reply("", 410)})
    assert news(bench, everything=True) == {"/gone": "410"}


async def test_a_page_comes_and_goes_by_the_changes_of_its_twins(bench):
    await bench.crawl({"/": page("Home", links("a", "bb", "ccc")), "/ccc": page("Twin")})
    news(bench)
    await bench.crawl({"/a": page("Twin"), "/bb": page("Twin")})
    assert news(bench) == {"/a": "Twin", "/ccc": "/a"}
    await bench.crawl({"/a": None, "/bb": None})
    assert news(bench) == {"/a": "404", "/ccc": "Twin"}


@pytest.mark.parametrize("format", ["markdown", "files", "mirror"])
async def test_a_folder_that_is_kept_up_has_the_files_of_a_new_one(bench, format):
    await bench.crawl(BEFORE, "--type", "T")
    before = bench.files(format, "kept", since=bench.home / "cursor")
    (bench.home / "kept/mine").write_text("not the export's")
    await bench.crawl(AFTER)
    kept = bench.files(format, "kept", since=bench.home / "cursor")
    assert kept.keys() == {"mine", *bench.files(format)}
    assert ["gone" in str(list(files)) for files in (before, kept)] == [True, False]
    assert b"Edited" in b"".join(kept.values())


async def test_the_cursor_stays_when_the_output_fails(bench):
    await bench.crawl(BEFORE)
    with pytest.raises(ErosError, match="No space left"):
        bench.export("jsonl", "/dev/full", since=bench.home / "cursor")
    with open("/dev/full", "wb") as full:
        export = [PROGRAMS / "eros", "export", "--state", "state", "--since", "cursor"]
        assert subprocess.run(export, cwd=bench.home, stdout=full, stderr=subprocess.PIPE).returncode == 1
    assert [path.name for path in bench.home.iterdir()] == ["state"]


async def test_a_damaged_or_foreign_cursor_is_refused_and_kept(bench):
    await bench.crawl(BEFORE)
    news(bench)
    good = (cursor := bench.home / "cursor").read_bytes()
    lines = good.splitlines(keepends=True)
    for data, complaint in {
        b"my notes": "is not a cursor",
        b"\xff" * 10_000: "is not a cursor",
        good[:-9]: "is damaged",
        good.replace(b"true", b"\xff"): "is damaged",
        b"".join(lines[:3] + lines[4:]): "is damaged",
        good.replace(b"],", b"],99"): "is ahead of this crawl",
    }.items():
        cursor.write_bytes(data)
        with pytest.raises(UsageError, match=complaint):
            news(bench)
        assert cursor.read_bytes() == data
    cursor.write_bytes(good.replace(b"\n", b"\r\n"))
    assert news(bench) == {}
    bench.location = Location(bench.home / "again")
    await bench.crawl({})
    with pytest.raises(UsageError, match="another crawl"):
        news(bench)


def test_the_retrieval_recipe_embeds_only_what_changed(bench):
    recipe = (Path(__file__).parents[3] / "docs/exports.md").read_text().partition("Keeping a retrieval")[2]
    shell, python = re.findall(r"```\w+\n(.*?)```", recipe, re.DOTALL)
    (bench.home / "embed.py").write_text(python)
    shell = shell.replace("https://example.org/docs/", f"{bench.site.url()} --delay 0")
    assert re.findall(r"://([^:]+)", shell + python) == ["127.0.0.1"]

    def run(routes):
        bench.site.routes.update(routes)
        path = {"PATH": f"{PROGRAMS}:{os.environ['PATH']}"}
        said = subprocess.check_output(["sh", "-c", shell], cwd=bench.home, env=os.environ | path, text=True)
        with closing(sqlite3.connect(bench.home / "index.db")) as index:
            return said, sorted(text for (text,) in index.execute("SELECT text FROM chunks"))

    home = links("/a") + "<h1>One</h1>1<h2>Two</h2>2"
    assert run({"/": home, "/a": "<p>a"}) == ("embedded 4\n", ["One\n1", "Two\n2", "a", "link"])
    assert run({"/": home + "2", "/a": None}) == ("embedded 1\n", ["One\n1", "Two\n22", "link"])
