"""A reader of an SQLite store writes nothing, and needs no right to."""

import os
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from eros.store.location import Location
from tests.support.parts import heeding_permissions, make_read_only, make_writable
from tests.support.robot import eros
from tests.support.store import A, Store

PAUSING_READER = """
import sys, eros
with eros.Reader(sys.argv[1]) as reader:
    print("open", flush=True)
    input()
    try:
        print(len(list(reader.pages())))
    except eros.ErosError as error:
        print(error)
"""
LEFT = {"stopped": [""], "killed": ["", "-wal", "-shm"], "copied with its log": ["", "-wal"]}


@pytest.fixture
def store(tmp_path):
    made = Store(Location(tmp_path / "live"))
    with closing(made.db):
        made.start(A + "/")
        made.receive(A + "/", text="walrus")
        yield made


@pytest.fixture(params=LEFT)
def state(request, store, tmp_path):
    """The folder of a robot that has gone. Its name needs escaping in a URI."""
    if request.param == "stopped":
        store.db.close()
    (folder := tmp_path / "100% left? #1").mkdir()
    for suffix in LEFT[request.param]:
        shutil.copy(store.location.state / f"robot.db{suffix}", folder)
    return folder


def data(state):
    """The file of locks holds none."""
    files = (path for path in state.iterdir() if not path.name.endswith("-shm"))
    return {path.name: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def test_a_reader_leaves_the_folder_as_it_was(state):
    before = data(state)
    assert [page["text"] for page in eros("export", "--state", state).json] == ["walrus"]
    assert data(state) == before


@pytest.mark.parametrize("has_a_home", [True, False])
def test_a_read_only_folder_is_searched_with_an_index_elsewhere(state, tmp_path, has_a_home):
    make_read_only(state)
    env = os.environ | {"XDG_CACHE_HOME": "", "HOME": str(tmp_path if has_a_home else state)}
    env["TMPDIR"] = str(tmp_path)
    hits = eros("search", "walrus", "--json", "--state", state, before=heeding_permissions(), env=env).json
    assert [hit["url"] for hit in hits] == [A + "/"]
    cache = tmp_path / (".cache/eros" if has_a_home else f"eros-{os.getuid()}")
    assert len(list(cache.glob("search*.db"))) == 1
    assert cache.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("robot_was_running", [True, False])
def test_a_reader_without_the_right_to_write_has_a_steady_view_or_says_so(store, robot_was_running):
    if not robot_was_running:
        store.db.close()
    make_read_only(state := store.location.state)
    argv = [*heeding_permissions(), sys.executable, "-c", PAUSING_READER, state]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:
        assert reader.stdout.readline() == "open\n"
        make_writable(state)
        with closing((robot := Store(store.location)).db):
            robot.round()
            robot.receive(A + "/more")
        said, _ = reader.communicate("\n")
    changed = f"{state}/robot.db was written to while it was being read: try again\n"
    assert said == ("1\n" if robot_was_running else changed)
