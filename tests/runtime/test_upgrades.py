"""Upgrades on both engines, with a small schema of two versions."""

import pickle
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from threading import Barrier

import psycopg
import pytest

from eros.runtime import schema as schemas
from eros.runtime import sqlite
from eros.runtime.connection import StorageError
from eros.runtime.postgres import open_postgres
from eros.runtime.schema import Schema
from tests.support.daemons import until
from tests.support.postgres import database, for_a_reader, location

__all__ = ["database", "location"]

FIRST = {
    "1.sql": """CREATE TABLE notes (id BIGINT PRIMARY KEY, body TEXT);
        CREATE INDEX notes_by_body ON notes (body);"""
}
SECOND = FIRST | {
    "2.sql": """-- A comment; with a semicolon.
        DROP INDEX notes_by_body;
        ALTER TABLE notes RENAME COLUMN body TO words;
        ALTER TABLE notes ADD COLUMN size BIGINT;
        CREATE TABLE tags (tag TEXT DEFAULT 'a;b')  -- and a last comment""",
    "1.read.sql": """-- Version 1; as version 2.
        CREATE VIEW notes AS SELECT id, body AS words, length(body) AS size FROM stored.notes;
        CREATE VIEW tags AS SELECT CAST(NULL AS TEXT) AS tag WHERE false;""",
}
OLD_ROWS, NEW_ROWS = [(1, "one"), (3, "three")], [(1, "one", 3), (3, "three", 5)]
KILLED = """
import os, pickle, sys
opening, schema = pickle.load(sys.stdin.buffer)
schema.steps[2] = lambda db: db.execute("DELETE FROM notes") and os.kill(os.getpid(), 9)
opening(schema)
"""


def step(db):
    """It adds, so that a second run would show."""
    notes = db.all("SELECT id, words FROM notes")
    db.many(
        "UPDATE notes SET size = coalesce(size, 0) + $2 WHERE id = $1",
        [(id, len(words)) for id, words in notes],
    )


def note(db, number, text):
    db.execute("INSERT INTO notes VALUES ($1, $2)", number, text)


def rows(db):
    with db.reading():
        return db.all("SELECT * FROM notes ORDER BY id")


class Notebook(ExitStack):
    """It begins at version 1, with two notes."""

    def __init__(self, folder, url):
        super().__init__()
        self.url, self.path = url, folder / "notes.db"
        self.old, self.new = (Schema("notebook", 7, folder / name, {2: step}) for name in ("old", "new"))
        for schema, scripts in (self.old, FIRST), (self.new, SECOND):
            schema.folder.mkdir()
            for name, script in scripts.items():
                (schema.folder / name).write_text(script)
        self.opening = partial(open_postgres, url, "notes") if url else partial(sqlite.open_sqlite, self.path)
        with closing(self.opening(self.old)) as db:
            for row in OLD_ROWS:
                db.transact(note, *row)

    def open(self, schema):
        return self.enter_context(closing(self.opening(schema)))

    def read(self, schema):
        with closing(self.opening(schema, read_only=True)) as db:
            return rows(db)

    def restore(self):
        """As the manual says."""
        if self.url:
            with psycopg.connect(self.url) as db:
                db.execute("DROP SCHEMA eros CASCADE; ALTER SCHEMA eros_v1_backup RENAME TO eros")
        else:
            self.path.with_name("notes.db.v1.backup").replace(self.path)


@pytest.fixture
def notebook(location, tmp_path):
    with Notebook(tmp_path, location.database) as made:
        yield made


@pytest.fixture
def local(tmp_path):
    with Notebook(tmp_path, None) as made:
        yield made


@pytest.fixture
def shared(tmp_path, database):
    with Notebook(tmp_path, database) as made:
        yield made


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(schemas, "UPGRADE_WAIT", 0)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT * FROM notes ORDER BY id DESC", NEW_ROWS[::-1]),
        ("\n  SELECT (SELECT count(*) FROM tags), notes.size FROM notes WHERE id = 3", [(0, 5)]),
        ("WITH long AS (SELECT words FROM notes WHERE size > 3) SELECT * FROM long", [("three",)]),
        (
            """WITH RECURSIVE up (n) AS (SELECT 1 UNION SELECT n + 1 FROM up WHERE n < 2)
            SELECT size FROM up JOIN notes ON id = n""",
            [(3,)],
        ),
    ],
    ids=["plain", "subquery", "with", "recursive"],
)
def test_a_reader_sees_the_older_version_as_the_newer_and_leaves_it(notebook, query, expected):
    with closing(notebook.opening(notebook.new, read_only=True)) as db, db.reading():
        assert db.all(query) == list(db.each(query)) == expected
    assert notebook.read(notebook.old) == OLD_ROWS


def test_an_upgrade_runs_its_step_and_the_older_program_then_refuses(notebook):
    assert rows(notebook.open(notebook.new)) == notebook.read(notebook.new) == NEW_ROWS
    for read_only in True, False:
        with pytest.raises(StorageError, match=r"notes.* is a notebook of version 2.*upgrade EROS"):
            notebook.opening(notebook.old, read_only=read_only)


