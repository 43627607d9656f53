import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from eros.apps.search import ranking
from eros.store.location import Location
from tests.support.search import Searched
from tests.support.web import Site, links, moved, page, prose

MANY = [f"/many/{number}" for number in range(25)]
PAGES = {
    "/guide": page(
        "Guide",
        '<h1>Guide</h1><p>A kettle, in passing.</p><h2 id="boil">Boiling</h2><p>The kettle boils water.</p>'
        f'<h2 id="pour">Pouring</h2><p>{prose("pour", 900)} Mind the spout.</p>',
    ),
    "/kettle": page("Kettle", "<p>Water boils in it.</p>"),
    "/headed": page("Second", "<h2>Teapot</h2>"),
    "/mention": page("Third", "<p>Teapot</p>"),
    "/described": page("Fourth", head='<meta name="description" content="A samovar">'),
    "/titled": page("Fifth", '<p>Opening.</p><h2 id="late">Fifth</h2>'),
    "/es": page("El año del pingüino"),
    "/canto": '<html lang="es"><title>Uno</title><p>Cantaban la información.</p>',
    "/de": '<html lang="de-AT"><title>Eins</title><p>In den Häusern.</p>',
    "/numbers": page("Numbers", "<p>Add 0.1 to it.</p>"),
    "/tuples": page("Pairs", "<p>Take (0, 1) and pop.</p>"),
    "/ja": page("案内", "<p>東京で全文検索の仕組みを学ぶ。</p>"),
    "/zh": page("手册", "<p>本章介绍数据库的备份。</p>"),
    "/contents": page(
        "Contents", "<p>strainer</p>" * 3 + "".join(f"<p>{prose(n, 1)}</p>" for n in range(600))
    ),
    "/explained": page("Explained", f"<p>strainer strainer {prose('explained', 600)}</p>"),
    "/reference": page(
        "Reference",
        f"<h1>Reference</h1><p>The class Pot of the package brew. {prose('reference', 100)}</p>"
        "<dl><dt>steep(minutes)</dt><dd>Waits for the leaves.</dd><dt>drain</dt><dd>Pours.</dd></dl>",
    ),
    "/settings": page(
        "Settings",
        f'<h1 id="all">Settings</h1><p>{prose("settings", 100)}</p><dl><dt>spare_urn_size (integer)</dt>'
        "<dd>Sets the reserve.</dd><dt>urn_size (integer)</dt><dd>Sets the litres.</dd></dl>",
    ),
    "/Caddy": page(
        "Caddy (Tins 2)",
        f'<p>Package shop.tins</p><h2 id="all">Summary</h2><p>Refill, refill. {prose("tin", 100)}</p>'
        '<h2 id="new">Caddy</h2><p>Makes one.</p><h2 id="refill">refill</h2><p>Tops it up.</p>',
    ),
    "/scoop": page("Scoop", "<p>See Caddy.refill and shop.tins.Caddy, not urn.size.</p>"),
    "/brewing": page(
        "Brewing",
        '<h2 id="one">One</h2><p>Sencha, sencha.</p><h2 id="both">Both</h2><p>Sencha is grassy.</p>',
    ),
    "/tasting": page("Tasting", "<p>A grassy sencha.</p>"),
    "/stirred": page("Stirred", "<p>matcha frothy flat flat</p>"),
    "/whisked": page("Whisked", "<p>matcha frothy frothy frothy frothy</p>"),
    "/strong": page("Strong", "<p>matcha matcha matcha frothy bitter</p>"),
    "/stronger": page("Stronger", "<p>matcha matcha matcha matcha frothy bitter</p>"),
    "/milk": page("Milk", "<p>frothy</p>"),
    "/lawn": page("Lawn", "<p>It is grassy.</p>"),
    "/tutorial": page("Tutorial", "<p>You may steep, but call cup.fill first.</p>"),
    "/apart": page("Apart", "<p>Fill a cup.</p>"),
    "/popular": page("Popular", "<p>oolong</p>"),
    "/wordy": page("Oolong", "<p>oolong oolong</p>"),
    "/old-name": moved("/plain"),
    "/plain": page("Plain"),
    "/pointer": page(
        "Pointer", '<a href="/old-name">zeppelin hangar</a> <a rel="nofollow" href="/kettle">casino</a>'
    ),
    "/secret": page("Secret", "<p>unmentionable</p>", '<meta name="robots" content="noindex">'),
} | {
    path: page(path, '<p>Opening.</p><h2 id="rest">Rest</h2><p>common</p>' + links("/popular"))
    for path in MANY
}


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    with Site({}) as site:
        searched = Searched(site, Location(tmp_path_factory.mktemp("manual")))
        searched.crawl_by_command(PAGES, "--parts", "title,h1,h2,meta,anchors")
    return searched


