import pytest

from eros.runtime.connection import StorageError
from eros.runtime.database import Database
from eros.runtime.schema import Schema
from eros.runtime.sqlite import open_sqlite


@pytest.fixture
def schema(tmp_path):
    (tmp_path / "1.sql").write_text("CREATE TABLE notes (id BIGINT PRIMARY KEY, body TEXT);")
    return Schema("notebook", 7, tmp_path)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "notes.db"


def note(connection, number):
    return connection.execute("INSERT INTO notes (body, id) VALUES ($2, $1)", number, "text")


def test_a_damaged_or_foreign_file_is_refused_by_name_and_left_alone(schema, path):
    open_sqlite(path, schema).close()
    with pytest.raises(StorageError, match=r"notes\.db is not an EROS diary"):
        open_sqlite(path, Schema("diary", 8, schema.folder))
    path.write_bytes(b"junk" * 1000)
    with pytest.raises(StorageError, match=r"notes\.db is damaged"):
        open_sqlite(path, schema)
    assert path.read_bytes() == b"junk" * 1000


def test_a_list_is_one_value(schema, path):
    connection = open_sqlite(path, schema)
    for number in (1, 2, -(2**63)):
        note(connection, number)
    found = connection.all("SELECT id FROM notes WHERE id = ANY($1) ORDER BY id", [2, 3, -(2**63)])
    assert found == [(-(2**63),), (2,)]


async def test_work_that_fails_is_undone_alone(reactor, schema, path):
    def spoil(connection):
        note(connection, 2)
        raise KeyError

    database = Database(reactor, open_sqlite(path, schema))
    first, spoilt, last = database.run(note, 1), database.run(spoil), database.run(note, 3)
    with pytest.raises(KeyError):
        await spoilt
    assert (await first, await last) == (1, 1)
    await database.close()
    assert open_sqlite(path, schema, read_only=True).all("SELECT id FROM notes") == [(1,), (3,)]


def test_a_full_disk_is_a_storage_error(schema, path):
    connection = open_sqlite(path, schema)
    connection.value("PRAGMA max_page_count = 4")
    (error,) = connection.perform(
        [lambda each: each.execute("INSERT INTO notes VALUES (1, $1)", "x" * 99999)]
    )
    assert isinstance(error, StorageError)
    assert "full" in str(error)
