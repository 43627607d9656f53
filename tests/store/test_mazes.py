from eros.policy.links import Discovery, FoundLink
from eros.policy.maze_options import BY_SERVER, LEARNT
from eros.policy.outcomes import Move
from eros.policy.states import Event
from eros.store import mazes
from eros.store.stats import Statistics
from tests.support.store import A


def test_a_late_url_waits_until_no_plain_one_is_pending_or_in_hand(store):
    store.start(A + "/")
    store.receive(A + "/", "a")
    store.write(links=[FoundLink(A + "/a?edit", Discovery(), is_late=True)])
    assert (store.select(), store.select()) == ([A + "/a"], [])
    store.receive(A + "/a")
    assert store.select() == [A + "/a?edit"]


def test_reopening_brings_back_only_what_a_learnt_maze_kept_out(store):
    store.start(A + "/")
    store.receive(A + "/", "a", "b")
    reasons = dict(zip(store.select(), (LEARNT + "/*", "no"), strict=True))
    store.write(outcomes=[Move(url, Event.REFUSED, reason) for url, reason in reasons.items()])
    assert store.run(lambda db: Statistics(db).mazes()) == {LEARNT + "/*": 1}
    store.write(reopens_mazes=True)
    assert store.select() == [*reasons][:1]


def test_a_servers_verdict_holds_until_it_says_otherwise_but_not_for_a_start_url(store):
    store.start(A + "/", A + "/typed")
    store.receive(A + "/", "a")
    site, both = store.leases[A].site, [A + "/a", A + "/typed"]
    store.run(mazes.heed, site, both, both)
    assert (store.select(), store.about(A + "/a").reason) == ([A + "/typed"], BY_SERVER)
    store.run(mazes.heed, site, both, [])
    assert store.select() == [A + "/a"]
