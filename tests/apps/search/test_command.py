import json
import sys

import pytest
from click.testing import CliRunner

from eros.cli.search import command
from eros.core.errors import ErosError
from tests.support.robot import eros
from tests.support.web import page, text

TEAS = {
    "/green": page("Green tea", '<h2 id="how">Brewing</h2><p>Steep it briefly.</p>'),
    "/black": page("Black tea", "<p>Steep it hot.</p>"),
}


async def test_people_get_a_title_a_link_and_a_snippet(reactor, searched):
    await searched.crawl(reactor, TEAS)
    done = searched.command("steep", "-hot")
    title, link, snippet, *_ = done.stdout.splitlines()
    assert (title, link.strip()) == ("1. Green tea > Brewing", searched.site.url("/green#how"))
    assert snippet.startswith("   Steep it briefly.")
    assert done.stderr.startswith("Excluding “hot” left out 1 page, ")
    assert done.stderr.endswith("\n1 to 1 of 1 page\n")


async def test_json_has_a_hit_a_line_and_pages(reactor, searched):
    await searched.crawl(reactor, TEAS)
    first, second = (
        json.loads(searched.command("tea", "--json", "--limit", 1, "--page", number).stdout)
        for number in (1, 2)
    )
    assert {first["title"], second["title"]} == {"Green tea", "Black tea"}
    assert first.keys() == {"url", "section", "title", "headings", "snippet", "highlights", "score", "link"}


async def test_crawled_text_cannot_steer_the_terminal(reactor, searched):
    await searched.crawl(reactor, {"/a": text("Trick \x9b2J \u202e title\nthe trick \x9b31m here")})
    shown = searched.command("trick").stdout
    assert "Trick" in shown
    assert not {"\x9b", "\u202e"} & set(shown)


def test_where_there_is_no_crawl_nothing_is_made(tmp_path):
    assert "no crawl in eros-state: run `eros crawl" in eros("search", "tea", status=1, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_alpha_without_numpy_gives_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", None)
    with pytest.raises(ErosError, match=r"pip install 'eros\[graph\]'"):
        CliRunner().invoke(command, ["tea", "--alpha", "0.5"], catch_exceptions=False)
