import math
import random

import pytest

from eros.policy.revisit import DAY, HOUR, Revisits, age, change_rate, freshness


def history(revisits, rate, span):
    """Visits, changes seen and time observed, for a page that changes at random."""
    chance, visits, changes, observed = random.Random(1), 0, 0, 0.0
    while observed < span:
        interval = revisits.interval(visits, changes, observed)
        changes += chance.random() > math.exp(-rate * interval)
        visits, observed = visits + 1, observed + interval
    return visits, changes, observed


@pytest.mark.parametrize("policy", ["uniform", "proportional"])
@pytest.mark.parametrize("days", [0.5, 2, 10])
def test_the_estimate_finds_the_true_rate(policy, days):
    rate = 1 / (days * DAY)
    assert change_rate(*history(Revisits(policy), rate, 2000 * DAY)) == pytest.approx(rate, rel=0.15)


def test_pages_that_always_or_never_change_reach_the_bounds():
    revisits = Revisits()
    assert revisits.interval(*history(revisits, 1, 30 * DAY)) == HOUR
    assert revisits.interval(*history(revisits, 0, 90 * DAY)) == 30 * DAY
    assert 0 < change_rate(50, 0, 50 * DAY) < change_rate(50, 50, 50 * DAY) < math.inf


def test_one_quiet_visit_does_not_put_a_page_off_for_long():
    assert Revisits().interval(0, 0, 0) == DAY < Revisits().interval(1, 0, DAY) < 2 * DAY


def test_quick_refreshes_do_not_make_a_quiet_page_look_busy():
    assert freshness(change_rate(1, 0, 10), HOUR) > 0.9
    assert Revisits().interval(1, 0, 10) >= DAY


def test_uniform_ignores_history_but_keeps_to_the_bounds():
    assert Revisits("uniform").interval(9, 9, DAY) == DAY
    assert Revisits("uniform", longest=2 * HOUR).interval(0, 0, 0) == 2 * HOUR


def test_freshness_and_age_agree_with_a_simulation():
    chance = random.Random(1)
    first_changes = [chance.expovariate(0.5) for _ in range(20_000)]
    assert freshness(0.5, 3) == pytest.approx(sum(at > 3 for at in first_changes) / 20_000, rel=0.05)
    assert age(0.5, 3) == pytest.approx(sum(max(3 - at, 0) for at in first_changes) / 20_000, rel=0.05)


def test_a_copy_just_checked_is_fresh():
    assert (freshness(1, 0), age(1, 0), age(0, DAY)) == (1, 0, 0)
