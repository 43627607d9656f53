import json

import pytest
from msgspec import json as fast_json
from msgspec import msgpack

from eros.core.limits import DATA_CHARACTERS
from eros.summary.index import PageIndex
from eros.summary.links import Base
from eros.summary.parser import parse
from eros.summary.structured import ItemGraph, read_items


def items(html):
    return read_items(PageIndex(parse(html)), Base("http://shop.example/a/"))


def block(data):
    return (
        f'<script type="application/ld+json">{data if isinstance(data, str) else json.dumps(data)}</script>'
    )


def test_lists_and_graphs_give_their_items():
    found = items(block([{"@type": "A"}, 7]) + block({"@context": "x", "@graph": [{"@type": "B"}]}))
    assert found == ({"@type": "A"}, {"@type": "B"})


@pytest.mark.parametrize(
    "written",
    [
        '<!-- {"name": "a, ]b"} -->',
        '//<![CDATA[\n{"name": "a, ]b"};\n//]]>',
        '/*<![CDATA[*/{"name": "a, ]b",\n}/*]]>*/',
        '{"name": "a&#44; ]b\\u0000\\ud800"}',
    ],
)
def test_common_slips_in_json_are_forgiven(written):
    assert items(block(written)) == ({"name": "a, ]b"},)


@pytest.mark.parametrize("written", ["{broken", "", "null", "[" * 100_000, "9" * 5000, '"' * 99_999])
def test_a_broken_block_costs_only_itself(written):
    assert items(block(written) + block({"name": "kept"})) == ({"name": "kept"},)


def test_whatever_is_read_can_be_stored():
    deep = '{"a":' * 400 + "1" + "}" * 400
    found = items(block(f'{{"big": {10**30}, "odd": [NaN, 1e999], "deep": {deep}}}'))
    assert found[0]["big"] == str(10**30)
    assert msgpack.decode(msgpack.encode(found)) == fast_json.decode(fast_json.encode(found)) == list(found)


def test_a_block_past_the_limit_is_left_out():
    assert items(block({"name": "x" * DATA_CHARACTERS}) + block({"name": "kept"})) == ({"name": "kept"},)


def test_microdata_takes_the_form_of_json_ld():
    assert items(
        """<div itemscope itemtype="https://schema.org/Product" itemref="more">
        <h1 itemprop="name">Oak<br>desk<script>x()</script></h1><img itemprop="image" src="d.png">
        <i itemprop="color">red</i><i itemprop="color">blue</i>
        <p itemprop="offers" itemscope itemtype="http://schema.org/Offer">
        <b itemprop="price" content="80">£80</b>
        <time itemprop="validFrom" datetime="2026-01-02">Friday</time></p></div>
        <meta id="more" itemprop="sku" content="D2">
        <p itemprop="stray" itemscope><b itemprop="name">Ann</b>"""
    ) == (
        {
            "@type": "Product",
            "name": "Oak desk",
            "image": "http://shop.example/a/d.png",
            "color": ["red", "blue"],
            "offers": {"@type": "Offer", "price": "80", "validFrom": "2026-01-02"},
            "sku": "D2",
        },
        {"name": "Ann"},
    )


def test_microdata_that_refers_to_itself_stays_within_the_limit():
    names = " ".join(f"n{n}" for n in range(20))
    html = "".join(
        f'<p id="n{n}" itemprop="a b c" itemscope itemtype="T" itemref="{names}"></p>' for n in range(20)
    )
    assert 0 < len(json.dumps(items(html))) < 2 * DATA_CHARACTERS


def test_a_path_goes_through_lists_and_references():
    article = {"@type": ["schema:Article"], "author": [{"@id": "#a"}, "Bo"], "free": False, "words": 0}
    graph = ItemGraph([{"@type": "WebPage", "mainEntity": article}, {"@id": "#a", "name": "Ann", "age": 3}])
    assert graph.of_type("article") == [article]
    paths = ["author"], ["author", "age"], ["author", "1"], ["free"], ["words"], ["author", "none"]
    assert [graph.text(article, *path) for path in paths] == ["Ann", "3", "Bo", "false", "0", None]
