"""The table of a URL's states, followed for one row and in SQL."""

import re
from pathlib import Path

import pytest

import eros
from eros.policy.states import TRANSITIONS, Event, State, UrlRow


def test_every_event_has_a_transition_and_every_state_is_reached():
    assert TRANSITIONS.keys() == set(Event)
    assert {transition.target for transition in TRANSITIONS.values()} == set(State)


@pytest.mark.parametrize(
    ("state", "event", "after"),
    [
        (State.OUT_OF_SCOPE, Event.SCOPE_OPENED, State.PENDING),
        (State.NOT_FOLLOWED, Event.SCOPE_OPENED, State.NOT_FOLLOWED),
        (State.REQUESTED, Event.ADMITTED, State.REQUESTED),
        (State.RECEIVED, Event.RETURNED, State.RECEIVED),
        (State.FORBIDDEN, Event.OPTIONS_CHANGED, State.FORBIDDEN),
        (State.RETRYING, Event.RUN_BEGAN, State.RETRYING),
        (State.UNAUTHORIZED, Event.RUN_BEGAN, State.PENDING),
    ],
)
def test_an_event_moves_only_the_states_that_it_names(state, event, after):
    (row := UrlRow("http://a.test/", state, "why")).move(event)
    assert (row.state, row.reason) == (after, "why" if after == state else None)


def test_no_other_code_sets_a_state():
    root, setting = (
        Path(eros.__file__).parent,
        re.compile(r"\.state\b[\w., ]* = |UPDATE urls SET((?!WHERE)[^\"])*?\bstate = "),
    )
    files = [path for name in ("policy", "store", "robot") for path in (root / name).glob("*.py")]
    assert [path.name for path in files if setting.search(path.read_text())] == ["states.py"]
