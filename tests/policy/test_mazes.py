import random

import pytest

from eros.core.records import Record
from eros.policy.maze_options import MazeOptions
from eros.policy.mazes import Mazes
from eros.policy.revisit import DAY

SITE = "http://site.example"


def edit(name):
    return f"{SITE}/index.php?title={name}&action=edit"


@pytest.fixture
def mazes():
    """It has seen three edit forms, at time 0."""
    made = Mazes(MazeOptions())
    for name in "ABC":
        made.notice(f"{SITE}/wiki/{name}", [edit(name)], is_indexed=True)
        made.learn(Record(edit(name), 200, robots=("nofollow", "noindex")), None, [], 0, again=False)
    return made


def test_a_maze_covers_its_shape_with_either_separator_and_nothing_else(mazes):
    assert mazes.covering(edit("D"))
    assert mazes.covering(f"{SITE}/index.php?action=edit;title=D")
    for other in "index.php?title=D", "index.php?title=D&action=view", "index.php?title=D&action=edit&item=7":
        assert not mazes.covering(f"{SITE}/{other}")


def test_a_maze_is_sampled_ever_less_often_also_after_a_restart(mazes):
    mazes = Mazes(MazeOptions(), mazes.dump())
    assert (mazes.begin_resampling(DAY - 1), mazes.begin_resampling(DAY)) == (False, True)
    left = [bool(mazes.avoid(edit("D"), now, again=True)) for now in (DAY - 1, DAY, 3 * DAY - 1, 3 * DAY)]
    assert left == [True, False, True, False]


def test_a_large_maze_is_sampled_ever_more_rarely(mazes):
    assert [number for number in range(1, 2000) if not mazes.avoid(edit(number), 0)] == [64, 256, 1024]


def test_one_page_that_is_read_again_and_again_makes_no_maze():
    mazes = Mazes(MazeOptions())
    mazes.notice(f"{SITE}/wiki/A", [edit("A")], is_indexed=True)
    for turn in range(9):
        mazes.learn(Record(edit("A"), 200, robots=("nofollow", "noindex")), None, [], 0, again=turn > 0)
    assert not mazes.covering(edit("B"))


def test_no_mazes_puts_aside_what_was_learnt(mazes):
    assert not Mazes(MazeOptions(no_mazes=True), mazes.dump()).covering(edit("D"))


def test_what_is_kept_of_a_site_is_bounded(mazes):
    for number in range(1500):
        name = "".join("bcdfghjklm"[int(digit)] for digit in str(number))
        mazes.notice(f"{SITE}/wiki/A", [f"{SITE}/wiki/A?{name}=x"], is_indexed=True)
    assert len(mazes.dump()) < 50_000
    assert mazes.covering(edit("D"))


@pytest.mark.parametrize("glob", ["/cal", "cal/", "/cal/*", "*view=week", f"{SITE}/cal/*", "/cal/año"])
def test_a_glob_matches_a_folder_a_query_or_the_whole_url(glob):
    options = MazeOptions(maze=(glob,))
    assert options.refusal(f"{SITE}/cal/a%C3%B1o?view=week") == f"maze: it matches --maze {glob}"
    assert options.refusal(f"{SITE}/calories") is None


def test_no_url_is_too_odd_to_learn_from():
    pick = random.Random(1)
    pieces = [*"//??&;==*#.(+1x", ";%61=", "%2F", "edit", "/log/", "action=edit", "sort=", "HEAD", "a1" * 20]
    for _ in range(60):
        mazes, pages = Mazes(MazeOptions()), [SITE + "/"]
        for _ in range(20):
            url = pick.choice(pages)
            found = [pick.choice([url, SITE + "/"]) + "".join(pick.choices(pieces, k=3)) for _ in range(5)]
            page = Record(url, 200, hash="1", title="T", text=url, links=tuple(found))
            mazes.compared_with(page)
            mazes.learn(page, pick.choice([page, None]), found, 0, again=False)
            mazes.notice(url, found, is_indexed=True)
            assert mazes.late_among(found) <= set(found)
            pages += found
        again = Mazes(MazeOptions(), mazes.dump())
        assert [again.needed_originals(url) for url in pages] == [
            mazes.needed_originals(url) for url in pages
        ]
