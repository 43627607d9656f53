"""Every reader and writer names a store that is cut or damaged."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

import eros as api
from eros.apps.search.index import update
from eros.core.errors import ErosError
from eros.runtime.connection import Unusable
from eros.runtime.schema import Schema
from eros.runtime.sqlite import open_sqlite
from eros.store.location import Location
from tests.support.robot import eros
from tests.support.store import A, Store
from tests.support.web import Site, page, prose

PAGE = 8192


@pytest.fixture
def state(tmp_path):
    store = Store(Location(tmp_path / "state"))
    store.start(A + "/")
    for n in range(40):
        store.receive(f"{A}/{n:02}", title=f"Page {n}", text=prose(n, 200))
    store.db.close()
    return store.location.state


def spoil(path, found, replacement):
    data = path.read_bytes()
    assert found in data
    path.write_bytes(data.replace(found, replacement))


def zero_a_page(path):
    data = bytearray(path.read_bytes())
    start = data.index(b'"Page 30"') // PAGE * PAGE
    data[start : start + PAGE] = bytes(PAGE)
    path.write_bytes(data)


DAMAGE = {
    "a page of zeros": zero_a_page,
    "a record that is not JSON": lambda path: spoil(path, b'"Page 30"', bytes(9)),
    "a record that is not UTF-8": lambda path: spoil(path, b'"Page 30"', b'"Page \xff\xff"'),
    "a URL that is not UTF-8": lambda path: spoil(
        path, f"{A}/30".encode(), f"{A}/\xff\xff".encode("latin-1")
    ),
}


@pytest.mark.parametrize("command", ["status", "export", "search x", "serve", "add URL", "crawl URL"])
def test_every_command_refuses_a_cut_store_and_leaves_it_alone(state, command):
    os.truncate(path := state / "robot.db", path.stat().st_size - 1000)
    before = path.read_bytes()
    with Site({"/": page("Home")}) as site:
        done = eros(*command.replace("URL", site.url()).split(), "--state", state, status=1)
    assert f"eros: {path} is damaged: its end is missing" in done.stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damage_is_named_when_a_query_comes_upon_it(state, damage):
    damage(state / "robot.db")
    with api.Reader(state) as reader, pytest.raises(ErosError, match=r"robot\.db is damaged"):
        list(reader.all())
    for command in ("export", "--all"), ("search", "page"):
        assert "robot.db is damaged" in eros(*command, "--state", state, status=1).stderr


def test_a_row_that_has_lost_its_values_is_damage_and_a_bug_is_not(state):
    with closing(Location(state).open_to_read()) as db, pytest.raises(TypeError), db.reading():
        len(db.value("SELECT cause FROM urls"))
    with closing(sqlite3.connect(state / "robot.db")) as raw:
        raw.executescript(
            """PRAGMA writable_schema = ON;
            UPDATE sqlite_schema SET sql = replace(sql, 'cause TEXT', 'cause TEXT NOT NULL')"""
        )
    with (
        closing(Location(state).open_to_read()) as db,
        pytest.raises(Unusable, match=r"robot\.db is damaged: NULL value in urls\.cause"),
        db.reading(),
    ):
        len(db.value("SELECT cause FROM urls"))


@pytest.mark.parametrize("missing", [0, 1000, PAGE])
@pytest.mark.parametrize("read_only", [True, False])
def test_a_killed_writers_log_is_no_damage_and_hides_none(tmp_path, read_only, missing):
    (tmp_path / "1.sql").write_text("CREATE TABLE notes (body TEXT);")
    schema, live, left = Schema("notebook", 7, tmp_path), tmp_path / "live.db", tmp_path / "left.db"
    for _ in range(2):  # The second note is only in the log.
        with closing(open_sqlite(live, schema)) as db:
            db.execute("INSERT INTO notes VALUES ($1)", "x" * 5 * PAGE)
            for suffix in "", "-wal":
                shutil.copy(f"{live}{suffix}", f"{left}{suffix}")
    os.truncate(left, size := left.stat().st_size - missing)
    if missing:
        with pytest.raises(Unusable, match=r"left\.db is damaged"):
            open_sqlite(left, schema, read_only=read_only)
        assert left.stat().st_size == size
    else:
        with closing(open_sqlite(left, schema, read_only=read_only)) as db:
            assert db.value("SELECT sum(length(body)) FROM notes") == 10 * PAGE


def test_an_sqlite_that_is_too_old_is_named_and_costs_no_index(state, monkeypatch):
    update(Location(state))
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(ErosError, match=r"needs SQLite 3\.35 or newer, and this Python has 3\.34\.1"):
        update(Location(state))
    assert (state / "search.db").exists()
