import json

import pytest

from eros import summary
from eros.core.options import SummaryOptions
from tests.summary.samples import PROSE, record, response

SITE = '<meta property="og:site_name" content="Coast Post">'


def described(*items):
    return f'<script type="application/ld+json">{json.dumps({"@graph": items})}</script>'


@pytest.mark.parametrize(
    ("html", "headline"),
    [
        ("<title>Tides</title>", "Tides"),
        ("<title>Tides - a guide | Coast Post</title>", "Tides - a guide"),
        (f"{SITE}<title>Coast Post: Tides</title>", "Tides"),
        (f"{SITE}<title>Coast Post » Tides</title><h1>Coast Post</h1>", "Tides"),
        ("<title>Tides | Coast Post</title><h1>Welcome aboard</h1>", "Tides"),
        ("<title>Spring tides | Coast Post</title><h1>Menu</h1><h1>Spring<br>Tides</h1>", "Spring Tides"),
        ("<title>Tides</title><h1>Tides<button>Copy</button><a href='#t'>¶</a></h1>", "Tides"),
        ('<title>Home</title><meta property="og:title" content="Tides">', "Tides"),
        ("<title>Self-made tides</title>", "Self-made tides"),
        ("<h1>Tides</h1>", "Tides"),
        ("<p>Tides", None),
    ],
)
def test_the_headline_is_the_title_without_the_site(html, headline):
    assert record(html).headline == headline


def test_a_document_has_no_site_in_its_title():
    assert record(response(f"Tides - 2020\n\n{PROSE}", "text/plain")).headline == "Tides - 2020"


@pytest.mark.parametrize(
    ("html", "author"),
    [
        (described({"author": [{"name": "The Keeper"}, "Night Watch"]}), "The Keeper, Night Watch"),
        (described({"author": {"@id": "#k"}}, {"@id": "#k", "name": "Night Watch"}), "Night Watch"),
        (described({"@type": "Comment", "author": "Night Watch"}), None),
        ('<meta name="author" content="Night Watch">', "Night Watch"),
        ('<meta property="article:author" content="https://example.org/watch">', None),
        ('<h1>Tides</h1><p class="byline">By Night Watch on 4 March 2021', "Night Watch"),
        ('<h1>Tides</h1><p>From <a rel="author" href="/w">Night Watch</a>', "Night Watch"),
        ("<h1>Tides</h1><p>By Night Watch", "Night Watch"),
        ("<h1>Tides</h1><p>By default, nothing moves.", None),
        ('<h1>News</h1><h2><a href="/t">Tides</a></h2><p class="author">Night Watch', None),
        ('<h1>Tides</h1><div class="comments"><p class="author">Night Watch</div>', None),
    ],
)
def test_author(html, author):
    assert record(html).author == author


@pytest.mark.parametrize(
    ("html", "published"),
    [
        (described({"datePublished": "2021-03-04T05:06:07Z"}), "2021-03-04T05:06:07+00:00"),
        (described({"datePublished": "soon"}) + '<meta name="date" content="2021-03-04">', "2021-03-04"),
        (described({"datePublished": {"a": []}}, {"dateModified": "2021-03-04"}), None),
        (described({"datePublished": "0001-01-01T00:00:00Z"}), None),
        ('<meta property="article:published_time" content="2021-03-04 05:06">', "2021-03-04T05:06:00"),
        ('<meta name="date" content="20210304">', "2021-03-04"),
        ('<meta name="date" content="2021-13-45">', None),
        ('<h1>Tides</h1><time datetime="2021-03-04">Thursday</time>', "2021-03-04"),
        ('<h1>Tides</h1><p class="date">March 4, 2021', "2021-03-04"),
        ('<h1>Tides</h1><p class="date">4. März 2021', "2021-03-04"),
        ('<h1>Tides</h1><p class="date">2021年3月4日', "2021-03-04"),
        ('<html lang="en-US"><h1>Tides</h1><p class="date">03/04/2021', "2021-03-04"),
        ('<html lang="en-GB"><h1>Tides</h1><p class="date">04/03/2021', "2021-03-04"),
        ('<h1>Tides</h1><p class="date">Updated March 4, 2021', None),
        ("<h1>Tides</h1><p>Closed on March 4, 2021", None),
        ('<h1>Tides</h1><div class="comments"><time>2021-03-04</time></div>', None),
    ],
)
def test_published(html, published):
    assert record(html).published == published


def test_the_server_and_the_robot_find_the_same():
    page = response(described({"author": "Night Watch", "datePublished": "2021-03-04"}) + "<h1>Tides</h1>")
    options = SummaryOptions()
    found = summary.project(summary.digest(page), options)
    assert (found.headline, found.author, found.published) == ("Tides", "Night Watch", "2021-03-04")
    assert found == summary.summarize(page, options)[1]
