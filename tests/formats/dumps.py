"""Databases as SQL that a person can review, and back."""

import os
import re
import sqlite3
import subprocess
from contextlib import closing, suppress

import psycopg

from tests.support.postgres import postgres_program


def dump_sqlite(path):
    """Unlike SQLite's own dump it keeps the version, and shows a blob as text if it is text."""
    with closing(sqlite3.connect(path)) as db:
        lines = [
            f"PRAGMA {name} = {db.execute(f'PRAGMA {name}').fetchone()[0]}"
            for name in ("application_id", "user_version", "journal_mode")
        ]
        for kind, name, sql in db.execute("SELECT type, name, sql FROM sqlite_schema WHERE sql NOT NULL"):
            lines.append(f"DELETE FROM {name}" if name == "sqlite_sequence" else _plain(sql))  # SQLite's own
            for row in db.execute(f"SELECT * FROM {name}") if kind == "table" else ():
                lines.append(f"INSERT INTO {name} VALUES ({', '.join(map(_literal, row))})")
    return "".join(f"{line};\n" for line in lines)


def load_sqlite(script, path):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript(f"PRAGMA synchronous = OFF; {script}")


def sqlite_schema(path):
    with closing(sqlite3.connect(path)) as db:
        return {_plain(sql) for (sql,) in db.execute("SELECT sql FROM sqlite_schema WHERE sql NOT NULL")}


def dump_postgres(url):
    dumped = subprocess.check_output(
        [postgres_program("pg_dump"), "--inserts", "--no-owner", "--no-privileges", url],
        env=os.environ | {"PGOPTIONS": "-c bytea_output=escape"},
        encoding="utf-8",
    )
    # Its comments, its commands to psql, and settings that servers of other versions may lack.
    dumped = re.sub(r"(?m)^(--.*|\\(un)?restrict .*|SET .*|SELECT pg_catalog.*|)\n", "", dumped)
    return re.sub(r"\n    ", " ", dumped)


def load_postgres(script, url):
    with psycopg.connect(url, client_encoding="utf-8") as db:
        db.execute(script)


def _plain(sql):
    return " ".join(re.sub("--.*", "", sql).split())


def _literal(value):
    if isinstance(value, bytes):
        with suppress(UnicodeError):
            if value.decode().replace("\n", "").isprintable():
                return f"CAST({_literal(value.decode())} AS BLOB)"
        return f"x'{value.hex()}'"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else repr(value)
