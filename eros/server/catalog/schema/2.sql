-- Version 1 kept only the time of the last try, which is the best guess that there is.
ALTER TABLE entries ADD COLUMN confirmed_at REAL NOT NULL DEFAULT 0;
UPDATE entries SET confirmed_at = read_at;

ALTER TABLE frontier RENAME COLUMN lead TO link;
ALTER TABLE documents RENAME COLUMN leads TO links;
ALTER TABLE documents RENAME COLUMN brief TO short_digest;
