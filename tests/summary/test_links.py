from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eros import summary
from eros.core import urls
from eros.core.records import Anchor
from eros.summary import links
from eros.summary.links import Base
from tests.summary.samples import PAGE, PROSE, SITE, paths, record, response


def test_links_are_absolute_without_fragments_once_and_in_order():
    hrefs = " b#x ", "http://[", "/a", "mailto:x@y", "javascript:go()", "", "#top", "b#y", "/di\n\tr/../c"
    assert paths(record("".join(f'<a href="{href}">x</a>' for href in hrefs)).links) == [
        "/docs/b",
        "/a",
        "/c",
    ]


def test_a_drawing_and_a_named_sitemap_give_links():
    html = "<link rel=sitemap href=/map.xml><svg><a xlink:href=/node><text>Node</text></a></svg>"
    assert paths(record(html).links) == ["/map.xml", "/node"]


def test_frames_maps_and_feeds_are_links():
    html = """<link rel=alternate type=application/rss+xml href=/feed><link rel=stylesheet href=/css>
        <map><area href=/area></map><iframe src=/inner></iframe><template><a href=/unused></a></template>"""
    assert paths(record(html).links) == ["/feed", "/area", "/inner"]
    assert paths(record("<frameset><frame src=/menu><frame src=/body></frameset>").links) == [
        "/menu",
        "/body",
    ]


@pytest.mark.parametrize(
    ("head", "path"),
    [
        ('<base target=_top><base href="old/"><base href="/no/">', "/docs/old/a"),
        ('<base href="http://[">', "/docs/a"),
        ('<base href="/x/?q=/y/#/z/">', "/x/a"),
    ],
)
def test_the_first_base_counts(head, path):
    assert paths(record(f'{head}<a href="a">a</a>').links) == [path]


@given(st.lists(st.sampled_from([*"a./?#:\\ \t", "http", "https", "//", "..", "%2e", "é"]), max_size=6))
def test_remembering_a_folder_changes_no_link(pieces):
    for page in f"{SITE}/d/one?q=/1", f"{SITE}/d/two":
        assert links.Base(page).resolve("".join(pieces)) == urls.resolve(page, "".join(pieces))


def test_a_query_is_sent_in_the_encoding_of_the_page():
    body = '<meta charset=windows-1251><title>Маяк</title><a href="/я?q=я&#9731;#я">x</a>'.encode("cp1251")
    found = record(response(body))
    assert found.title == "Маяк"
    assert found.anchors[0].url == f"{SITE}/%D1%8F?q=%FF%26%239731%3B#%D1%8F"


def test_a_link_is_nofollow_only_if_it_always_is():
    found = record('<a rel="noopener NoFollow" href=/a>a</a><a rel=nofollow href=/b>b</a><a href=/b#x>b</a>')
    assert (paths(found.nofollow), paths(found.followed())) == (["/a"], ["/b"])


def test_anchors_keep_fragment_text_and_rel():
    found = record('<a href="#top"> Up <b>here</b></a><a rel=Next href="/b#x"><img alt="On"></a>')
    assert found.anchors == (Anchor(f"{PAGE}#top", "Up here"), Anchor(f"{SITE}/b#x", "On", "next"))


def test_ids_come_from_the_whole_page():
    assert set(record("<nav id=a></nav><main><a name=b></a><input name=no><p id=a>").ids) == {"a", "b"}


def test_assets_are_all_that_the_page_loads():
    html = """<link rel="shortcut icon" href=/1><link rel=stylesheet href=/2><script src=/3></script>
        <style>@import "/4"; p { background: URL( /5 ) }</style><link rel=preconnect href=/no>
        <img src=/6 srcset="/7,a 1x,/8 2x, /9"><img src="data:,x"><img src="">
        <video src=/10 poster=/11></video>
        <svg><use href="/12#icon"/><use href="#local"/></svg><p style="background: url('/13')">text"""
    assert paths(record(html).assets) == [f"/{name}" for name in [*"123456", "7,a", *range(8, 14)]]


def test_a_stylesheet_of_type_t_gives_its_assets():
    css = r'@import url("a.css"); /* url(no) */ p { content: "url(no)";'
    css += r"src: url(../f\(1\).woff?v#x), url(#id) }"
    found = record(response(css, "text/css"), type="T", parts=())
    assert paths(found.assets) == ["/docs/a.css", "/f(1).woff?v"]
    assert (found.body, found.has_content) == (css.encode(), False)


