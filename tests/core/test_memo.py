from eros.core.memo import Memo


def test_a_memo_is_bounded_in_the_number_and_length_of_its_keys():
    memo = Memo(len, 2)
    assert [memo[key] for key in ("a", "bb", "ccc", "d" * 100)] == [1, 2, 3, 100]
    assert memo == {"ccc": 3}
