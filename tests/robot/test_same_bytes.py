"""A page that comes again with the same bytes is not parsed again, whatever its dates and tags."""

from itertools import count

import pytest

from eros import summary
from tests.support.simulated import world
from tests.support.web import Reply, page

__all__ = ["world"]

URL = "http://site.test/"


@pytest.fixture
def parsed(monkeypatch):
    urls, summarize = [], summary.summarizing
    monkeypatch.setattr(summary, "summarizing", lambda *given: urls.append(given[0].url) or summarize(*given))
    return urls


def serve(world, html=None, **headers):
    tags, headers = count(), {"Content-Type": "text/html; charset=utf-8"} | headers
    body = html or page("Café")
    world.web.routes[URL] = lambda: Reply(body, headers=headers | {"ETag": f'"{next(tags)}"'})


def held(world):
    with world.reading() as reader:
        return reader.get(URL)


def test_the_same_bytes_are_parsed_once(world, parsed):
    serve(world)
    assert [world.crawl(URL, "--refresh") for _ in range(3)] == [[URL]] * 3
    assert parsed == [URL]
    assert held(world).title == "Café"


@pytest.mark.parametrize(
    ("change", "title"),
    [
        ({"html": page("Tea")}, "Tea"),
        ({"Content-Type": "text/html; charset=koi8-r"}, "Cafц╘"),
        ({"X-Robots-Tag": "noindex"}, None),
    ],
)
def test_other_bytes_or_a_header_that_matters_are_read(world, change, title):
    serve(world)
    world.crawl(URL)
    serve(world, **change)
    world.crawl("--refresh")
    assert held(world).title == title


def test_other_options_have_the_same_bytes_read_again(world):
    serve(world)
    world.crawl(URL)
    world.crawl("--refresh", "--markdown")
    assert held(world).markdown
