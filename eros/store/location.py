"""Where a crawl's store is, and how to open it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from eros.core.errors import ErosError, UsageError
from eros.core.extras import require
from eros.core.option_types import Group, Option, path
from eros.runtime.connection import Connection
from eros.runtime.schema import Schema
from eros.runtime.sqlite import open_sqlite
from eros.runtime.state import DEFAULT_STATE, STATUS_FILE, STORE_FILE, make_state, refuse_to_share

SCHEMA = Schema("robot store", 0x45524F52, Path(__file__).with_name("schema"))

_LOG_PAGES = 8000

# With a stray @, / or ?, a piece of the password would be taken for the host, and shown.
_DATABASE = re.compile(r"(postgres(?:ql)?://)(?:([^:@/?]*)(?::[^@/?]*)?@)?([^@?]*)(?:\?[^@]*)?")


@dataclass(frozen=True)
class Location:
    """A state directory, or a PostgreSQL URL in its place."""

    state: Annotated[Path, path("Where the crawl is kept.", "DIR")] = DEFAULT_STATE
    database: Annotated[
        str | None,
        Option(
            "Keep it in PostgreSQL instead, where many robots can share it: postgresql://USER@HOST/NAME.",
            "URL",
            variable="EROS_DATABASE",
            yields_to="state",
        ),
    ] = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.database is not None and not _DATABASE.fullmatch(self.database):
            raise UsageError(
                "--database takes postgresql://USER:PASSWORD@HOST:PORT/NAME;"
                " in a password, write @ as %40, / as %2F and ? as %3F"
            )
        if str(self.state).startswith(("postgres:/", "postgresql:/")):
            raise UsageError("--state takes a directory: give a PostgreSQL URL as --database")

    def __str__(self) -> str:
        """It never holds a password."""
        if not (parts := _DATABASE.fullmatch(self.database or "")):
            return str(self.state)
        scheme, user, place = parts.groups()
        return f"{scheme}{user}@{place}" if user else scheme + place

    def open(self, *, durable: bool = False) -> Connection:
        """For writing, creating or upgrading the store. A crawl can do again what a power cut takes."""
        if self.database:
            return self._connect(self.database, read_only=False)
        refuse_to_share(self.state, STATUS_FILE)
        make_state(self.state)
        db = open_sqlite(self.state / STORE_FILE, SCHEMA, durable=durable)
        # Keys are hashes, so each batch touches pages all over the indexes. One checkpoint should serve many.
        db.execute(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")
        return db

    def open_to_read(self) -> Connection:
        """It writes nothing, and presents an older store as one of today's version."""
        if self.database:
            return self._connect(self.database, read_only=True)
        try:
            (self.state / STORE_FILE).stat()
        except PermissionError:
            raise ErosError(f"no permission to read {self.state}") from None
        except OSError:
            raise ErosError(
                f"there is no crawl in {self.state}: run `eros crawl URL`, or give --state"
            ) from None
        return open_sqlite(self.state / STORE_FILE, SCHEMA, read_only=True)

    def _connect(self, url: str, read_only: bool) -> Connection:
        require("postgres", "psycopg")
        from eros.runtime.postgres import open_postgres

        return open_postgres(url, str(self), SCHEMA, read_only=read_only)


# Empty unless the user named a place. EROS_DATABASE does not count: a passing crawl must not stray into one
# that others share.
GivenLocation = Annotated[Mapping[str, object], Group(Location, only_given=True)]
