import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eros.apps.search.query import MOST_TERMS, Query, SiteFilter, parse
from eros.apps.search.snippets import LENGTH, best_place, find, pieces, snippet
from eros.apps.search.stems import language_of, stem
from eros.apps.search.words import composed, located, spellings, words
from eros.core.records import Record


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("Año", "ano"),
        ("Vie\u0323\u0302t", "VIET"),
        ("Straße", "strasse"),
        ("Łódź", "lodz"),
        ("İstanbul", "istanbul"),
        ("œuvre ﬁnie", "oeuvre finie"),
        ("ΟΔΌΣ", "οδος"),
        ("Ёлка", "елка"),
        ("ＡＢＣ１", "abc1"),
        ("hy\xadphen", "hyphen"),
        ("it’s—here", "it's here"),
        ("Java™ 17", "java 17"),
        ("ﾊﾟｿｺﾝ", "パソコン"),
        ("٢٠٢٤ ۱۲ १२", "2024 12 12"),
        ("إِلَى مدرسة", "الي مدرسه"),
    ],
)
def test_case_and_accents_do_not_matter(written, typed):
    assert words(composed(written)) == words(typed) != ()


def test_marks_that_make_another_word_are_kept():
    assert words("かぎ") != words("かき")
    assert words("हिन्दी") == ("हिन्दी",)


@given(st.text())
def test_sqlite_cuts_words_where_we_do(text):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize = 'ascii')")
        db.execute("CREATE VIRTUAL TABLE v USING fts5vocab(t, instance)")
        db.execute("INSERT INTO t VALUES (?)", [" ".join(words(text))])
        assert tuple(term for (term,) in db.execute("SELECT term FROM v ORDER BY offset")) == words(text)


def test_a_query_has_words_phrases_exclusions_and_places():
    assert parse(
        'Café “write-ahead log” os.path -old -"not this" site:Example.org:81/a -site:*.b.org --all'
    ) == (
        Query(
            words=(("café",), ("os", "path"), ("all",)),
            quoted=(("write", "ahead", "log"),),
            unwanted=(("old",), ("not", "this")),
            sites=(SiteFilter("example.org", 81, "/a"),),
            not_sites=(SiteFilter("b.org", None, "/"),),
            names={("café",): (("café",),), ("os", "path"): (("os",), ("path",)), ("all",): (("all",),)},
        )
    )


def test_an_unclosed_phrase_runs_to_the_end():
    assert parse('a "b c').quoted == (("b", "c"),)


def test_an_endless_query_is_cut():
    assert len(parse(" ".join(map(str, range(100_000)))).words) == MOST_TERMS


@pytest.mark.parametrize(
    "written", ["وأخبار", "الأخبار", "والأخبار", "بالأخبار", "للأخبار", "بأخبار", "اخبار"]
)
def test_arabic_prefixes_do_not_matter(written):
    assert stem(written, "ar") == stem("أخبار", "en")


@pytest.mark.parametrize(
    ("lang", "text", "language"),
    [("de-AT", "In den Häusern", "de"), ("is", "Uses of the class Foo in java.util", "en"), (None, "", "en")],
)
def test_a_page_with_english_stop_words_is_english(lang, text, language):
    assert language_of(Record("http://a/", lang=lang, text=text)) == language


@given(st.text())
def test_words_are_located_as_they_are_indexed(text):
    assert located(text)[0] == spellings(text)


def found(text, query):
    typed = parse(query)
    return find([tuple(stem(word, "en") for word in each) for each in typed.words + typed.quoted], text, "en")


def marked(text, query):
    return [piece for piece, is_match in pieces(text, list(found(text, query))) if is_match]


def test_highlights_fall_on_the_text_as_written():
    text = "Große Straße, strassenbahn: 全文検索 at the CAFÉ au-lait"
    assert marked(text, 'strasse 検索 "cafe au lait"') == ["Straße", "検索", "CAFÉ au-lait"]


@given(st.text())
def test_pieces_are_the_whole_text(text):
    assert "".join(piece for piece, _ in pieces(text, list(found(text, text)))) == text


def test_a_snippet_shows_the_place_with_the_most_of_the_words():
    text = "red " + "filler " * 200 + "a red\nfox " + "filler " * 200
    line = snippet(text, best_place(text, found(text, "red fox")))
    assert "a red fox" in line
    assert line.startswith("… filler")
    assert line.endswith("filler …")
    assert len(line) <= LENGTH + 4
