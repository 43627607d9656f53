"""What the store remembers of how sites were typed."""

from eros.policy.scope import Start
from eros.store import links, schemes


def test_a_typed_scheme_prevails_in_one_list_and_the_last_list_prevails_over_others(store):
    guesses = []
    for given in ["//a.test/"], ["http://a.test/", "//a.test/b"], ["//a.test/", "//a.test/b"]:
        links.add_starts(store.db, [*map(Start.of, given)], 0)
        guesses.append(schemes.is_guessed(store.db, "http://a.test"))
    assert guesses == [True, False, True]


def test_an_https_start_url_counts_as_a_move_only_from_a_typed_site_of_its_name(store):
    links.add_starts(store.db, [*map(Start.of, ["//a.test/", "https://a.test/", "https://b.test/"])], 0)
    assert [schemes.moved_from(store.db, f"https://{name}.test") for name in "ab"] == [["http://a.test"], []]
