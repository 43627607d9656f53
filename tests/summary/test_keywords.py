import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from icu4py.breakers import WordBreaker

from eros.summary.words import break_words, runs
from tests.summary.samples import record

TEXTS = {
    "en": "The system keeps an index of text. When the system's disk is full, the index can't grow, "
    "and so the system has to wait for 2024 seconds before it writes to the index again.",
    "es": "El faro de la isla guía a los barcos que llegan por la noche. Con niebla, los barcos buscan "
    "la luz del faro, y el faro responde con una sirena que se oye desde muy lejos de la costa del norte.",
    "fr": "L'océan entoure le phare de l’île. Quand l'océan se lève, le gardien du phare allume la lampe, et "
    "les marins qui traversent l’océan savent alors qu'il y a des rochers tout près de la côte du nord.",
    "ja": "灯台は港の入口にあります。夜になると灯台の光が海を照らし、船は灯台を目印にして進みます。"
    "その光はとても遠くからでも見えるので、嵐の日にも安心して帰ることができます。",
    "zh": "服务器在启动的时候会加载模块。每个模块都有自己的配置，服务器根据配置来决定是否使用这个模块。"
    "如果模块出现了错误，我们就需要重新启动服务器并且检查日志。",
}


@pytest.mark.parametrize(
    ("lang", "best", "never"),
    [
        ("en", {"system", "index"}, {"the", "can't", "2024", "system's"}),
        ("es", {"faro", "barcos"}, {"de", "la", "que"}),
        ("fr", {"océan", "phare"}, {"le", "l'océan", "qu'il"}),
        ("ja", {"灯台"}, {"の", "は", "ます"}),
        ("zh", {"模块", "服务器"}, {"的", "模", "器", "我们"}),
    ],
)
@pytest.mark.parametrize("declared", ["{}", "", "en"])
def test_keywords_suit_the_language_whatever_is_declared(lang, best, never, declared):
    found = record(f'<html lang="{declared.format(lang)}"><p>{TEXTS[lang] * 2}')
    assert set(found.keywords[: len(best)]) == best
    assert never.isdisjoint(found.keywords)
    assert found.lang == (declared.format(lang) or lang)


def test_a_short_page_loses_the_stop_words_of_its_language():
    found = record("<p>La luz de la casa y la luz de los barcos que llegan por la noche")
    assert (found.lang, found.keywords[0]) == (None, "luz")
    assert {"la", "de", "que"}.isdisjoint(found.keywords)


def test_place_outweighs_repetition():
    found = record("<title>Lamp</title><p>oil wick <b>glass</b> rope rope rope rope</p><h2>Tower</h2>")
    assert found.keywords == ("lamp", "rope", "tower", "glass", "oil", "wick")


def test_a_hundred_keywords_are_the_most():
    assert len(record(" ".join(f"word{number}" for number in range(150)), keywords=500).keywords) == 100


@settings(max_examples=500)
@given(st.text("aZ09_.,;:'\"@-/", max_size=8) | st.text(st.characters(min_codepoint=33, max_codepoint=126)))
@example("a@b.c:d")
def test_ascii_is_broken_as_icu_breaks_it(text):
    assert list(break_words(text)) == [
        word for word in WordBreaker(text, "und") if any(map(str.isalnum, word))
    ]


@settings(max_examples=500)
@given(st.text("aZ9é文字אב_.,:'\"@ !#$%&()*+-/<=>?[\\]^`{|}~", max_size=12))
def test_no_word_spans_two_runs(text):
    assert [word for run in runs(text) for word in break_words(run)] == list(break_words(text))