def test_late_sources_and_backgrounds_are_assets():
    html = """<picture><source data-srcset="/1 1x, /2 2x"><img data-lazy=true data-original=/3></picture>
        <video data-src=/4 data-poster=/5><source data-src=/6></video><my-card background=red></my-card>
        <TABLE BACKGROUND=/7><tr BACKGROUND=/8><th BACKGROUND=/9><td BACKGROUND=/10>
        <td BACKGROUND=#fff></TABLE><iframe src=about:blank data-src=/inner></iframe>"""
    assert paths(record(html).assets) == [f"/{name}" for name in range(1, 11)]
    assert paths(record(html).links) == ["/inner"]


def test_the_strings_of_an_image_set_are_assets():
    html = """<style>a { background: image-set("/1" type("image/avif"), url("/2") 2x, url(/3) 3x, "/4" 4x);
        content: "no" } b { background: image-set("/5" 1x; content: "no" }</style>
        <p style="background: -WebKit-Image-Set(linear-gradient(red, rgb(0 0 0)) 1x, '/6' 2x), 'no'">text"""
    assert paths(record(html).assets) == [f"/{name}" for name in range(1, 7)]


def test_translations_are_links_whether_the_page_or_a_header_names_them():
    html = "<base href=/b/><link rel=Alternate hreflang=de href=de><link rel=alternate media=print href=/no>"
    header = '<fr>; rel="alternate"; HREFLANG=fr, </no>; rel=alternate; title="; hreflang=x"'
    assert paths(record(response(html, link=header)).links) == ["/b/de", "/docs/fr"]


def test_too_many_links_fail_the_page_with_the_reason(monkeypatch):
    monkeypatch.setattr(links, "LINKS_PER_PAGE", 2)
    assert record("<a href=1></a><a href=2></a>").has_content
    assert "more than the 2 links" in record("<a href=1></a><a href=2></a><a href=3></a>").skipped


@pytest.mark.parametrize(
    "content", ["0; URL=../new", "0;url=/new", "1, url = '/new'x", "0.5 /new", "0;URL=\n /new"]
)
def test_a_page_that_only_refreshes_is_a_redirect(content):
    found = record(f'<META HTTP-EQUIV="Refresh" CONTENT="{content}">Moved')
    assert (found.refresh, found.location, found.has_content) == (f"{SITE}/new", f"{SITE}/new", False)


def test_a_page_with_content_keeps_it_despite_a_refresh():
    found = record(response(f'<base href="/other/">{PROSE}', refresh="5; url=new"))
    assert (found.refresh, found.has_content) == (f"{SITE}/docs/new", True)


@pytest.mark.parametrize("content", ["30", "0; url=page.html", "soon; url=/new", "0; url=javascript:go()"])
def test_a_reload_leads_nowhere(content):
    found = record(f'<meta http-equiv=refresh content="{content}">Scores')
    assert (found.refresh, found.text) == (None, "Scores")


def test_canonical_comes_from_the_header_or_the_page():
    html = '<link rel="Canonical" href="own#x"><link rel=canonical href=second>'
    header = '</a,b>; rel=preload; title="x, </no>; rel=canonical", </c>; REL="canonical other"'
    assert record(html).canonical == f"{SITE}/docs/own"
    assert record(response(html, link=header)).canonical == f"{SITE}/c"


@pytest.mark.parametrize(
    ("meta", "header", "directives"),
    [
        ('NAME="ROBOTS" CONTENT="NOINDEX, FOLLOW"', "", ("noindex",)),
        ('name=robots content="none"', "", ("nofollow", "noindex")),
        ('name=robots content="max-image-preview: none"', "", None),
        ('name=EROS content="nofollow"', "noarchive", ("noarchive", "nofollow")),
        ('name=googlebot content="noindex"', "otherbot: noindex, nofollow", None),
        ("", "otherbot: noindex, Eros: nofollow", ("nofollow",)),
        ("", "unavailable_after: 25 Jun 2030 15:00:00 PST, max-snippet: 9, noindex", ("noindex",)),
    ],
)
def test_directives_count_where_they_address_the_robot(meta, header, directives):
    assert record(response(f"<meta {meta}>", x_robots_tag=header)).robots == directives


def test_one_digest_serves_robots_that_are_told_different_things():
    digest = summary.digest(response("<meta name=shybot content=noindex>Text"))
    assert (digest.directives("ShyBot"), digest.directives("eros")) == (("noindex",), ())


@pytest.mark.parametrize("page", ["http://a.org/", "https://a.org:8/b/c/d?e#f", "http://[::1]/%20/"])
def test_a_reference_leads_where_the_url_standard_says(page):
    pieces = [
        "",
        "/",
        "./",
        "../",
        "..",
        "a",
        "~_-",
        "%2e",
        ":",
        " ",
        "é",
        "\\",
        "?",
        "#",
        "#`",
        "http://B:80/",
    ]
    base = Base(page)
    for reference in map("".join, product(pieces, repeat=3)):
        assert base.resolve(reference) == urls.resolve(page, reference), reference
