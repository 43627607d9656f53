import pytest

from eros.runtime.state import StateInUse, claim, is_claimed


def test_a_state_directory_has_one_owner_at_a_time(tmp_path):
    state = tmp_path / "deep" / "state"
    with claim(state):
        assert is_claimed(state)
        with pytest.raises(StateInUse, match="deep/state"):
            claim(state)
    assert not is_claimed(state)
    assert state.stat().st_mode & 0o777 == 0o700
