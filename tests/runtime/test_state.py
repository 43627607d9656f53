import pytest

from eros.core.errors import ErosError
from eros.runtime.state import claim, is_claimed


def test_a_state_directory_has_one_owner_at_a_time(tmp_path):
    state = tmp_path / "deep" / "state"
    with claim(state):
        assert is_claimed(state)
        with pytest.raises(ErosError, match="deep/state is in use"):
            claim(state)
    assert not is_claimed(state)
    assert state.stat().st_mode & 0o777 == 0o700
