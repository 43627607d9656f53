"""Where a crawl's store is, and how to open it."""

from dataclasses import dataclass, field
from pathlib import Path

from eros.core.errors import ErosError
from eros.runtime.connection import Connection, Schema
from eros.runtime.sqlite import open_sqlite
from eros.runtime.state import make_state

SCHEMA = Schema("robot store", 0x45524F52, Path(__file__).with_name("schema"))
STORE_FILE = "robot.db"


@dataclass(frozen=True)
class Location:
    """A state directory, or a PostgreSQL URL in its place."""

    state: Path = Path("eros-state")
    database: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return str(self.state)

    def open(self, *, durable: bool = False) -> Connection:
        """For writing, creating the store if need be. A crawl can do again what a power cut takes."""
        make_state(self.state)
        return open_sqlite(self.state / STORE_FILE, SCHEMA, durable=durable)

    def open_to_read(self) -> Connection:
        try:
            (self.state / STORE_FILE).stat()
        except PermissionError:
            raise ErosError(f"no permission to read {self.state}") from None
        except OSError:
            raise ErosError(f"there is no crawl in {self.state}") from None
        return open_sqlite(self.state / STORE_FILE, SCHEMA, read_only=True)
