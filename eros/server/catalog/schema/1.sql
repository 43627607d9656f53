-- One row. `counter` is the last change number given out, `horizon` the last that was forgotten.
CREATE TABLE catalog (
    settings TEXT NOT NULL,
    counter INTEGER NOT NULL DEFAULT 0,
    horizon INTEGER NOT NULL DEFAULT 0,
    robots BLOB NOT NULL DEFAULT x'',
    robots_read_at REAL
);

-- Each start of the server. `ended` is the counter as the next start found it.
CREATE TABLE epochs (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    ended INTEGER
);

-- The last pass that finished, and the one under way.
CREATE TABLE passes (
    number INTEGER PRIMARY KEY,
    started REAL NOT NULL,
    worked REAL NOT NULL,
    stage TEXT NOT NULL,
    found INTEGER NOT NULL,
    truncated INTEGER NOT NULL
);

-- What the pass under way has come upon. The states are named in passes.py.
CREATE TABLE frontier (
    key TEXT PRIMARY KEY,
    lead TEXT NOT NULL,
    state INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX frontier_unread ON frontier (state, key) WHERE state > 0;

-- The columns are explained at catalog.Entry. Rows stay narrow, since a feed scans them.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    url TEXT NOT NULL,
    listed INTEGER NOT NULL,
    seen INTEGER NOT NULL,
    read_at REAL NOT NULL,
    stamp TEXT,
    status INTEGER,
    withheld TEXT,
    gist INTEGER,
    fingerprint BLOB,
    raw_fingerprint BLOB,
    change INTEGER,
    raw_change INTEGER,
    changed_at REAL NOT NULL,
    raw_changed_at REAL NOT NULL,
    text_hash TEXT,
    text_changed_at REAL NOT NULL,
    size INTEGER NOT NULL,
    links_size INTEGER NOT NULL,
    text_size INTEGER NOT NULL,
    inventory_size INTEGER NOT NULL
);
CREATE INDEX entries_by_change ON entries (change);
CREATE INDEX entries_by_raw_change ON entries (raw_change);
CREATE INDEX entries_by_gist ON entries (gist, seen) WHERE gist IS NOT NULL;

-- SQLite reads a row only as far as the last column that is asked for, so the most wanted come first.
CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    brief BLOB,
    leads BLOB NOT NULL,
    content BLOB,
    markdown BLOB,
    inventory BLOB,
    response BLOB
);
