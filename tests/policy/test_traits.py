import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eros.core import urls
from eros.policy.shapes import is_dated
from eros.policy.traits import traits
from eros.policy.traps import barren, trapped
from tests.policy.test_traps import SITE, prose


def gist(text, path="/"):
    return traits(SITE + path, "Title", text).gist


def test_dates_counters_and_echoes_leave_the_gist_alone():
    assert gist("Monday 3rd March, 9:00. Visitor 7 in Otter", "/otter") == gist(
        "Friday 21st Sept, 17:30. Visitor 5012 in Heron", "/heron"
    )
    assert gist("2026年1月5日 月曜日 予定なし") == gist("2027年12月31日 金曜日 予定なし")


@pytest.mark.parametrize(
    "date", ["1999-w7", "7.2026", "21000131", "2026mar", "March-1850", "?day=-1", "week/3", "?y=2026"]
)
def test_each_form_of_a_date_is_known_in_a_url(date):
    assert is_dated(f"/events/{date}")
    assert not is_dated(f"/events/{date.translate(str.maketrans('0123456789', 'x' * 10))}")


def test_one_word_in_a_heavy_template_changes_the_gist():
    template = prose("template", 700)
    assert gist(f"{template} kettle {template}") != gist(f"{template} anvil {template}")


def test_the_gist_is_the_same_in_another_process():
    script = f"from eros.policy.traits import traits; print(traits('{SITE}/', 'Title', 'a b c d e').gist)"
    assert int(subprocess.check_output([sys.executable, "-c", script])) == gist("a b c d e")


targets = st.text("ab19/?&=-.%²٣", max_size=20).map(lambda text: urls.resolve(SITE, f"{SITE}/{text}"))


@given(targets, st.text() | st.text("19 ,.²٣of/"), st.lists(targets, max_size=5))
def test_any_page_can_be_judged(url, text, links):
    assert 0 <= traits(url, text, text, links, links).gist < 2**63
    assert barren(url, links, 200) <= set(links)
    assert (trapped(url) or "trap").startswith("trap")
