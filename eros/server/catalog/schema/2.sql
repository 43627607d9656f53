-- Version 1 kept only the time of the last try, which is the best guess that there is.
ALTER TABLE entries ADD COLUMN confirmed_at REAL NOT NULL DEFAULT 0;
UPDATE entries SET confirmed_at = read_at;

ALTER TABLE frontier RENAME COLUMN lead TO link;
ALTER TABLE documents RENAME COLUMN leads TO links;
ALTER TABLE documents RENAME COLUMN brief TO short_digest;

-- When each URL is read again. The columns are explained at CatalogEntry and at Pass.
ALTER TABLE entries ADD COLUMN due_at REAL;
ALTER TABLE entries ADD COLUMN visits INTEGER NOT NULL DEFAULT 0;
ALTER TABLE entries ADD COLUMN unchanged_since REAL NOT NULL DEFAULT 0;
ALTER TABLE entries ADD COLUMN is_index INTEGER NOT NULL DEFAULT 0;
ALTER TABLE entries ADD COLUMN notified_at REAL;
CREATE INDEX entries_by_due_at ON entries (due_at)
    WHERE due_at IS NOT NULL AND (listed OR notified_at IS NOT NULL);
ALTER TABLE documents ADD COLUMN dates BLOB;
ALTER TABLE passes ADD COLUMN ended REAL NOT NULL DEFAULT 0;
ALTER TABLE passes ADD COLUMN outdated_at REAL;
UPDATE passes SET ended = started + worked WHERE stage = 'finished';

-- What is known of the site's mazes, as JSON. Their URLs wait in the frontier's states before the barren one.
ALTER TABLE catalog ADD COLUMN mazes TEXT;
UPDATE frontier SET state = 100 WHERE state = 3;
