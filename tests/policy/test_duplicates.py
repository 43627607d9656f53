import random

import pytest

from eros.policy.duplicates import alike, bands, sketch
from tests.policy.test_traps import prose


def twins(a, b):
    a, b = sketch(a), sketch(b)
    return bool(set(bands("Title", a)) & set(bands("Title", b))) and alike(a, b)


def chinese(seed, length):
    return "".join(map(chr, random.Random(seed).choices(range(0x4E00, 0x5000), k=length)))


@pytest.mark.parametrize("words", [80, 300, 3000])
@pytest.mark.parametrize("seed", range(10))
def test_a_printer_copy_and_a_changed_counter_are_twins(seed, words):
    text = prose(seed, words)
    assert twins(text, f"Printer version\n{text}\nBack to the article")
    assert twins(f"{text} Read 17 times today", f"{text} Read 18 times today")


@pytest.mark.parametrize(("template", "own"), [(150, 45), (300, 20), (1000, 30), (3000, 45)])
def test_products_in_one_template_are_not(template, own):
    top, end = prose("top", template // 2), prose("end", template // 2)
    first, *others = (f"{top} {prose(item, own)} {end}" for item in range(20))
    assert not any(twins(first, other) for other in others)


def test_text_without_spaces_is_compared_by_its_characters():
    text = chinese(1, 400)
    assert twins(text, f"印刷用ページ{text}")
    assert not twins(text, text[:200] + chinese(2, 200))


def test_pages_with_other_titles_share_no_band():
    sketched = sketch(prose(1, 100))
    assert not set(bands("One", sketched)) & set(bands("Two", sketched))
    assert all(0 <= band < 2**63 for band in bands("One", sketched))


def test_a_short_text_has_no_twin():
    assert bands("Title", sketch("Kettle, 12 euros")) == ()
    assert not alike(b"", b"")


def test_sketches_of_another_version_are_not_compared():
    sketched = sketch(prose(1, 100))
    assert alike(sketched, sketched)
    assert not alike(sketched, b"\xff" + sketched[1:])
