"""Creating and upgrading the tables in PostgreSQL, all in one transaction."""

from eros.runtime.connection import Connection, Locked, Unusable
from eros.runtime.schema import Schema

# A running robot commits every second.
_QUIET_SECONDS = 10
_OUR_TABLES = """CREATE TABLE version (application_id BIGINT NOT NULL, version INTEGER NOT NULL);
    CREATE TABLE commits (writer TEXT PRIMARY KEY, serial BIGINT NOT NULL, at TIMESTAMPTZ NOT NULL)"""
# An older robot may have been frozen or cut off during the upgrade, and never reads the version again. Each
# of its transactions begins with a row in `commits`, and it reports this class of error in one line.
_REFUSE_OLDER_WRITERS = """
    CREATE OR REPLACE FUNCTION refuse_older_writer() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        RAISE insufficient_privilege USING MESSAGE = 'a newer EROS has upgraded this crawl: upgrade EROS';
    END $$;
    DROP TRIGGER IF EXISTS refuse_older_writer ON commits;
    CREATE TRIGGER refuse_older_writer BEFORE INSERT ON commits FOR EACH ROW
        WHEN (current_setting('eros.version', true) IS DISTINCT FROM '{version}')
        EXECUTE FUNCTION refuse_older_writer()"""


def stored_version(db: Connection, schema: Schema) -> int:
    """0 if there are no tables yet."""
    if "version" not in _tables(db, "eros"):
        return 0
    version = db.value("SELECT version FROM eros.version WHERE application_id = $1", schema.application_id)
    if version is None:
        raise Unusable(db.name, f"not an EROS {schema.name}")
    schema.refuse_newer(version, db.name)
    return int(version)


def upgrade(db: Connection, schema: Schema) -> None:
    """Raises Locked while others use the older tables."""
    with db.writing():
        # Of several that start at once, one does the work and the others find it done.
        db.exclude("schema")
        if (version := stored_version(db, schema)) == schema.version:
            return
        db.script("SET LOCAL enable_seqscan = on; SET LOCAL enable_sort = on")
        if version:
            _lock_out_others(db)
            _back_up(db, schema, version)
        elif not db.value("SELECT 1 FROM pg_namespace WHERE nspname = 'eros'"):
            db.script("CREATE SCHEMA eros")
        _advance(db, schema, version, schema.version)
        if version:
            _admit_readers(db)


def _advance(db: Connection, schema: Schema, old: int, new: int) -> None:
    if not old:
        db.script(_OUR_TABLES)
    schema.apply(db, old, new)
    db.execute("DELETE FROM version")
    db.execute("INSERT INTO version VALUES ($1, $2)", schema.application_id, new)
    if new > 1:
        db.script(_REFUSE_OLDER_WRITERS.format(version=new))


def _lock_out_others(db: Connection) -> None:
    _refuse_writers(db)  # Asking for the locks would hold them up.
    # Autovacuum gives way to whoever has waited for a second.
    tables = ", ".join(_tables(db, "eros"))
    db.script(f"SET LOCAL lock_timeout = '2s'; LOCK TABLE {tables}; SET LOCAL lock_timeout = 0")
    _refuse_writers(db)


def _refuse_writers(db: Connection) -> None:
    if db.value(
        "SELECT 1 FROM commits WHERE at BETWEEN now() - $1 * interval '1 s' AND clock_timestamp()",
        _QUIET_SECONDS,
    ):
        raise Locked(f"{db.name} has a writer")


def _back_up(db: Connection, schema: Schema, version: int) -> None:
    """The old scripts build the copy, so that its indexes have their names and a rename restores it."""
    copy = f"eros_v{version}_backup"
    schema.announce(db.name, version, f"the schema {copy}")
    db.script(f"DROP SCHEMA IF EXISTS {copy} CASCADE; CREATE SCHEMA {copy}; SET LOCAL search_path = {copy}")
    _advance(db, schema, 0, version)
    for table in _tables(db, copy):
        if table != "commits":
            db.script(f"TRUNCATE {copy}.{table}; INSERT INTO {copy}.{table} SELECT * FROM eros.{table}")
    db.script("SET LOCAL search_path = eros")


def _admit_readers(db: Connection) -> None:
    """Whoever could read the crawl can read its new tables too."""
    for (role,) in db.all(
        """SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class, aclexplode(relacl) WHERE oid = 'version'::regclass AND privilege_type = 'SELECT'"""
    ):
        db.script(f"GRANT SELECT ON ALL TABLES IN SCHEMA eros TO {role}")


def _tables(db: Connection, namespace: str) -> list[str]:
    """`version` comes first, since readers lock it first."""
    rows = db.all(
        "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = $1 ORDER BY tablename <> 'version'",
        namespace,
    )
    return [name for (name,) in rows]