def test_a_page_gives_one_hit_that_leads_to_its_best_section(manual):
    (hit,) = manual.results('kettle "boils water"').hits
    assert (hit.url, hit.section) == (manual.site.url("/guide"), manual.site.url("/guide#boil"))
    assert (hit.title, hit.headings) == ("Guide", ["Guide", "Boiling"])
    assert [hit.snippet[start:end] for start, end in hit.highlights] == ["kettle", "boils water"]


def test_a_page_that_is_sought_by_its_title_opens_at_its_start(manual):
    hit = manual.results("pouring").hits[0]
    assert hit.section.endswith("/guide#pour")
    (hit,) = manual.results("fifth").hits
    assert hit.section == hit.url


def test_a_word_in_most_pages_gives_a_bounded_list_of_their_sections(manual, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_HITS", 22)
    results = manual.results("common", limit=100)
    assert (results.total, len(results.hits)) == (25, 22)
    assert all(hit.section.endswith("#rest") for hit in results.hits)


def test_a_common_word_is_scored_only_in_the_pages_that_lead_but_all_are_listed(manual, monkeypatch):
    whole = manual.results("water kettle spout")
    monkeypatch.setattr(ranking, "MOST_HITS", 1)
    monkeypatch.setattr(ranking, "_LEADING", 1)
    cut = manual.results("water kettle spout")
    assert (cut.total, cut.hits[0].url) == (whole.total, whole.hits[0].url)
    assert cut.total == 2


def test_pages_that_are_left_out_do_not_take_the_places_of_those_that_lead(manual, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_HITS", 2)
    monkeypatch.setattr(ranking, "_RERANKED", 0)
    monkeypatch.setattr(ranking, "_LEADING", 2)
    assert manual.paths("matcha frothy -bitter", alpha=0) == ["/whisked", "/stirred"]


def test_a_broad_query_leads_to_the_section_with_all_its_words(manual, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_HITS", 1)
    (hit,) = manual.results("sencha grassy -tasting").hits
    assert hit.section.endswith("/brewing#both")


def test_a_name_leads_to_its_definition_and_not_to_a_longer_name(manual):
    assert manual.results("urn_size").hits[0].link.endswith("#all:~:text=urn_size%20%28integer%29")


@pytest.mark.parametrize(("name", "end"), [("Caddy.refill", "/Caddy#refill"), ("shop.tins.Caddy", "/Caddy")])
def test_a_name_finds_its_own_page_though_only_others_have_it_whole(manual, name, end):
    assert manual.results(name).hits[0].link == manual.site.url(end)


def test_an_address_that_the_crawl_lacks_is_said_to_be_missing(manual):
    assert manual.results(manual.site.url("/absent")).notes[0] == "The crawl has no page at this address."


def test_the_end_of_a_long_section_is_found_and_shown(manual):
    (hit,) = manual.results("spout").hits
    assert hit.section.endswith("#pour")
    assert "Mind the spout" in hit.snippet


def test_the_words_may_lie_in_different_sections(manual):
    assert manual.paths("passing spout") == ["/guide"]


def test_pages_with_every_word_come_before_those_with_some(manual):
    results = manual.results("kettle spout")
    assert [hit.title for hit in results.hits] == ["Guide", "Kettle"]
    assert results.notes == ["Only 1 page has all the words, so pages with some of them are listed."]


def test_a_question_is_ranked_by_the_words_that_matter_in_any_form(manual):
    results = manual.results("how do I boil the kettles?")
    assert ([hit.title for hit in results.hits], results.notes) == (["Kettle", "Guide"], [])


def test_a_query_of_stop_words_alone_is_sought(manual):
    assert manual.paths("may") == ["/tutorial"]


@pytest.mark.parametrize(
    ("query", "path"), [("cantar", "/canto"), ("informacion", "/canto"), ("Haus", "/de")]
)
def test_stems_are_those_of_the_page_s_language(manual, query, path):
    results = manual.results(query)
    assert ([hit.url for hit in results.hits], results.notes) == ([manual.site.url(path)], [])
    assert results.hits[0].highlights


@pytest.mark.parametrize(
    ("query", "note", "title"),
    [
        ("samvoar", "Corrected “samvoar” to “samovar”.", "Fourth"),
        ("zamovar", "Corrected “zamovar” to “samovar”.", "Fourth"),
        ("samov", "Completed “samov” to “samovar”.", "Fourth"),
        ("oolong pop", "Completed “pop” to “popular”.", "Popular"),
        ("cup.fil", "Completed “cup fil” to “cup fill”.", "Tutorial"),
        ("zep samovar", "No page has “zep”.", "Fourth"),
    ],
)
def test_a_word_that_no_page_has_is_mended_and_the_results_say_so(manual, query, note, title):
    results = manual.results(query)
    assert (results.notes[0], results.hits[0].title) == (note, title)


def test_what_is_quoted_or_excluded_is_neither_stemmed_nor_corrected(manual):
    assert manual.paths('"kettles"') == manual.paths('"samvoar"') == manual.paths('kettle "samov"') == []
    assert set(manual.paths("kettle -spouts")) == {"/kettle", "/guide"}


@pytest.mark.parametrize("strict", ["-spout", "site:127.0.0.1/k", "-site:127.0.0.1/g", '"water boils"'])
def test_the_results_name_what_was_left_out(manual, strict):
    results = manual.results(f"kettle {strict}")
    assert [hit.title for hit in results.hits] == ["Kettle"]
    assert "left out 1 page, 'Guide'" in results.notes[0]


def test_the_words_of_a_url_are_searched(manual):
    assert manual.paths("titled")[0] == "/titled"


@pytest.mark.parametrize(
    "pasted", ["http://{}/plain", "{}/plain", "https://{}/plain#top", "http://{}/old-name"]
)
def test_a_pasted_url_finds_its_page(manual, pasted):
    assert manual.paths(pasted.format(f"127.0.0.1:{manual.site.port}")) == ["/plain"]


def test_a_number_is_one_word(manual):
    assert manual.paths("0.1") == ["/numbers"]


def test_a_link_leads_to_a_match_that_is_far_below_its_heading(manual):
    assert (
        manual.results("steep")
        .hits[0]
        .link.endswith("/reference#:~:text=steep%28minutes%29,-Waits%20for%20the%20leaves.")
    )
    assert "#pour:~:text=spout" in manual.results("spout").hits[0].link
    assert manual.results("boiling").hits[0].link.count(":~:") == 0


def test_a_title_outweighs_the_text(manual):
    assert manual.paths("kettle", alpha=0) == ["/kettle", "/guide"]


def test_a_heading_outweighs_the_text(manual):
    assert manual.paths("teapot", alpha=0) == ["/headed", "/mention"]


def test_a_listing_comes_after_a_page_that_explains(manual):
    assert manual.paths("strainer", alpha=0) == ["/explained", "/contents"]


def test_the_page_that_defines_a_name_comes_before_one_that_uses_it(manual):
    defining, using = manual.results("steep", alpha=0).hits
    assert (defining.title, using.title) == ("Reference", "Tutorial")
    assert defining.snippet.startswith("steep(minutes) Waits")


def test_short_definitions_share_a_passage_but_no_phrase(manual):
    (hit,) = manual.results("drain").hits
    assert hit.snippet.startswith("steep(minutes)")
    assert manual.paths('"steep drain"') == []


def test_the_parts_of_a_qualified_name_may_lie_apart_if_no_page_has_it_whole(manual):
    assert manual.paths("brew.Pot.steep")[0] == manual.paths("Pot::steep")[0] == "/reference"
    assert manual.paths('"brew.Pot.steep"') == []
    assert manual.paths("cup.fill") == ["/tutorial"]


def test_a_description_is_searched(manual):
    assert manual.paths("samovar") == ["/described"]


def test_anchor_text_finds_a_page_through_a_redirect(manual):
    assert set(manual.paths('"zeppelin hangar"')) == {"/pointer", "/plain"}


def test_the_text_of_a_nofollow_link_counts_for_nothing(manual):
    assert manual.paths("casino") == ["/pointer"]


def test_what_others_call_a_page_does_not_drop_it(manual):
    assert manual.paths("plain -zeppelin") == ["/plain"]


def test_a_noindex_page_is_never_found(manual):
    assert manual.paths("unmentionable") == []


def test_alpha_moves_the_weight_from_words_to_links(manual):
    assert manual.paths("oolong", alpha=0) == manual.paths("oolong") == ["/wordy", "/popular"]
    assert manual.paths("oolong", alpha=0.9) == ["/popular", "/wordy"]


def test_a_phrase_keeps_its_order(manual):
    assert manual.paths('"water boils"') == ["/kettle"]


def test_an_excluded_word_drops_the_page_whichever_section_has_it(manual):
    assert manual.paths("kettle -spout") == ["/kettle"]
    assert manual.paths("-spout") == []


@pytest.mark.parametrize(
    ("query", "path"),
    [("ANO pinguino", "/es"), ("検索", "/ja"), ("京", "/ja"), ("数据库备份", "/zh")],
)
def test_any_script_is_searchable(manual, query, path):
    assert manual.paths(query) == [path]


@pytest.mark.parametrize(
    ("place", "total"),
    [
        ("site:127.0.0.1", 25),
        ("site:http://127.0.0.1:{port}/many/1", 11),
        ("-site:127.0.0.1/many/1", 14),
        ("site:127.0.0.1/many/0 site:127.0.0.1/many/3", 2),
        ("site:127.0.0.1:1", 0),
        ("site:27.0.0.1", 0),
    ],
)
def test_site_keeps_to_a_place(manual, place, total):
    assert manual.results("common " + place.format(port=manual.site.port)).total == total


def test_a_place_alone_lists_its_pages_by_rank(manual):
    assert manual.paths("site:127.0.0.1/p") == ["/popular", "/plain", "/pointer"]


def test_pages_of_results_hold_each_hit_once_and_in_order(manual):
    parts = [manual.results("common", page=number).hits for number in (1, 2, 3, 4)]
    assert list(map(len, parts)) == [10, 10, 5, 0]
    hits = [hit for part in parts for hit in part]
    assert hits == manual.results("common", limit=100).hits
    assert {hit.url for hit in hits} == set(map(manual.site.url, MANY))
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


SYNTAX = ['"', "-", "*", "^", "(", ")", ":", "{title}", "NEAR(", "AND", "OR", "NOT", "site:", "'", "\0", " "]


@given(st.lists(st.sampled_from([*SYNTAX, "kettle", "\udc80", "検", "[", "/"]) | st.text()).map("".join))
@example("kettle " * 10_000)
def test_any_text_is_a_query(manual, text):
    results = manual.results(text)
    assert len(results.hits) == min(results.total, 10)
