import json

import pytest

import eros
from tests.summary.samples import PAGE, PROSE, SITE

PRODUCT = {
    "@graph": [
        {
            "@type": "Product",
            "name": "Lamp",
            "brand": {"@id": "#b"},
            "offers": [{"price": 12.5}, {"price": 9}],
        },
        {"@type": "Brand", "@id": "#b", "name": "Lux"},
    ]
}
HEAD = f'<title>Lamp</title><script type="application/ld+json">{json.dumps(PRODUCT)}</script>'
SHOP = f"""{HEAD}<meta property="og:type" content="product"><nav><a class="up" href="../">Up</a></nav>
<main><p>{PROSE}<p class="price"></p><p class="price"> <b>£12</b><br>each <script>x()</script></p>
<img alt=""><img data-src="a.png" srcset="a.png 1x, /b.png 2x"><a href="mailto:a@b.example">Write</a>
<i hidden class="@sku">L1</i></main>"""
SHELL = f'{HEAD}<div id="root"></div><script src="/app.js"></script>'


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("data:Product.offers.price", "12.5"),
        ("data:Product.offers.1.price", "9"),
        ("data:Product.brand", "Lux"),
        ("data:Product.sku", None),
        ("css:.price", "£12 each"),
        ("css:nav .up@href", f"{SITE}/"),
        ("css:img@data-src", f"{SITE}/docs/a.png"),
        ("css:img@srcset", f"{SITE}/docs/a.png 1x, {SITE}/b.png 2x"),
        ('css:a[href$="@b.example"]@HREF', "mailto:a@b.example"),
        ('css:meta[property="og:type"]@content', "product"),
        ("css:img@alt", ""),
        (r"css:.\@sku", "L1"),
        ("css:.stock", None),
    ],
)
def test_a_field_has_its_first_value(source, value):
    record = eros.summarize(SHOP, PAGE, field={"it": source}, drop="nav")
    assert record.fields == (None if value is None else {"it": value})
    assert record.data is None


def test_data_comes_when_it_is_asked_for_and_the_page_has_some():
    assert eros.summarize(SHOP, PAGE, parts="data").data == tuple(PRODUCT["@graph"])
    assert eros.summarize(PROSE, PAGE, parts="data").data is None


def test_a_noindex_page_gives_no_values():
    for html in SHOP, SHELL:
        barred = '<meta name="robots" content="noindex">' + html
        record = eros.summarize(barred, PAGE, parts="data", field="t=css:title")
        assert (record.data, record.fields, record.has_content) == (None, None, False)


def test_a_shell_is_a_page_if_it_gives_a_value():
    record = eros.summarize(SHELL, PAGE, field="name=data:Product.name")
    assert (record.has_content, record.title, record.text) == (True, "Lamp", "")
    assert "shell" in eros.summarize(SHELL, PAGE, field="name=data:Event.name").skipped


def test_a_long_value_is_cut():
    assert len(eros.summarize("<p>" + "word " * 30_000, PAGE, field="p=css:p").fields["p"]) == 100_000


def test_a_record_names_the_selectors_that_matched_nothing():
    assert eros.summarize(SHOP, PAGE, select="article", drop=".ad").unmatched == ("select", "drop")
    assert eros.summarize(SHOP, PAGE, select="main", drop="nav").unmatched is None


@pytest.mark.parametrize(
    ("field", "complaint"),
    [
        ("css:.price", "is not NAME="),
        ("price=.price", "is not NAME="),
        ("=css:p", "is not a name"),
        ("a\nb=css:p", "is not a name"),
        ("price=css:", "such as css:.price"),
        ("price=css:@href", "such as css:.price"),
        ("price=data:Product", "such as data:Product"),
        ("price=css:p::text", "not a CSS selector"),
        ("price=css:" + "p " * 600, "1,000 characters"),
        (["a=css:p", "a=css:b"], "two fields are named 'a'"),
        ([f"f{n}=css:p" for n in range(101)], "100 fields"),
    ],
)
def test_a_bad_field_is_refused_with_its_fault(field, complaint):
    with pytest.raises(eros.UsageError, match=complaint):
        eros.summarize(SHOP, PAGE, field=field)


@pytest.mark.parametrize(
    ("types", "found"),
    [
        (["NewsArticle"], "NewsArticle"),
        (["BlogPosting"], "BlogPosting"),
        (["NewsArticle", "Article"], "Article"),
        (["Particle"], None),
    ],
)
def test_a_narrower_type_stands_in_for_the_one_named(types, found):
    items = json.dumps([{"@type": name, "name": name} for name in types])
    page = f'<script type="application/ld+json">{items}</script><p>{PROSE}'
    fields = eros.summarize(page, PAGE, field="name=data:Article.name").fields
    assert (fields or {}).get("name") == found
