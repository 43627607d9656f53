"""The versions of a database: how to get from one to the next, and how to read an older one as it is."""

import random
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from eros.runtime.connection import Connection, Locked, StorageError, Unusable, Work

# How long an upgrade waits for other programs to leave the database.
UPGRADE_WAIT = 15.0

_VIEW = re.compile(r"\s*CREATE VIEW (\w+) AS\b(.*)", re.DOTALL)
_QUERY = re.compile(r"\s*(?:(?P<more>WITH\s+(?P<recursive>RECURSIVE\s)?)|(?=SELECT\b))")


@dataclass(frozen=True)
class Schema:
    """`folder` holds `1.sql`, `2.sql` and so on; each brings the version before it up to its own.

    `steps[2]`, if there is one, is called after `2.sql`, in the same transaction, on a new database too.
    `1.read.sql`, if there is one, has the views through which readers see version 1 as the newest.
    """

    name: str
    application_id: int
    folder: Path
    steps: Mapping[int, Work] = field(default_factory=dict)

    @property
    def version(self) -> int:
        return max(int(script.stem) for script in self.folder.glob("*.sql") if script.stem.isdigit())

    def refuse_newer(self, version: int, where: str) -> None:
        if version > self.version:
            raise Unusable(
                where,
                f"a {self.name} of version {version}, and this EROS reads up to {self.version}: upgrade EROS",
            )

    def apply(self, db: Connection, old: int, new: int) -> None:
        """Changes the tables from one version to another, in the caller's transaction."""
        for version in range(old + 1, new + 1):
            db.script((self.folder / f"{version}.sql").read_text("utf-8"))
            if step := self.steps.get(version):
                step(db)

    def views(self, version: int, namespace: str) -> str:
        """For `with_views`. A view names the real tables as `stored.NAME`, and they lie in `namespace`."""
        if not (path := self.folder / f"{version}.read.sql").exists():
            return ""
        script = re.sub(r"--.*", "", path.read_text("utf-8")).replace("stored.", f"{namespace}.")
        views = filter(str.strip, script.split(";"))
        return ", ".join(_VIEW.sub(r"\1 AS NOT MATERIALIZED (\2)", view) for view in views)

    def upgrade_when_unused(self, where: str, upgrade: Callable[[], None]) -> None:
        """Calls `upgrade` until it no longer raises Locked."""
        deadline = time.monotonic() + UPGRADE_WAIT
        for attempt in count():
            try:
                upgrade()
                return
            except Locked:
                if time.monotonic() > deadline:
                    raise StorageError(
                        f"{where} must be upgraded to version {self.version}, but another program is using"
                        " it, such as an older EROS or a reader: stop that one, and try again"
                    ) from None
            if attempt == 2:
                _warn(f"Waiting for other programs to leave {where}, which must be upgraded")
            time.sleep(random.uniform(0.05, 0.5))  # Two that want to upgrade must not keep meeting.

    def announce(self, where: str, version: int, backup: str) -> None:
        _warn(f"Upgrading {where} to version {self.version}; a copy of version {version} stays in {backup}")


def with_views(views: str, sql: str) -> str:
    """The views go into each query, since a standby or a read-only role cannot create temporary ones."""
    if not views or not (query := _QUERY.match(sql)):
        return sql
    return f"WITH {query['recursive'] or ''}{views}{', ' if query['more'] else ' '}{sql[query.end() :]}"


def _warn(message: str) -> None:
    from twisted.logger import Logger  # Workers read databases, and do without Twisted.

    Logger(__name__).warn("{text}", text=message)
