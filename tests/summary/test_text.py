import pytest

from eros import summary
from eros.core.errors import UsageError
from eros.core.options import Selectors
from tests.summary.samples import PROSE, paths, record

LINKS = '<a href="/a">Alpha</a> <a href="/b">Beta</a>'


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("a<div>b</div>c<br>d<table><tr><td>e<td>f</table><ul><li>g<li>h</ul>", "a\nb\nc\nd\ne\nf\ng\nh"),
        ("un<b>break</b>able H<sub>2</sub>O caf&eacute;", "unbreakable H2O café"),
        ("<p> a \r\n\t b&nbsp;c </p>", "a b c"),
        ("<p>x</p><pre>\ndef f():\n    <b>pass</b>\n</pre>y  z", "x\ndef f():\n    pass\ny z"),
        ("a<script>b</script><style>c</style><template>d</template><!-- e -->f", "af"),
        ("<title>t</title>a <svg><title>b</title><text>c</text></svg>", "a\nc"),
        ('a <span hidden>b</span><p style="color: red; DISPLAY: none">c</p>', "a"),
        ("a<noscript>Please enable JavaScript</noscript><select><option>b</select>", "a"),
        ("a\0b\x01c &#1;d&#0;", "abc d\ufffd"),
        ("<p>a (<2 cm) b</body></html>c", "a (<2 cm) bc"),
        ("", ""),
    ],
)
def test_text_is_what_a_reader_sees(html, text):
    assert record(html).text == text


@pytest.mark.parametrize("tag", ["div hidden", "noscript"])
def test_a_hidden_passage_is_kept(tag):
    assert PROSE.strip() in record(f"<p>Intro</p><{tag}>{PROSE}").text


@pytest.mark.parametrize("depth", [400, 2040, 2500])
def test_text_below_many_unclosed_tags_is_kept(depth):
    found = record("<span>" * depth + '<h1>Deep</h1><a href="/x">down</a>')
    assert (found.text.split(), paths(found.links)) == (["Deep", "down"], ["/x"])


def test_selectors_overrule_the_rule_but_not_the_links():
    html = f'<main>Main</main><nav class="x">{LINKS}<i class="ad">Buy</i></nav>tail<p class="x">End</p>'
    found = record(html, select=".x, .x a", drop=".ad")
    assert (found.text, paths(found.links)) == ("Alpha Beta\nEnd", ["/a", "/b"])


def test_a_page_that_select_does_not_match_is_read_by_the_rule():
    assert record("<nav>Go</nav><p>Content <b>ad</b>", select="#absent", drop="b").text == "Content"


@pytest.mark.parametrize("css", ["div[", "p::before", ":nonsense", "svg|a"])
def test_a_bad_selector_is_a_usage_error(css):
    with pytest.raises(UsageError, match="not a CSS selector"):
        summary.check_selectors(Selectors(drop=css))


def test_each_heading_is_at_its_offset():
    found = record(
        "<p>é</p><h1>One<br>two</h1><pre> x\n\n y</pre><h2> </h2><h3><i>Three</i></h3>z<h4>No</h4>"
    )
    assert [(each.level, each.text) for each in found.headings] == [(1, "One two"), (3, "Three")]
    assert [found.text[each.at :] for each in found.headings] == [found.text[2:], "Three\nz\nNo"]


@pytest.mark.parametrize(
    ("html", "name"),
    [
        ('<section id="outer"><h2 id="own">Title</h2></section>', "own"),
        ('<h2><a name="inside"></a>Title</h2>', "inside"),
        ('<h2><a id="mark" href="#mark">#</a>Title</h2>', "mark"),
        ('<section id="part"><span id="old"></span><h2>Title<a href="#part">¶</a></h2></section>', "part"),
        ('<div id="far"><div><div> <h2>Title</h2></div></div></div>', "far"),
        ('<div id="box"><p>Earlier</p><a name="before"></a> <h2>Title</h2></div>', "before"),
        ('<div id="box"><a name="early"></a>Earlier<h2>Title</h2></div>', None),
        ('<h1 id="twice">First</h1><h2 id="twice">Title</h2>', None),
    ],
)
def test_a_heading_has_the_id_that_leads_to_it(html, name):
    heading = record(html).headings[-1]
    assert (heading.text, heading.id) == ("Title", name)


def test_a_tag_left_open_does_not_make_the_page_its_text():
    found = record(f"<h1>Title<div>{PROSE}</div><a href=/a><span>{PROSE}")
    assert (found.headings[0].text, len(found.anchors[0].text)) == ("Title", 300)


def test_emphasis_is_listed_once():
    found = record(f"<b>one</b> <strong>two <em>three</em></strong> <b>one</b> <i>{PROSE}</i>")
    assert (found.bold, found.italic) == (("one", "two three"), ("three",))


def test_markdown_keeps_the_structure_of_the_main_content():
    found = record(
        '<nav>Go</nav><h1>Title<a href="#t">¶</a></h1><ul><li><a href="x.html">link</a></ul><pre>a = 1</pre>'
        "<table><tr><th>k<th>v<tr><td>1<td>2</table>"
        '<p><a href="javascript:go()">run</a><img src="data:image/png;base64,AAAA" alt="dot">',
        markdown=True,
    )
    assert found.markdown.split("\n\n") == [
        "# Title",
        "- [link](http://example.org/docs/x.html)",
        "```\na = 1\n```",
        "| k | v |\n| --- | --- |\n| 1 | 2 |",
        "run",
    ]


def test_a_block_within_a_line_has_a_line_of_its_own():
    assert record("Oil<span><li>5</li></span>litres <b><div>of</div></b>it").text.split("\n") == [
        *("Oil", "5", "litres", "of", "it")
    ]
