import pytest

from eros.core.responses import Response
from eros.policy.politeness import ATTEMPTS, LONGEST_MULTIPLE, LONGEST_WAIT, Politeness, retry_after

NOON = 1767268800.0  # 1 January 2026


@pytest.mark.parametrize(("response_time", "pause"), [(0.01, 1), (0.5, 5), (90, LONGEST_MULTIPLE)])
def test_the_pause_is_the_delay_or_a_multiple_of_the_response_time(response_time, pause):
    assert Politeness().pause(response_time) == pause


def test_no_delay_drops_our_own_pauses_alone():
    assert Politeness(delay=0).pause(5) == 0
    assert Politeness(delay=0).backoff(1, asked=2) == 2


def test_an_error_never_shortens_the_pause():
    assert Politeness().pause(0.01, failed=True, previous=8) == 8
    assert Politeness().pause(0.01, previous=8) == 1


def test_retries_back_off_and_are_quicker_with_no_delay():
    assert [Politeness().backoff(n) for n in range(1, ATTEMPTS)] == [5, 15, 45]
    assert sum(Politeness(delay=0).backoff(n) for n in range(1, ATTEMPTS)) < 2
    assert Politeness().backoff(10_000) == LONGEST_WAIT


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({}, None),
        ({"retry-after": " 120 "}, 120),
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "9" * 5000}, LONGEST_WAIT),
        ({"retry-after": "-5"}, None),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "Thu, 01 Jan 2026 12:01:00 GMT"}, 60),
        ({"retry-after": "Thu Jan  1 11:00:00 2026"}, 0),
        ({"retry-after": "Fri, 01 Jan 2027 12:00:00 GMT"}, LONGEST_WAIT),
        ({"retry-after": "Thu, 01 Jan 2026 09:00:30 GMT", "date": "Thu, 01 Jan 2026 09:00:00 GMT"}, 30),
    ],
)
def test_retry_after_is_read_in_both_forms(headers, wait):
    assert retry_after(Response("http://site.example/", 429, tuple(headers.items())), NOON) == wait
