import pytest

from eros.core.errors import UsageError
from eros.core.records import Anchor, Record
from eros.policy.strategies import Focused, Page
from eros.policy.topic import Topic

URL = "http://site.test/"


def relevance(topic, text, lang="en", **fields):
    return Topic(topic).of_page(Record(URL, text=text, lang=lang, **fields))


@pytest.mark.parametrize(
    ("topic", "text", "lang"),
    [
        ("coroutines", "A Coroutine runs.", "en"),
        ("cat", "Cats sleep.", "en"),
        ("walrus", "Two walruses.", "en"),
        ("C++", "Written in C++, mostly.", "en"),
        ("cats, dogs, birds, fish, snakes", "Only dogs here.", "en"),
        ("musica", "La MÚSICA antigua.", "es"),
        ("Straße", "Die HAUPTSTRASSE ist lang.", "de"),
        ("кошка", "Кошки спят.", "ru"),
        ("θάλασσα", "Η ΘΑΛΑΣΣΑ", "el"),
        ("istanbul", "İSTANBUL büyük.", "tr"),
        ("مكتبة", "هذه مَكْتَبَة كبيرة", "ar"),
        ("पुस्तक", "यह पुस्तक अच्छी है", "hi"),
        ("异步事件循环", "每个线程有一个事件队列。", "zh"),
        ("非同期処理のイベントループ", "イベントループを実行します。", "ja"),
        ("asyncio", "このasyncioは速い。", "ja"),
        ("고양이", "고양이는 잔다.", "ko"),
        ("แมว", "ฉันรักแมวมาก", "th"),
        ("the who", "The Who played.", "en"),
    ],
)
def test_a_topic_is_found_in_any_language(topic, text, lang):
    assert relevance(topic, text, lang) > 0


@pytest.mark.parametrize(
    ("topic", "text", "lang"),
    [
        ("cat", "A catalogue of education, to catch the eye.", "en"),
        ("history of the walrus", "The price of the fish.", "en"),
        ("historia de la música", "El precio de la leche.", "es"),
        ("非同期処理のイベントループ", "猫の写真です。", "ja"),
        ("a.*", "anything", "en"),
        ("walrus", "walrus " + "filler " * 10_000, "en"),
    ],
    ids=["inside a word", "stop words", "Spanish stop words", "particles", "no pattern", "lost in length"],
)
def test_a_chance_likeness_is_no_relevance(topic, text, lang):
    assert relevance(topic, text, lang) == 0


def test_more_of_the_topic_and_a_title_count_for_more():
    one, both = (relevance("walrus tusk", text) for text in ("A walrus.", "A walrus has a tusk."))
    assert 0 < one < both < relevance("walrus tusk", "A walrus has a tusk.", title="Walrus") <= 1


@pytest.mark.parametrize("topic", [None, "", " , ?", "x" * 1001])
def test_a_topic_without_words_or_without_end_is_refused(topic):
    with pytest.raises(UsageError, match="--topic"):
        Focused(topic)


def test_a_telling_anchor_on_a_dull_page_beats_a_dull_one_on_a_relevant_page():
    focused, link = Focused("walrus"), URL + "x"
    relevant = focused.scores(Page(Record(URL, text="A walrus."), 1, 3), [link])[link]
    dull = Record(URL, text="Nothing.", anchors=(Anchor(link + "#top", "Walrus"),))
    telling = focused.scores(Page(dull, 1, 3), [link])[link]
    assert telling > relevant
    assert (relevant % 10, telling % 10) == (3, 2)
    assert focused.merge(telling, relevant) == telling + 1
