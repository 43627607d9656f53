from datetime import UTC, datetime

import pytest

from eros.core.errors import UsageError
from eros.core.options import parse_date, parse_parts
from eros.core.text import amount, printable


def test_parts_are_codes_or_names():
    assert parse_parts("001011") == parse_parts("links, Meta,title") == ("title", "meta", "anchors")
    assert parse_parts("h1,h2") == parse_parts("0304") == ("h1", "h2")
    assert parse_parts("none") == ()


def test_an_unknown_part_is_named_to_a_user_and_ignored_on_the_wire():
    with pytest.raises(UsageError, match="h9"):
        parse_parts("title,h9")
    assert parse_parts("title,h9,99", strict=False) == ("title",)


def test_a_date_without_a_zone_is_in_utc():
    assert (
        parse_date("2026-01-31") == parse_date("2026-01-31T01:00+01:00") == datetime(2026, 1, 31, tzinfo=UTC)
    )


def test_text_from_the_web_cannot_steer_a_terminal():
    assert printable("año\x1b[2J\n") == r"año\x1b[2J\n"


def test_amounts_are_short():
    assert [amount(size) for size in (12, 1234, 999_999, 123_456_789)] == [
        "12 B",
        "1.2 kB",
        "1.0 MB",
        "123 MB",
    ]
