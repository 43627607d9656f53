"""The parser is held to html5lib's reading of the same markup."""

import re

import html5lib
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from eros.core import urls
from tests.summary.samples import PAGE, record

# Tables, in which a browser moves stray text about, come only whole.
TAGS = [
    *("div", "p", "span", "b", "em", "ul", "li", "dl", "dd", "h1", "h2", "pre", "blockquote"),
    *("section", "article", "nav", "aside", "header", "footer", "main"),
]
WORDS = st.sampled_from(
    ["lamp", " oil ", "caf&eacute;", "灯台", "a &amp; b", "&copy", "1 < 2", "\n", "&#x41;"]
)
LINKS = st.builds('<a href="{}">to</a>'.format, st.sampled_from(["a", "/b?x=1&amp;y&copy=2", " ../c#d", "é"]))
ASIDES = st.sampled_from(["<br>", "<hr>", "<!-- <a href=no> -->", "<script>'</p>'</script>", "<img src=x>"])
LEAVES = WORDS | LINKS | ASIDES


def within(children):
    inner = st.lists(children, max_size=4).map("".join)
    blocks = st.sampled_from(["div", "section", "article", "nav", "aside", "footer", "main", "blockquote"])
    inline = st.lists(WORDS | LINKS, max_size=3).map("".join)
    return (
        st.builds("<{0}>{1}</{0}>".format, blocks, inner)
        | st.builds("<{0}>{1}</{0}>".format, st.sampled_from(["p", "h1", "h2", "b", "em", "pre"]), inline)
        | st.builds("<ul><li>{}<li>{}</ul>".format, inner, inner)
        | st.builds("<table><tr><td>{}<td>{}</table>".format, inner, inner)
    )


SOUND = st.lists(st.recursive(LEAVES, within, max_leaves=12), max_size=4).map("".join)
STRAY = st.sampled_from([*map("<{}>".format, TAGS), *map("</{}>".format, [*TAGS, "body", "html"])])
DAMAGED = st.lists(LEAVES | STRAY, max_size=20).map("".join)


def page(title, body):
    return f"<!doctype html><html><head><title>{title}</title></head><body>Start {body}"


@settings(max_examples=300)
@given(WORDS, SOUND | DAMAGED)
@example("lamp", "<p>one</body></html>two<a href=a>to</a>")
def test_no_title_link_or_text_is_lost(title, body):
    oracle = html5lib.parse(page(title, body), namespaceHTMLElements=False)
    for parent in oracle.iter():
        for child in parent:
            if child.tag == "script" or not isinstance(child.tag, str):
                child.text = ""
    links = (urls.without_fragment(urls.resolve(PAGE, anchor.get("href"))) for anchor in oracle.iter("a"))

    found = record(page(title, body), select="html")
    assert (found.title or "").split() == oracle.findtext(".//title").split()
    assert found.links == tuple(dict.fromkeys(links))
    assert re.sub(r"\s", "", found.text) == re.sub(r"\s", "", "".join(oracle.find("body").itertext()))


def test_names_and_characters_that_xml_forbids_are_read():
    found = record('<p 1="x" a"b=c xml:lang=en><o:p>one&#1;</o:p><x@y>two</html> <a href=/a>three</a>')
    assert (found.text, len(found.links)) == ("onetwo three", 1)


@pytest.mark.parametrize("tag", ['<script src="a.js"/>', "<title/>", "<iframe src='f' />", "<textarea/>"])
def test_a_tag_that_closes_itself_as_in_xhtml_does_not_take_in_the_page(tag):
    assert record(f"<html><head>{tag}</head><body><p>Lamp oil</p>").text == "Lamp oil"


def test_a_slash_that_ends_a_bare_attribute_closes_nothing():
    assert [(each.url, each.text) for each in record("<a href=/oil/>Oil</a>").anchors] == [
        ("http://example.org/oil/", "Oil")
    ]


def test_what_a_noscript_in_the_head_holds_stays_within_it():
    assert record("<head><noscript><img src=a>Turn on scripts</noscript></head><p>Oil").text == "Oil"


@pytest.mark.parametrize("select", ["table > tr > td", "table > tbody > tr > td", "td:contains('OIL')"])
def test_a_selector_may_follow_the_source_or_the_tree(select):
    assert record("<p>Prices<table><tr><td>Oil</table>", select=select).text == "Oil"
