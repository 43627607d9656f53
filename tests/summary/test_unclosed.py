"""Pages that leave a tag open thousands of times."""

import random
import re

import pytest

from eros.summary.parser import parse
from eros.summary.unclosed import close_tags
from tests.summary.samples import paths, record

ENTRIES = [
    *('<p><font color="#{0:06x}">w{0} ', "<p><font color={0}>w{0} </p>", "<li><font size={0}>w{0} "),
    *("<b>w{0} ", "<span>w{0} ", "<div>w{0} ", "<center>w{0} ", "<blockquote>w{0} ", "<h2>w{0} "),
    *("<a name=n{0}><div>w{0} ", "<ul><li>w{0} ", "<li><div>w{0} ", "<dl><dd>w{0} ", "<table><tr><td>w{0} "),
    *("<DIV id=post{0}>\r\n<div>w{0} </div>", "<div><b id={0}>w{0} </div>", "<i><b><u>w{0} "),
]
ENDING = "<h1>The <i>end</i></h1><script>'<div>'</script><p><a href=/next>Next page</a>"


def repeated(entry, count):
    return "".join(map(entry.format, range(count)))


def assert_read_whole(html, count):
    found = record(html, markdown=True)
    words = [f"w{number}" for number in range(count)]
    assert re.findall(r"w\d+", found.text) == re.findall(r"w\d+", found.markdown) == words
    assert "<div>" not in found.text
    assert (found.headings[-1].text, paths(found.links)) == ("The end", ["/next"])
    assert "Next page](http://example.org/next)" in found.markdown


def depth(root):
    return max(len(list(element.iterancestors())) for element in root.iter())


@pytest.mark.parametrize("entry", ENTRIES)
def test_the_page_is_read_whole_from_a_shallow_tree_of_its_own_size(entry):
    html = repeated(entry, 1100) + ENDING
    assert_read_whole(html, 1100)
    root = parse(html)
    assert depth(root) < 12
    assert len(list(root.iter())) < 2 * html.count("<")


def test_fifty_thousand_fonts_give_one_element_each():
    root = parse(repeated(ENTRIES[0], 50_000))
    assert [font.text for font in root.iter("font")] == [f"w{number} " for number in range(50_000)]


def test_a_mixture_of_tags_is_read_whole():
    entries = random.Random(1).choices(ENTRIES, k=3000)
    html = "".join(entry.format(number) for number, entry in enumerate(entries))
    assert_read_whole(html + ENDING, 3000)


def test_tags_that_are_all_closed_at_the_end_are_read_whole():
    html = "<div role=main>" + repeated("<div>w{0} ", 3000) + "</div>" * 3000 + ENDING + "</div>Outside"
    assert_read_whole(html, 3000)
    assert record(html).text.endswith("Next page")


@pytest.mark.parametrize("entry", ["<div>w{0}", "<li><div>w{0}", "<div id=post{0}><p>w{0}"])
@pytest.mark.parametrize(
    ("wrapper", "select"), [("<div><main>", None), ("<div role=main>", None), ("<div id=book>", "#book")]
)
def test_a_wrapper_that_is_left_open_keeps_all_that_follows(wrapper, select, entry):
    html = repeated("<div>Menu", 300) + wrapper + repeated(entry, 300)
    assert record(html, select=select).text.split()[:300] == [f"w{number}" for number in range(300)]


def test_each_entry_keeps_its_own_content():
    html = "<p>Guests" + repeated("<div class=entry><p>w{0}<div class=date>Monday", 300)
    assert record(html, select=".entry", drop=".date").text.split() == [f"w{each}" for each in range(300)]


def test_a_page_with_few_tags_left_open_is_not_changed():
    html = "<div><font>é\n<b>" + "<ul><li><p>one<li><p>two</ul>" * 100 + "<script>" + "<div>" * 100
    assert close_tags(html) == html


def test_what_follows_a_very_long_attribute_is_kept():
    assert parse(f"<img src={'x' * 11_000_000}><p>After").find(".//p").text == "After"
