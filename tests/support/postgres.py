"""A real PostgreSQL from Debian's package, on loopback.

Import the fixtures that you use: `postgres` (the server), `database` (the URL of an empty database) and
`location` (a test that takes it runs twice: on SQLite and on PostgreSQL).
"""

import atexit
import os
import shutil
import signal
import subprocess
import tempfile
from functools import cache
from itertools import count
from pathlib import Path

import psycopg
import pytest

from eros.store.location import Location
from tests.support.daemons import until
from tests.support.parts import free_port, program

PASSWORD = "hunter2-of-the-tests"


def postgres_program(name):
    return program(name, *sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True))


class Postgres:
    """`settings` are the server's, such as fsync="on". With a `primary`, it is that one's standby."""

    def __init__(self, primary=None, **settings):
        self._programs = Path(postgres_program("initdb")).parent
        self._settings = {"fsync": "off", "unix_socket_directories": "", "listen_addresses": "127.0.0.1"}
        self._settings |= settings
        self._home = Path(tempfile.mkdtemp(prefix="eros-postgres-"))
        self._as_owner = {"cwd": self._home}
        if os.geteuid() == 0:  # It refuses to run as root.
            self._as_owner["user"] = "postgres"
            shutil.chown(self._home, "postgres")
        self._numbers = count()
        self.port = free_port()
        if primary:
            options = "--pgdata=data --write-recovery-conf --checkpoint=fast --no-sync"
            backup = [self._programs / "pg_basebackup", *options.split(), "--dbname", primary.url()]
            subprocess.run(backup, check=True, **self._as_owner)
        else:
            self._create()
        self.start()

    def _create(self):
        (self._home / "password").write_text(PASSWORD)
        options = "--pgdata=data --username=eros --auth=password --pwfile=password --no-sync --encoding=UTF8"
        # Unlike bytes, this locale puts "a" before "B", as most servers' locales do.
        locale = "--locale=C --locale-provider=icu --icu-locale=en"
        initdb = [self._programs / "initdb", *options.split(), *locale.split()]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **self._as_owner)

    def url(self, name="postgres"):
        return f"postgresql://eros:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"crawl{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} STRATEGY file_copy")
        return self.url(name)

    def start(self):
        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        with (self._home / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [self._programs / "postgres", "-D", "data", "-p", str(self.port), *settings],
                stderr=log,
                **self._as_owner,
            )
        until(lambda: "ready to accept" in self.log or self._process.poll() is not None)
        assert self._process.poll() is None, self.log

    @property
    def log(self):
        return (self._home / "log").read_text(errors="replace")

    def stop(self, *, crash=False):
        """A crash loses what was not yet written, and the next start recovers from the log."""
        self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._process.wait(60)

    def promote(self):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            assert connection.execute("SELECT pg_promote()").fetchone() == (True,)

    def close(self):
        self.stop(crash=True)
        shutil.rmtree(self._home)


def for_a_reader(url):
    """The URL of a role that may only select from the tables that there are now."""
    server, _, name = url.partition("@")[2].partition("/")
    with psycopg.connect(url) as connection:
        connection.execute(
            f"""CREATE ROLE {name}_reader LOGIN PASSWORD '{PASSWORD}';
            ALTER ROLE {name}_reader SET default_transaction_read_only = on;
            GRANT USAGE ON SCHEMA eros TO {name}_reader;
            GRANT SELECT ON ALL TABLES IN SCHEMA eros TO {name}_reader"""
        )
    return f"postgresql://{name}_reader:{PASSWORD}@{server}/{name}"


@cache
def _shared():
    server = Postgres()
    atexit.register(server.close)
    return server


@pytest.fixture
def postgres():
    """One server for the whole run. A test that stops it starts it again."""
    return _shared()


@pytest.fixture
def database():
    return _shared().new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    return Location(tmp_path / "state", _shared().new_database() if request.param == "postgresql" else None)