def test_the_backup_restores_the_older_version_which_can_be_upgraded_again(notebook, logged):
    notebook.opening(notebook.new).close()
    assert any("v1.backup" in said or "v1_backup" in said for said in (e.get("text", "") for e in logged))
    notebook.restore()
    with closing(notebook.opening(notebook.old)) as db:
        db.transact(note, 4, "four")
    assert rows(notebook.open(notebook.new)) == [*NEW_ROWS, (4, "four", 4)]


def test_of_several_that_start_at_once_one_upgrades(notebook):
    together = Barrier(4)

    def start(_):
        together.wait()
        return notebook.open(notebook.new)

    with ThreadPoolExecutor(4) as pool:
        assert [rows(db) for db in list(pool.map(start, range(4)))] == [NEW_ROWS] * 4
    notebook.close()
    notebook.restore()
    assert notebook.read(notebook.old) == OLD_ROWS


def test_the_version_is_checked_again_inside_the_lock(local):
    local.opening(local.new).close()
    with closing(sqlite.SQLite(local.path, read_only=False)) as late:
        late.upgrade(local.new, 1)
    assert local.read(local.new) == NEW_ROWS
    local.restore()
    assert local.read(local.old) == OLD_ROWS


def test_an_upgrade_that_is_killed_changes_nothing(notebook):
    given = pickle.dumps((notebook.opening, Schema("notebook", 7, notebook.new.folder)))
    assert subprocess.run([sys.executable, "-c", KILLED], input=given).returncode == -signal.SIGKILL
    assert notebook.read(notebook.old) == OLD_ROWS
    assert rows(notebook.open(notebook.new)) == NEW_ROWS


@pytest.mark.usefixtures("hurried")
def test_it_is_refused_while_an_older_writer_runs_even_between_transactions(notebook):
    (older := notebook.open(notebook.old)).transact(note, 4, "four")
    with pytest.raises(StorageError, match=r"must be upgraded to version 2, but another program is using"):
        notebook.open(notebook.new)
    older.transact(note, 5, "five")
    assert [id for id, _, _ in notebook.read(notebook.new)] == [1, 3, 4, 5]


@pytest.mark.usefixtures("hurried")
def test_it_is_refused_while_a_reader_is_in_mid_view(notebook):
    with closing(notebook.opening(notebook.new, read_only=True)) as reader, reader.reading():
        with pytest.raises(StorageError, match="another program is using"):
            notebook.open(notebook.new)
        assert reader.all("SELECT * FROM notes ORDER BY id") == NEW_ROWS


def test_it_waits_for_an_older_writer_that_is_about_to_end(notebook, logged):
    with ThreadPoolExecutor(1) as pool, closing(notebook.opening(notebook.old)) as older:
        older.transact(note, 4, "four")
        newer = pool.submit(notebook.open, notebook.new)
        until(lambda: any("Waiting for other programs" in each.get("text", "") for each in logged))
        older.transact(note, 5, "five")
    assert rows(newer.result()) == [*NEW_ROWS, (4, "four", 4), (5, "five", 4)]


def test_without_a_backup_there_is_no_upgrade(local):
    local.path.with_name("notes.db.v1.backup").mkdir()
    with pytest.raises(StorageError, match=r"cannot write the backup .*notes\.db\.v1\.backup"):
        local.open(local.new)
    assert local.read(local.old) == OLD_ROWS
    assert not list(local.path.parent.glob("*.partial"))


def test_the_backup_is_private_and_has_what_a_killed_writer_left_in_its_log(local):
    dying = (
        "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.executescript(input()); os._exit(0)"
    )
    subprocess.run(
        [sys.executable, "-c", dying, local.path], input=b"DELETE FROM notes WHERE id = 3", check=True
    )
    local.open(local.new)
    with closing(sqlite3.connect(backup := local.path.with_name("notes.db.v1.backup"))) as db:
        assert db.execute("SELECT * FROM notes, pragma_journal_mode").fetchall() == [(1, "one", "wal")]
    assert backup.stat().st_mode & 0o777 == 0o600


def test_an_older_robot_that_slept_through_the_upgrade_can_write_nothing(shared):
    (older := shared.open(shared.old)).transact(note, 4, "four")
    older.execute("UPDATE commits SET at = at - interval '1 minute'")
    shared.open(shared.new).transact(note, 5, "five")
    with pytest.raises(StorageError, match="a newer EROS has upgraded this crawl"):
        older.transact(note, 6, "six")
    assert [id for id, _, _ in shared.read(shared.new)] == [1, 3, 4, 5]


def test_a_read_only_role_reads_on_through_an_upgrade(shared):
    with closing(open_postgres(for_a_reader(shared.url), "notes", shared.new, read_only=True)) as reader:
        assert rows(reader) == NEW_ROWS
        shared.open(shared.new).execute("INSERT INTO tags DEFAULT VALUES")
        assert rows(reader) == NEW_ROWS
        assert reader.all("SELECT tag FROM tags") == [("a;b",)]
