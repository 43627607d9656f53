import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eros.apps.search.query import MOST_TERMS, Query, SiteFilter, parse
from eros.apps.search.snippets import LENGTH, pieces, snippet
from eros.apps.search.words import composed, find, fold, words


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
        db.execute("INSERT INTO t VALUES (?)", [fold(text)])
        assert tuple(term for (term,) in db.execute("SELECT term FROM v ORDER BY offset")) == words(text)


def test_a_query_has_words_phrases_exclusions_and_places():
    assert parse(
        'Café “write-ahead log” os.path -old -"not this" site:Example.org:81/a -site:*.b.org --all'
    ) == (
        Query(
            wanted=(("cafe",), ("write", "ahead", "log"), ("os", "path"), ("all",)),
            unwanted=(("old",), ("not", "this")),
            sites=(SiteFilter("example.org", 81, "/a"),),
            not_sites=(SiteFilter("b.org", None, "/"),),
        )
    )


def test_an_unclosed_phrase_runs_to_the_end():
    assert parse('a "b c').wanted == (("a",), ("b", "c"))


def test_an_endless_query_is_cut():
    assert len(parse(" ".join(map(str, range(100_000)))).wanted) == MOST_TERMS


def marked(text, query):
    return [piece for piece, found in pieces(text, find(parse(query).wanted, text)) if found]


def test_highlights_fall_on_the_text_as_written():
    text = "Große Straße, strassenbahn: 全文検索 at the CAFÉ au-lait"
    assert marked(text, 'strasse 検索 "cafe au lait"') == ["Straße", "検索", "CAFÉ au-lait"]


@given(st.text())
def test_pieces_are_the_whole_text(text):
    phrases = [(word,) for word in words(text)]
    assert "".join(piece for piece, _ in pieces(text, find(phrases, text))) == text


def test_a_snippet_shows_the_place_with_the_most_of_the_words():
    line = snippet("red " + "filler " * 200 + "a red\nfox " + "filler " * 200, parse("red fox").wanted)
    assert "a red fox" in line
    assert line.startswith("… filler")
    assert line.endswith("filler …")
    assert len(line) <= LENGTH + 4
